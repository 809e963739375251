"""Two ways down a misfit, both inside the unit box."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from thermojax.calibration.misfit import Misfit, softness

Trial = Callable[[np.ndarray], Misfit | None]  # None where the march breaks down

_MAX_EVALUATIONS = 200
_FIRST_STEP = 0.2
_MIN_STEP = 1e-5


class Prior(NamedTuple):
    mean: np.ndarray
    weight: np.ndarray  # [K²] of loss, for a step across the box

    def loss(self, position: np.ndarray) -> float:
        return float(self.weight @ (position - self.mean) ** 2)


def least_squares(
    trial: Trial, start: np.ndarray, prior: Prior, most: int = _MAX_EVALUATIONS
) -> tuple[np.ndarray, bool]:
    """A trust-region Gauss-Newton search. Returns the position and whether it settled."""
    from scipy import optimize

    start = start.clip(1e-3, 1 - 1e-3)
    # SciPy's first trust region is as wide as the start is far from the origin.
    origin = start - _FIRST_STEP / np.sqrt(len(start))

    @lru_cache(1)
    def evaluate(x: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
        return _condensed(trial(origin + x), origin + x, prior)

    result = optimize.least_squares(
        lambda x: evaluate(tuple(x))[0],
        start - origin,
        lambda x: evaluate(tuple(x))[1],
        bounds=(-origin, 1 - origin),
        ftol=3e-4,
        xtol=1e-6,
        gtol=1e-12,
        max_nfev=most,
    )
    return origin + result.x, result.status > 0


def _condensed(
    misfit: Misfit | None, position: np.ndarray, prior: Prior
) -> tuple[np.ndarray, np.ndarray]:
    """The least residuals and Jacobian that have the loss's value, slope and curvature.

    The curvature is that of reweighted squares, since the loss's own makes far steps overshoot.
    """
    if misfit is None:
        return np.full(len(position) + 1, 1e30), np.zeros((len(position) + 1, len(position)))
    weights = [w * softness(e) for w, e in zip(misfit.weights, misfit.errors, strict=True)]
    pulls = [weight * errors for weight, errors in zip(weights, misfit.errors, strict=True)]
    gradient = misfit.gradient(pulls) + prior.weight * (position - prior.mean)
    curvatures, axes = np.linalg.eigh(misfit.gram(weights) + np.diag(prior.weight))
    roots = np.sqrt(curvatures.clip(1e-14 * curvatures.max() + 1e-300))
    along = axes.T @ gradient / roots
    rest = np.sqrt(max(misfit.loss + prior.loss(position) - along @ along, 0))
    return np.append(along, rest), np.vstack([roots[:, None] * axes.T, 0 * roots])


def descend(
    trial: Trial, start: np.ndarray, free: np.ndarray, threshold: float, optimizer: Any
) -> tuple[np.ndarray, bool]:
    """Minimise the MAE over the `free` entries until it is below `threshold` [K].

    These are Eqs. 6 and 7 of the e-drive paper. The MAE's gradient does not vanish near its
    minimum, so the default learning rate decays. Returns the position and whether it converged.
    """
    import optax

    @jax.jit
    def compute_update(x: Array, state: Any, residuals: Array, jacobian: Array) -> Any:
        def linearized_mae(candidate: Array) -> Array:  # a line search needs a traceable function
            return jnp.abs(residuals + jacobian @ (candidate - x)).mean()

        value, gradient = jax.value_and_grad(linearized_mae)(x)
        return optax.with_extra_args_support(optimizer).update(
            gradient, state, x, value=value, grad=gradient, value_fn=linearized_mae
        )

    position, best, state, previous_step = start, (np.inf, start), None, 0.0
    for _ in range(_MAX_EVALUATIONS):
        if (misfit := trial(position)) is None:
            break
        x, residuals, jacobian = position[free], misfit.flat, misfit.build_jacobian()[:, free]
        gradient = np.sign(residuals) @ jacobian / len(residuals)
        best = min(best, (misfit.mae, position), key=lambda pair: pair[0])
        if misfit.mae <= threshold or ((x - gradient).clip(0, 1) == x).all():
            return best[1], True
        if state is None:
            learning_rate = optax.exponential_decay(_FIRST_STEP / np.abs(gradient).max(), 1, 0.92)
            optimizer = optimizer or optax.sgd(learning_rate)
            state = optimizer.init(x)
        updates, state = compute_update(x, state, residuals, jacobian)
        position = position.copy()
        position[free] = np.clip(x + updates, 0, 1)
        # A step that is zero or growing belongs to a warm-up schedule, and is not convergence.
        if step := np.abs(position[free] - x).max():
            if step < min(_MIN_STEP, previous_step):
                return best[1], True
            previous_step = step
    return best[1], False
