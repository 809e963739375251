"""A user's friction function, traced once so that its closed-over values are fixed. JAX side."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from thermojax.runtime.errors import InputError
from thermojax.runtime.hashing import compute_hash


class OperatingPoint(NamedTuple):
    """What a user's own friction function is given. The first three are always above zero."""

    speed: Array  # [rad/s]
    radial_load: Array  # [N]
    axial_load: Array  # [N]
    viscosity: Array  # kinematic [m²/s]
    temperature: Array  # of the lubricant [°C]


class TracedFriction:
    """`function` as a jaxpr. It compares by content, since `jax.jit` keys its cache on it."""

    def __init__(
        self, function: Callable[..., Any], names: tuple[str, ...], expected_hash: str = ""
    ) -> None:
        def compute_torque(point: OperatingPoint, *values: Array) -> Array:
            torque = function(point, **dict(zip(names, values, strict=True)))
            if torque is None or jnp.shape(torque) != ():
                raise InputError(
                    f"friction.model returns {torque!r}, but must return one torque in N m."
                )
            return jnp.asarray(torque, float)

        one: Any = np.float64(1)
        try:  # inlining nested `jit` calls exposes their constants
            with jax.enable_x64(True), jax.disable_jit():
                traced = jax.make_jaxpr(compute_torque)(
                    OperatingPoint(*[one] * 5), *[one] * len(names)
                )
        except jax.errors.JAXTypeError as error:
            raise InputError(
                "friction.model cannot be traced. Use jax.numpy in place of numpy and math, and "
                "jnp.where in place of `if`."
            ) from error
        self.__wrapped__, self.names = function, names
        self._jaxpr, self._constants = traced.jaxpr, [np.array(array) for array in traced.consts]
        self.content_hash = compute_hash(names, str(self._jaxpr), self._constants)
        if expected_hash not in ("", self.content_hash):
            raise InputError(
                "friction.model reads other values than when the Model was created. Create a new "
                "Model, or pass those values in friction.parameters."
            )

    def __call__(self, point: OperatingPoint, /, **parameters: Array) -> Array:
        values = (jnp.asarray(v, float) for v in (*point, *(parameters[n] for n in self.names)))
        return jax.core.eval_jaxpr(self._jaxpr, self._constants, *values)[0]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TracedFriction) and self.content_hash == other.content_hash

    def __hash__(self) -> int:
        return hash(self.content_hash)

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        """A jaxpr cannot be pickled, so a worker process traces the function again."""
        return TracedFriction, (self.__wrapped__, self.names, self.content_hash)
