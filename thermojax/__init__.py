"""How hot will the bearing run? A differentiable finite-element heat solver in JAX."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from thermojax.runtime.errors import InputError, SolveError, ThermojaxError

if TYPE_CHECKING:
    from thermojax.bearing.tables import Bearing
    from thermojax.calibration.calibrate import calibrate
    from thermojax.calibration.fit import Fit
    from thermojax.core.model import Model
    from thermojax.core.response import Response
    from thermojax.core.result import Result
    from thermojax.fem.read import read_mesh
    from thermojax.forecast.dataset import Dataset
    from thermojax.forecast.forecaster import Forecaster
    from thermojax.inspection.bearing_starter import bearing_case
    from thermojax.inspection.inspect import inspect
    from thermojax.inspection.inspection import Inspection
    from thermojax.logs.cycle import duty_cycle
    from thermojax.logs.read import read_log
    from thermojax.monitor.monitor import Monitor
    from thermojax.report.show import plot, write_report
    from thermojax.studies.convergence import mesh_convergence
    from thermojax.studies.design_clearance import Clearance, operating_clearance
    from thermojax.studies.design_speed import permissible_speed
    from thermojax.studies.sweep import sweep

# Loaded on first use, so that `thermojax --help` does not wait for JAX.
_HOMES = {
    "Bearing": "bearing.tables",
    "Clearance": "studies.design_clearance",
    "Dataset": "forecast.dataset",
    "Fit": "calibration.fit",
    "Forecaster": "forecast.forecaster",
    "Inspection": "inspection.inspection",
    "Model": "core.model",
    "Monitor": "monitor.monitor",
    "Response": "core.response",
    "Result": "core.result",
    "bearing_case": "inspection.bearing_starter",
    "calibrate": "calibration.calibrate",
    "duty_cycle": "logs.cycle",
    "inspect": "inspection.inspect",
    "mesh_convergence": "studies.convergence",
    "operating_clearance": "studies.design_clearance",
    "permissible_speed": "studies.design_speed",
    "plot": "report.show",
    "read_log": "logs.read",
    "read_mesh": "fem.read",
    "sweep": "studies.sweep",
    "write_report": "report.show",
}

__all__ = [
    "Bearing",
    "Clearance",
    "Dataset",
    "Fit",
    "Forecaster",
    "InputError",
    "Inspection",
    "Model",
    "Monitor",
    "Response",
    "Result",
    "SolveError",
    "ThermojaxError",
    "bearing_case",
    "calibrate",
    "duty_cycle",
    "inspect",
    "mesh_convergence",
    "operating_clearance",
    "permissible_speed",
    "plot",
    "read_log",
    "read_mesh",
    "sweep",
    "write_report",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'thermojax' has no attribute {name!r}")
    return getattr(import_module(f"thermojax.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
