"""Palmgren's friction torques, and those of spin and of seals, in SI units. JAX side.

Heat is torque times |speed|. Every function has finite gradients at rest and without load.
"""

import math

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

GROOVE_RADIUS = 0.52  # in ball diameters
STEEL_MODULUS = 208e9 / (1 - 0.3**2)  # E' [Pa], steel on steel
HYBRID_MODULUS = 2 / (1 / STEEL_MODULUS + (1 - 0.26**2) / 308e9)  # silicon nitride on steel
_NO_LOAD = 1e-9  # [N], keeps roots of a load differentiable at zero
# Up to an outside diameter [mm]: β, K1 and K2.
_SEALS: dict[str, list[tuple[float, ...]]] = {
    "RS1": [
        (62, 2.25, 0.023, 2),
        (80, 2.25, 0.018, 20),
        (100, 2.25, 0.018, 15),
        (math.inf, 2.25, 0.018, 0),
    ],
    "RSL": [(25, 2.25, 0, 0), (math.inf, 2.25, 0.0018, 0)],  # published up to 52 mm
    "RSH": [(math.inf, 2.25, 0.028, 2)],
    "angular_contact": [(math.inf, 2, 0.014, 10)],
    "cylindrical_roller": [(math.inf, 2, 0.032, 50)],
}


def viscous_torque(
    speed: ArrayLike, viscosity: ArrayLike, pitch_diameter: ArrayLike, f0: ArrayLike
) -> Array:
    """The torque that does not depend on load [N m].

    Parameters
    ----------
    speed : Of the shaft, either sign [rad/s].
    viscosity : Kinematic, at the grease's temperature [m^2/s].
    pitch_diameter : [m].
    f0 : Factor for the bearing type and its lubrication [-].

    Notes
    -----
    Palmgren; Eq. 3 of the e-drive paper. Its branches differ by 0.8 % at νn = 2000 mm²/s r/min,
    so they are joined where they meet, at 2024.
    """
    nu_n = jnp.abs(speed) * (30e6 / math.pi) * viscosity
    return 0.1 * jnp.maximum(nu_n, 160**1.5) ** (2 / 3) * f0 * pitch_diameter**3


def load_torque(
    radial: ArrayLike,
    axial: ArrayLike,
    static_rating: ArrayLike,
    pitch_diameter: ArrayLike,
    f1: ArrayLike,
    kind: str = "deep_groove",
) -> Array:
    """The torque that depends on load [N m].

    Parameters
    ----------
    radial, axial : Loads, either sign [N].
    static_rating : C0 [N].
    pitch_diameter : [m].
    f1 : Palmgren's factor, divided by its power of P0/C0 [-].
    kind : The bearing's type. An angular contact bearing has one row, at 40°.

    Notes
    -----
    With the equivalent loads of Schaeffler's catalogue HR 1.
    """
    radial, axial = jnp.abs(radial), jnp.abs(axial)
    if kind == "cylindrical_roller":
        return radial * f1 * pitch_diameter
    x0, y0, thrust = (0.6, 0.5, 3.3) if kind == "deep_groove" else (0.5, 0.26, 1.0)
    ratio = (jnp.maximum(radial, x0 * radial + y0 * axial) + _NO_LOAD) / static_rating
    governing = jnp.maximum(radial, thrust * axial - 0.1 * radial)
    growth = jnp.sqrt(ratio) if kind == "deep_groove" else ratio**0.33
    return growth * f1 * governing * pitch_diameter


def inner_contact(
    load: ArrayLike,
    ball_diameter: ArrayLike,
    pitch_diameter: ArrayLike,
    modulus: ArrayLike = STEEL_MODULUS,
) -> tuple[Array, Array]:
    """Semi-major axis [m] and elliptic integral E(e) of a ball's contact with the inner ring.

    Hertz's solution, by the fits of Hamrock and Brewe. `load` is the ball's [N].
    """
    ball = jnp.asarray(ball_diameter)
    rolling = ball * (1 - ball / pitch_diameter) / 2
    across = ball * GROOVE_RADIUS / (2 * GROOVE_RADIUS - 1)
    ellipticity = 1.0339 * (across / rolling) ** 0.636
    integral = 1.0003 + 0.5968 * rolling / across
    radius = rolling * across / (rolling + across)
    cube = 6 * ellipticity**2 * integral * radius / (math.pi * modulus)
    return (cube * load) ** (1 / 3), integral


def spin_torque(
    radial: ArrayLike,
    axial: ArrayLike,
    static_rating: ArrayLike,
    ball_count: ArrayLike,
    ball_diameter: ArrayLike,
    pitch_diameter: ArrayLike,
    friction: ArrayLike,
    modulus: ArrayLike = STEEL_MODULUS,
    angle: ArrayLike | None = None,
) -> Array:
    """The shaft torque that the balls' spin on the inner raceway costs [N m].

    Each ball resists with (3/8) μ Q a E(e) and spins at ω sin α, so this is zero under a purely
    radial load. Unless the design fixes it as `angle` [rad], the contact angle α is the smaller of
    Sjöväll's for a half-loaded ring and SKF's for pure thrust.
    """
    radial, axial = jnp.abs(radial) + _NO_LOAD, jnp.abs(axial) + _NO_LOAD
    if angle is None:
        thrust_angle = math.radians(24.6) * (axial / static_rating) ** 0.24
        angle = jnp.minimum(jnp.arctan2(axial, 1.216 * radial), thrust_angle.clip(max=1.0))
    # Q a goes as Q^(4/3). Over a half-loaded ring, its mean is a quarter of its peak.
    peak = 4.37 * radial / (ball_count * jnp.cos(angle))
    load = jnp.maximum(peak / 4**0.75, axial / (ball_count * jnp.sin(angle)))
    axis, integral = inner_contact(load, ball_diameter, pitch_diameter, modulus)
    return 3 / 8 * load * axis * integral * friction * ball_count * jnp.sin(angle)


def seal_torque(lip_diameter: float, outside_diameter: float, design: str = "RS1") -> float:
    """Of two rubbing seals [N m], from diameters in metres, by SKF's constants for each design."""
    outside_mm = round(1e3 * outside_diameter, 6)
    power, scale, constant = next(row for limit, *row in _SEALS[design] if outside_mm <= limit)
    return 1e-3 * (scale * (1e3 * lip_diameter) ** power + constant)
