"""How much of an answer is the mesh's."""

import pandas as pd

from thermojax.case.inputs import parse_log, parse_operating_point
from thermojax.case.scenario import build_scenario, build_steady_scenario
from thermojax.case.tables import BearingTables
from thermojax.core.model import TOLERANCE_K, Model
from thermojax.fem.refine import refined
from thermojax.logs.read import Log
from thermojax.runtime.errors import InputError
from thermojax.runtime.progress import progress
from thermojax.runtime.tracing import reject_tracers

_MAX_NODES = 1_000_000  # before refinement
_TOLERANCE_K = TOLERANCE_K / 3


@reject_tracers
@progress("Refining")
def mesh_convergence(model: Model, log: Log | None = None, *, steady: bool = False) -> pd.DataFrame:
    """Solve again with every edge halved, and estimate each sensor's error on the present mesh.

    The estimate is Richardson's for second order. A bearing's own mesh is made anew. Any other is
    subdivided, which keeps its facets, so the error of those against the true shape is not seen.
    """
    case, table = model.case, model.case.mesh_table
    if len(model.mesh.points) > _MAX_NODES:
        raise InputError(
            f"the check takes meshes of up to {_MAX_NODES:,} nodes. Try a coarser one."
        )
    if isinstance(case.tables, BearingTables) and not (table.file or case.mesh_object):
        finer = model.with_settings({"mesh.refinement": 2 * table.refinement})
    else:
        finer = model.rebuild_from_case(case.with_mesh(refined(model.mesh)))
    series = parse_operating_point(case, log) if steady else parse_log(case, log)
    thermal = [name for name, sensor in case.tables.sensors.items() if not sensor.quantity]
    coarse, fine = (
        (m.steady if steady else m.simulate)(series, tolerance=_TOLERANCE_K).temperatures[thermal]
        for m in (model, finer)
    )
    error = 4 / 3 * (fine - coarse).abs().max()
    initial = (build_steady_scenario if steady else build_scenario)(case, series).initial
    rise = (fine - initial).abs().max()
    return pd.DataFrame(
        {"rise_K": rise, "mesh_error_K": error, "percent_of_rise": 100 * error / rise}
    )
