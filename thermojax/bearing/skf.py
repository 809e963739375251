"""SKF's friction model, from its General Catalogue. JAX side.

Its constants are fitted in millimetres, newtons, r/min, mm²/s and N mm, so this module keeps those
units. Speeds and loads are magnitudes, and must be above zero for the gradients to be finite.
"""

import math
from collections.abc import Sequence

import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

_FULL_THRUST = 0.01  # of the radial load
_NEWTON_STEPS = 3  # the maximum torque is then within 1e-4


def rolling_torque(
    rpm: Array,
    viscosity: Array,
    bore: Array,
    outside: Array,
    g_rr: Array,
    k_rs: ArrayLike,
    k_z: ArrayLike,
) -> Array:
    """G_rr (νn)^0.6 φ_ish φ_rs, held at its maximum over `viscosity`.

    Past that maximum the published factors for inlet shear heating and starvation make a colder
    bearing turn more easily, towards zero torque, which contradicts every cold start.
    """
    shear = 1.84e-9 * (rpm * (bore + outside) / 2) ** 1.28
    starvation = rpm * (bore + outside) * jnp.sqrt(k_z / (2 * (outside - bore))) * k_rs
    # The torque is stationary at its maximum, so the location needs no derivative.
    nu = jnp.minimum(viscosity, _find_peak_viscosity(*lax.stop_gradient((shear, starvation))))
    return g_rr * (nu * rpm) ** 0.6 * jnp.exp(-starvation * nu) / (1 + shear * nu**0.64)


def _find_peak_viscosity(shear: Array, starvation: Array) -> Array:
    """Solve d ln(torque) / d ln(ν) = 0 by Newton's method, from either factor's own maximum."""
    nu = 1 / jnp.maximum(starvation / 0.6, (shear / 15) ** (1 / 0.64))
    for _ in range(_NEWTON_STEPS):
        shear_loss = 1 - 1 / (1 + shear * nu**0.64)  # 1 − φ_ish
        slope = 0.6 - starvation * nu - 0.64 * shear_loss
        nu *= jnp.exp(slope / (starvation * nu + 0.64**2 * shear_loss * (1 - shear_loss)))
    return nu


def sliding_torque(
    rpm: Array,
    viscosity: Array,
    mean_diameter: Array,
    g_sl: Array,
    boundary: ArrayLike,
    full_film: ArrayLike,
) -> Array:
    """G_sl times a friction coefficient that falls from `boundary` as the film builds up."""
    dry = jnp.exp(-2.6e-8 * (rpm * viscosity) ** 1.4 * mean_diameter)
    return g_sl * (dry * boundary + (1 - dry) * full_film)


def ball_drag(rpm: Array, bore: Array, outside: Array, k_z: ArrayLike, v_m: ArrayLike) -> Array:
    """Of balls in an oil bath. `v_m` is read from the catalogue's chart of the oil level."""
    mean = (bore + outside) / 2
    return 1e-12 * (bore + outside) / (outside - bore) * mean**5 * rpm**2 * k_z * v_m


def roller_drag(
    rpm: Array,
    bore: Array,
    outside: Array,
    width: Array,
    k_z: ArrayLike,
    k_l: ArrayLike,
    v_m: ArrayLike,
) -> Array:
    return ball_drag(rpm, bore, outside, k_z, v_m) * 20 * width / (bore + outside) * k_l


def deep_groove(
    radial: Array, axial: Array, mean: Array, static_rating: Array, constants: Sequence[Array]
) -> tuple[Array, Array]:
    """G_rr and G_sl, from the series' R1, S1 and S2.

    The published G_sl jumps by half as soon as there is any axial load. Here it makes that change
    by an axial load of 1 % of the radial, so that noise on a load cell does not switch it.
    """
    r1, s1, s2 = constants
    sine = jnp.sin(math.radians(24.6) * jnp.minimum(axial / static_rating, 200) ** 0.24)
    pure = mean**-0.26 * radial ** (5 / 3)
    combined = mean**-0.145 * (radial**5 + s2 * mean**1.5 * axial**4 / sine) ** (1 / 3)
    thrust = jnp.minimum(axial / (_FULL_THRUST * radial), 1)
    g_rr = r1 * mean**1.96 * (radial + 1.7 * axial / sine) ** 0.54
    return g_rr, s1 * (pure + thrust * (combined - pure))


def angular_contact(
    radial: Array, axial: Array, mean: Array, rpm: Array, ball_density: ArrayLike
) -> tuple[Array, Array]:
    """G_rr and G_sl of a single row. `ball_density`, over steel's, scales the centrifugal load."""
    flung = 1e-12 * mean**4 * rpm**2 * ball_density
    g_rr = 5.03e-7 * mean**1.97 * (radial + 1.90 * flung + 1.97 * axial) ** 0.54
    return g_rr, 0.013 * mean**0.26 * ((radial + 1.91 * flung) ** (4 / 3) + 0.68 * axial ** (4 / 3))


def cylindrical_roller(radial: Array, axial: Array, mean: Array) -> tuple[Array, Array]:
    """G_rr and G_sl of the series 2 and 3, with a cage."""
    return 1.09e-6 * mean**2.41 * radial**0.31, 0.16 * mean**0.9 * axial + 0.0015 * mean * radial
