"""Heat from a neighbour that turns with the shaft, such as a rotor. JAX side."""

import math
from dataclasses import dataclass

from jax import Array

from thermojax.bearing.torque import TINY
from thermojax.network.terms import Values


@dataclass(frozen=True)
class Growth:
    """`<key>.growth`, by which a [heat] table's amount follows the speed."""

    key: str

    def __call__(self, values: Values) -> dict[str, Array]:
        ratio = (values["speed"] + TINY) * (30 / math.pi) / values[f"{self.key}.at_rpm"]
        return {f"{self.key}.growth": ratio ** values[f"{self.key}.speed_exponent"]}
