"""Sensor temperatures as a pure function of parameters. JAX side."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from thermojax.network.bounds import compute_bounds
from thermojax.network.readout import Readout
from thermojax.runtime.errors import InputError, suggest
from thermojax.solve.frozen import FrozenMarch

Parameters = Mapping[str, ArrayLike]


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)  # hashed by identity, so that `jax.jit` takes it
class Response:
    """One log's run, with its basis and steps frozen. `Model.response` makes it.

    Call it under `jax.jit`, `grad`, `jacfwd` or `vmap`, with float64 enabled. It is a pytree, so
    it can also be an argument of a jitted function. `notes` are those of `simulate` at the case's
    values.
    """

    march: FrozenMarch = field(repr=False)
    check: Any = field(repr=False)
    theta: Any = field(repr=False)
    directions: Any = field(repr=False)  # in which θ moves with each key
    steps: Any = field(repr=False)  # how many precede each row
    inputs: Any = field(repr=False)  # at each knot of the duty
    knots: Any = field(repr=False)  # of each row
    slots: tuple[tuple[str, int], ...] = field(metadata={"static": True})
    readout: Readout = field(repr=False, metadata={"static": True})
    notes: tuple[str, ...] = field(metadata={"static": True})

    @property
    def sensors(self) -> tuple[str, ...]:
        return self.readout.names

    @property
    def parameters(self) -> dict[str, Any]:
        """The keys that may vary, at the case's values."""
        return {key: self.theta[slot] for key, slot in self.slots}

    def __call__(self, parameters: Parameters) -> dict[str, Array]:
        """Each sensor's temperature [°C], or torque, at each row of the log."""

        def by_sensor(theta: Array) -> dict[str, Array]:
            bounds = compute_bounds(self.readout.network, theta, self.inputs, self.knots)
            observed = bounds.clip(self.march.sensors(theta)[self.steps])
            table = jax.vmap(self.readout.at, (None, 0, 0))(
                theta, self.inputs[self.knots], observed
            )
            return dict(zip(self.sensors, table.T, strict=True))

        return self._evaluate(by_sensor, parameters)

    def error(self, parameters: Parameters) -> Array:
        """An estimate of the largest solver error [K] at these values, for any node and row."""
        return self._evaluate(partial(self.check.error, self.march), parameters)

    def _theta_with(self, parameters: Parameters) -> Array:
        slots, theta = dict(self.slots), jnp.asarray(self.theta)
        for key, value in parameters.items():
            if key not in slots:
                raise InputError(f"this response was not made for {key!r}. {suggest(key, slots)}")
            direction = self.directions[list(slots).index(key)]
            theta = (theta + (value - theta[slots[key]]) * direction).at[slots[key]].set(value)
        return theta

    def _evaluate(self, function: Callable[[Array], Any], parameters: Parameters) -> Any:
        if jax.dtypes.canonicalize_dtype(float) == np.float64:
            return function(self._theta_with(parameters))
        if _is_traced(parameters, self.theta):
            raise InputError(
                "tracing the model needs float64. Call jax.config.update('jax_enable_x64', True) "
                "first, or work inside `with jax.enable_x64(True):`."
            )
        with jax.enable_x64(True):
            return jax.tree.map(np.asarray, function(self._theta_with(parameters)))


def _is_traced(*trees: Any) -> bool:
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(trees))
