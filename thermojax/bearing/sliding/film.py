"""The oil film of a short journal bearing, in SI units. JAX side.

The journal's position is its `offset` ε / √(1 - ε²), which stays well scaled as the eccentricity ε
nears 1. Speeds and loads are magnitudes above zero, and the viscosity is dynamic.
"""

import math
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array


class Gap(NamedTuple):
    radius: Array
    length: Array
    clearance: Array  # radial


def offset(speed: Array, load: Array, viscosity: Array, gap: Gap) -> Array:
    """At which Ocvirk's film carries the load.

    His law becomes t (1 + t²) √(π² + 16 t²) = duty. It is convex in logarithms, so Newton's method
    falls to the root from the lower asymptote, and three steps reach it within 1e-7.
    """
    duty = jnp.log(4 * load * gap.clearance**2 / (viscosity * speed * gap.radius * gap.length**3))
    log = jnp.minimum(duty - math.log(math.pi), (duty - math.log(4)) / 4)
    for _ in range(3):
        square = jnp.exp(2 * log)
        near, far = 1 + square, math.pi**2 + 16 * square
        excess = log + jnp.log(near) + jnp.log(far) / 2 - duty
        log -= excess / (1 + 2 * square / near + 16 * square / far)
    return jnp.exp(log)


def eccentricity(offset: Array) -> Array:
    return offset / jnp.sqrt(1 + offset**2)


def petroff_torque(speed: Array, viscosity: Array, gap: Gap) -> Array:
    """Of a centred journal [N m]."""
    return 2 * math.pi * viscosity * speed * gap.radius**3 * gap.length / gap.clearance


def ocvirk_torque(speed: Array, load: Array, viscosity: Array, gap: Gap, offset: Array) -> Array:
    """Petroff's over √(1 - ε²), plus ½ c ε W sin φ for the attitude angle φ [N m]."""
    attitude_sine = math.pi / jnp.sqrt(math.pi**2 + 16 * offset**2)
    lever = gap.clearance * eccentricity(offset) * attitude_sine / 2
    return petroff_torque(speed, viscosity, gap) * jnp.sqrt(1 + offset**2) + lever * load


def flow(
    speed: Array, pressure: Array, viscosity: Array, gap: Gap, offset: Array, land: Array
) -> Array:
    """What the turning squeezes out, and what the feed drives over two lands that wide [m³/s]."""
    ratio = eccentricity(offset)
    squeezed = speed * gap.radius * gap.clearance * gap.length * ratio
    opening = math.pi * gap.radius * gap.clearance**3 * (1 + 1.5 * ratio**2)
    return squeezed + pressure * opening / (3 * viscosity * land)
