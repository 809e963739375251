"""TR-BDF2 in `lax.scan`, for the subspace and the full order alike. JAX side.

The method is second order and L-stable, needs no history, and integrates a load that is linear
over a step exactly. Each stage solves for the probes by one Newton step, which keeps the order
and stays stable however strong their feedback.
"""

import math
from functools import partial
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from thermojax.solve.system import Constants, Duty, Law

STAGE = 2 - math.sqrt(2)  # where the trapezoidal stage ends
_LAST = STAGE / 2  # weight of the step's end
_EARLY = (1 - _LAST) / 2  # weight of its start, and of the stage


class Steps(NamedTuple):
    """Steps of zero length are padding, and cost almost nothing."""

    length: Any  # (step,)
    start: Any  # inputs, (step, input)
    end: Any

    @classmethod
    def between(cls, times: np.ndarray, duty: Duty, padded: int) -> "Steps":
        inputs = duty.at(times)
        extra = padded - (len(times) - 1)
        return cls(
            np.pad(np.diff(times), (0, extra)),
            *(np.pad(part, [(0, extra), (0, 0)]) for part in (inputs[:-1], inputs[1:])),
        )


class Trace(NamedTuple):
    """A row for each step. Meters are the gauges, then pointwise terms, then loads."""

    states: Any  # what the space keeps of the step's start, stage and end
    conductance: Any  # the varying a_k at those three
    adjustment: Any  # Newton's change to them, which multiplies the state at the start
    load: Any  # b_j at those three
    power: Any  # [W] through each meter at the step's end
    energy: Any  # [J] through each meter over the step

    @property
    def seen(self) -> Any:
        return self.states[:, -1]

    def part(self, steps: slice) -> "Trace":
        return Trace(*(column[steps] for column in self))

    def balances(self, length: Any) -> tuple[Any, Any]:
        """The two heat balances that each step meets: over the whole step, and at its end.

        Returns the weights of `states` as (step, balance, term, state), for the terms capacity,
        fixed conductance and each varying one; and the loads as (step, balance, load).
        """
        xp = self.states.__array_namespace__()
        weights = np.array([[_EARLY, _EARLY, _LAST], [0, 0, 1]])
        reach = _EARLY / _LAST
        rates = np.array([[-1, 0, 1], [(reach - 1) / _LAST, -reach / _LAST, 1 / _LAST]])
        capacity = rates / length[:, None, None]
        varying = weights[:, None] * self.conductance.swapaxes(1, 2)[:, None]
        varying = varying + (weights @ self.adjustment)[..., None] * np.array([1, 0, 0])
        fixed = xp.broadcast_to(weights, capacity.shape)
        terms = xp.concatenate([capacity[:, :, None], fixed[:, :, None], varying], axis=2)
        return terms, weights @ self.load


class Operators(Protocol):
    """The equation's operators in some space, with θ fixed."""

    @property
    def loads(self) -> Array: ...

    @property
    def probes(self) -> Array: ...

    @property
    def gauges(self) -> Array: ...

    def stored(self, state: Array, inputs: Array) -> Array:
        """Heat held by each row."""

    def outflow(self, state: Array, inputs: Array) -> Array:
        """Heat leaving each row, but for the varying conductances."""

    def spread(self, state: Array) -> Array:
        """K_k T for each varying conductance."""

    def emitted(self, state: Array, inputs: Array) -> Array:
        """Total heat leaving through each pointwise term."""

    def solve(
        self, shift: Array, a: Array, inputs: Array, heat: Array, guess: Array, extra: Array
    ) -> tuple[Array, Array]:
        """T with shift·stored + outflow + a·spread = heat, and its response to `extra` heats."""

    def observe(self, state: Array) -> Array: ...


class Space(Protocol):
    def bind(self, law: Law, theta: Array, constants: Constants) -> Operators: ...


class _Stage(NamedTuple):
    state: Array
    conductance: Array
    adjustment: Array
    load: Array


@jax.jit(static_argnums=0)
def march(law: Law, space: Space, theta: Array, state: Array, steps: Steps) -> tuple[Array, Trace]:
    constants = law.constants(theta)
    operators = space.bind(law, theta, constants)
    coefficients = jax.jit(partial(law.varying, theta))

    def meters(stage: _Stage, inputs: Array) -> Array:
        conductance = jnp.concatenate([constants.conductance, stage.conductance + stage.adjustment])
        carried = conductance[np.array(law.gauged, int)] * (operators.gauges @ stage.state)
        return jnp.concatenate([carried, operators.emitted(stage.state, inputs), stage.load])

    @jax.jit  # so that both stages share one trace
    def implicit(
        shift: Array, inputs: Array, known: Array, last: Array, guess: Array, spread: Array
    ) -> tuple[_Stage, Array]:
        probes = operators.probes @ last
        a, b = coefficients(inputs, probes)
        heat = known + b @ operators.loads
        if not probes.size:
            state, _ = operators.solve(shift, a, inputs, heat, guess, spread[:0])
            stage = _Stage(state, a, jnp.zeros_like(a), b)
        else:
            da, db = jax.jacfwd(coefficients, 1)(inputs, probes)
            gain = db.T @ operators.loads - da.T @ spread  # heat per kelvin of each probe
            state, response = operators.solve(shift, a, inputs, heat, guess, gain)
            loop = jnp.eye(probes.size) - operators.probes @ response.T
            change = _solve_small(loop, operators.probes @ state - probes)
            stage = _Stage(state + change @ response, a, da @ change, b + db @ change)
        return stage, meters(stage, inputs)

    def advance(state: Array, step: Steps) -> tuple[Array, Trace]:
        shift = 1 / (_LAST * step.length)
        a, b = coefficients(step.start, operators.probes @ state)
        first = _Stage(state, a, jnp.zeros_like(a), b)
        spread, stored = operators.spread(state), operators.stored(state, step.start)
        net = b @ operators.loads - a @ spread - operators.outflow(state, step.start)

        inputs = step.start + STAGE * (step.end - step.start)
        middle, early = implicit(shift, inputs, shift * stored + net, state, state, spread)
        rise = middle.state - state
        known = stored + _EARLY / _LAST * (operators.stored(middle.state, inputs) - stored)
        guess = state + rise / STAGE
        last, power = implicit(shift, step.end, shift * known, middle.state, guess, spread)

        energy = step.length * (_EARLY * (meters(first, step.start) + early) + _LAST * power)
        stages = [s._replace(state=operators.observe(s.state)) for s in (first, middle, last)]
        states, a, adjustment, b = map(jnp.stack, zip(*stages, strict=True))
        return last.state, Trace(states, a, adjustment, b, power, energy)

    advance = jax.jit(advance)
    _, shapes = jax.eval_shape(advance, state, jax.tree.map(lambda part: part[0], steps))

    def rest(state: Array, _: Steps) -> tuple[Array, Trace]:
        return state, jax.tree.map(jnp.zeros_like, shapes)

    @partial(jax.checkpoint, prevent_cse=False)  # a gradient keeps only the state of each step
    def body(state: Array, step: Steps) -> tuple[Array, Trace]:
        return lax.cond(step.length > 0, advance, rest, state, step)

    return lax.scan(body, state, steps)


def _solve_small(matrix: Array, vector: Array) -> Array:
    """Elimination for a few unknowns near the identity, which fuses where LAPACK cannot."""
    table = jnp.column_stack([matrix, vector])
    for i in range(len(vector)):
        pivot_row = table[i] / table[i, i]
        table = (table - jnp.outer(table[:, i], pivot_row)).at[i].set(pivot_row)
    return table[:, -1]
