"""Viscosity against temperature. JAX side."""

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from thermojax.network.law import ZERO_CELSIUS
from thermojax.network.terms import Values

_COLDEST_C = -70.0  # far below any pour point; the double exponential overflows beyond


def viscosity(temperature: ArrayLike, at_40: ArrayLike, at_100: ArrayLike) -> Array:
    """Kinematic viscosity of a base oil [m^2/s].

    Parameters
    ----------
    temperature : [°C].
    at_40, at_100 : Viscosity at 40 °C and at 100 °C [m^2/s].

    Notes
    -----
    Walther's equation (ASTM D341): log log(ν + 0.7 mm²/s) is linear in log T.
    """
    warm, hot = (jnp.log(jnp.log(1e6 * jnp.asarray(nu) + 0.7)) for nu in (at_40, at_100))
    kelvin = jnp.maximum(temperature, _COLDEST_C) + ZERO_CELSIUS
    along = jnp.log(kelvin / (ZERO_CELSIUS + 40)) / jnp.log(
        (ZERO_CELSIUS + 100) / (ZERO_CELSIUS + 40)
    )
    return 1e-6 * (jnp.exp(jnp.exp(warm + along * (hot - warm))) - 0.7)


def viscosity_at(values: Values, temperature: Array) -> Array:
    """Of a case's lubricant [m^2/s]."""
    at_40, at_100 = (1e-6 * values[f"lubricant.viscosity_{t}_mm2_s"] for t in (40, 100))
    return viscosity(temperature, at_40, at_100)
