"""Rules that turn a friction model into a rolling bearing's torque and heat. JAX side.

Each model gives a `viscous_torque`, which run-in scales, and a `load_torque` [N m].
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import jax.numpy as jnp
from jax import Array

from thermojax.bearing import friction, run_in, skf
from thermojax.bearing.catalogue import STEEL
from thermojax.bearing.custom_friction import OperatingPoint
from thermojax.bearing.friction_tables import Friction, OwnFriction, Skf
from thermojax.network.terms import RUNNING, Rule, Values

TINY = 1e-9  # keeps roots of a speed or a load differentiable at zero


def shaft_speed(values: Values) -> Array:
    """Without its sign [rad/s]."""
    return jnp.abs(values["operation.speed_rpm"] * values[RUNNING]) * (math.pi / 30)


def rules(table: Friction, kind: str) -> list[Rule]:
    model: Rule
    if isinstance(table, OwnFriction):
        model = _Custom(table.model, tuple(table.parameters))
    else:
        model = _Skf(kind) if isinstance(table, Skf) else _Palmgren(kind)
    if not table.run_in.on:
        return [model, _heat]
    age = run_in.by_time if table.run_in.time_s else run_in.by_revolutions
    return [model, age, run_in.of_all if table.run_in.of == "all" else run_in.of_viscous, _heat]


@dataclass(frozen=True)
class _Palmgren:
    kind: str

    def __call__(self, values: Values) -> dict[str, Array]:
        pitch, rating = values["shape.pitch"], values["bearing.static_rating_N"]
        loads = values["operation.radial_load_N"], values["operation.axial_load_N"]
        torque = friction.load_torque(*loads, rating, pitch, values["friction.f1"], self.kind)
        if "friction.spin_coefficient" in values:
            torque += friction.spin_torque(
                *loads,
                rating,
                values["shape.ball_count"],
                values["shape.ball"],
                pitch,
                values["friction.spin_coefficient"],
                values.get("shape.contact_modulus", friction.STEEL_MODULUS),
                values.get("shape.contact_angle"),
            )
        viscous = friction.viscous_torque(
            values["speed"], values["viscosity"], pitch, values["friction.f0"]
        )
        return {"viscous_torque": viscous, "load_torque": torque}


@dataclass(frozen=True)
class _Skf:
    kind: str

    def __call__(self, values: Values) -> dict[str, Array]:
        speed, radial, axial, viscosity, _ = _point(values)
        rpm, nu = speed * (30 / math.pi), 1e6 * viscosity
        bore, outside = 1e3 * values["shape.bore"], 1e3 * values["shape.outside"]
        mean = (bore + outside) / 2
        if self.kind == "deep_groove":
            series = [values[f"shape.skf.{name}"] for name in ("R1", "S1", "S2")]
            rating = values["bearing.static_rating_N"]
            k_z, (g_rr, g_sl) = 3.1, skf.deep_groove(radial, axial, mean, rating, series)
        elif self.kind == "angular_contact":
            density = values["materials.balls.density"] / STEEL["density"]
            k_z, (g_rr, g_sl) = 4.4, skf.angular_contact(radial, axial, mean, rpm, density)
        else:
            k_z, (g_rr, g_sl) = 5.1, skf.cylindrical_roller(radial, axial, mean)
        viscous = values["friction.rolling_factor"] * skf.rolling_torque(
            rpm, nu, bore, outside, g_rr, values["friction.starvation"], k_z
        )
        coefficients = (values[f"friction.{name}_coefficient"] for name in ("boundary", "film"))
        sliding = skf.sliding_torque(rpm, nu, mean, g_sl, *coefficients)
        if (level := values.get("friction.drag")) is not None:
            viscous += (
                skf.roller_drag(rpm, bore, outside, 1e3 * values["shape.width"], k_z, 0.65, level)
                if self.kind == "cylindrical_roller"
                else skf.ball_drag(rpm, bore, outside, k_z, level)
            )
        return {
            "viscous_torque": 1e-3 * viscous,
            "load_torque": 1e-3 * values["friction.sliding_factor"] * sliding,
        }


@dataclass(frozen=True)
class _Custom:
    function: Callable[..., Array]
    names: tuple[str, ...]

    def __call__(self, values: Values) -> dict[str, Array]:
        parameters = {name: values[f"friction.parameters.{name}"] for name in self.names}
        torque = self.function(_point(values), **parameters)
        return {"viscous_torque": torque, "load_torque": jnp.zeros(())}


def _point(values: Values) -> OperatingPoint:
    radial, axial = (jnp.abs(values[f"operation.{way}_load_N"]) for way in ("radial", "axial"))
    return OperatingPoint(
        values["speed"] + TINY,
        radial + TINY,
        axial + TINY**2,  # so that no load at all counts as a radial one
        values["viscosity"],
        values["grease_temperature"],
    )


def _heat(values: Values) -> dict[str, Array]:
    speed, rolling = values["speed"], values["viscous_torque"] + values["load_torque"]
    seals = values["shape.seal_torque"] * values["friction.seal_factor"]
    return {
        "rolling_heat": speed * rolling,
        "seal_heat": speed * seals,
        "ball_share": 1 - values["friction.inner_share"] - values["friction.outer_share"],
        "friction_torque": jnp.sign(speed) * (rolling + seals),
    }
