"""Heat transfer correlations, in SI units and °C. JAX side.

Each has a floor that is physical, and that keeps its gradient finite at rest.
"""

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from thermojax.network.law import STEFAN_BOLTZMANN, ZERO_CELSIUS

# Air at 50 °C.
_AIR_CONDUCTIVITY, _AIR_VISCOSITY, _AIR_PRANDTL = 0.0281, 18.2e-6, 0.704
_GRAVITY = 9.81


def ball_set_conductance(
    speed: ArrayLike, bore: ArrayLike, ball_diameter: ArrayLike, ball_count: ArrayLike
) -> Array:
    """From ring to ring through all the balls [W/K], at a shaft speed in rad/s.

    Schäfer's correlation, which holds from 1 rad/s up. Expect a factor of 3 of doubt.
    """
    ball = jnp.asarray(ball_diameter)
    rolling_speed = jnp.maximum(jnp.abs(speed), 1) * (bore + ball) / 2
    bracket = 14 + 2 * jnp.log(rolling_speed / (1e3 * ball))
    return ball_count * (1e3 * ball) ** 2 / 2400 * jnp.sqrt(bracket)


def hybrid_factor(rings: ArrayLike, balls: ArrayLike, stiffening: ArrayLike) -> Array:
    """A ball set's conductance over that of steel balls.

    `rings` and `balls` are effusivities √(k ρ c), and `stiffening` is the ratio of contact moduli.
    A fast contact of half axes a and b resists as 1 / (effusivity · a √b) on each side.
    """
    return 2 * jnp.asarray(balls) / jnp.add(rings, balls) / jnp.sqrt(stiffening)


def grease_film(
    velocity: ArrayLike,
    length: ArrayLike,
    viscosity: ArrayLike,
    conductivity: ArrayLike,
    volumetric_heat: ArrayLike,
    gap: ArrayLike,
) -> Array:
    """Film coefficient between the grease and a wetted surface [W/(m^2 K)].

    Parameters
    ----------
    velocity : Of the grease over the surface, either sign [m/s].
    length : Of the flow [m].
    viscosity : Kinematic [m^2/s].
    conductivity : [W/(m K)].
    volumetric_heat : Density times specific heat [J/(m^3 K)].
    gap : Over which still grease conducts [m].

    Notes
    -----
    The flat plate of the e-drive paper's Eq. 5, with both branches as means over the plate, so
    that they meet: 0.664 Re^0.5, and 0.037 Re^0.8 - 871 (printed as 0.332, and 0.37 and 850).
    """
    reynolds = jnp.abs(velocity) * length / viscosity
    turbulent = (0.037 * jnp.maximum(reynolds, 5e5) ** 0.8 - 871) * (reynolds > 5e5)
    prandtl = jnp.asarray(viscosity) * volumetric_heat / conductivity
    nusselt_squared = jnp.maximum(0.664**2 * reynolds, turbulent**2) * prandtl ** (2 / 3)
    return jnp.sqrt(nusselt_squared / length**2 + 1 / gap**2) * conductivity


def free_convection(excess: ArrayLike, diameter: ArrayLike) -> Array:
    """Of a horizontal cylinder `excess` kelvin above still air [W/(m^2 K)]: Churchill and Chu."""
    drive = jnp.sqrt(jnp.square(excess) + 0.5**2)  # no room's air is quite still
    buoyancy = _GRAVITY / (ZERO_CELSIUS + 50) * _AIR_PRANDTL / _AIR_VISCOSITY**2
    shape = 0.387 / (1 + (0.559 / _AIR_PRANDTL) ** (9 / 16)) ** (8 / 27)
    nusselt = (0.6 + shape * (buoyancy * drive * diameter**3) ** (1 / 6)) ** 2
    return nusselt * _AIR_CONDUCTIVITY / diameter


def radiation(surface: ArrayLike, ambient: ArrayLike, emissivity: ArrayLike) -> Array:
    """Radiation to large surroundings, as a film coefficient [W/(m^2 K)]."""
    hot, cold = jnp.add(surface, ZERO_CELSIUS), jnp.add(ambient, ZERO_CELSIUS)
    return STEFAN_BOLTZMANN * (hot**2 + cold**2) * (hot + cold) * emissivity


def shaft_film(speed: ArrayLike, radius: ArrayLike, still: float = 8.0) -> Array:
    """Of a shaft turning in air [W/(m^2 K)]: 3.75 ω^0.7 r^0.4, or `still` at rest if more."""
    per_speed = 3.75 * jnp.asarray(radius) ** 0.4
    slowest = (still / per_speed) ** (1 / 0.7)
    return per_speed * jnp.maximum(jnp.abs(speed), slowest) ** 0.7


def cage_velocity(speed: ArrayLike, ball_diameter: ArrayLike, pitch_diameter: ArrayLike) -> Array:
    """Of the balls' centres, with the inner ring turning [m/s]."""
    return jnp.subtract(pitch_diameter, ball_diameter) * speed / 4
