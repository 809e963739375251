"""The e-drive paper's first half, from a rig log to a prediction."""

from pathlib import Path

from thermojax.calibration.calibrate import calibrate
from thermojax.cli.outputs import say
from thermojax.core.model import Model
from thermojax.runtime.errors import InputError
from thermojax.runtime.files import atomic, together

SHIPPED = Path(__file__).with_name("demo_files")
CASE, LOG = "case.toml", "simulated_log.csv"
_OUTPUTS = (
    "fitted.toml",
    "prediction.csv",
    "field.vtu",
    "calibration.png",
    "prediction.png",
    "field.png",
)


def run_demo(folder: Path) -> None:
    _copy_inputs(folder)
    fitted, table, field, *pictures = (folder / name for name in _OUTPUTS)

    say(f"Calibrating f0 of a 6206 to {folder / LOG}, which is simulated, not measured.\n")
    fit = calibrate(Model(folder / CASE), folder / LOG, method="descent", threshold_K=0.17)
    fit.save(fitted)
    say(f"{fit}\n\nPredicting an hour of the e-drive paper's speed cycle (its Table 1).\n")
    prediction = fit.model.simulate()
    prediction.to_csv(table)
    prediction.write_fields(field)
    say(prediction)

    fit.plot("history", pictures[0])
    prediction.plot("history", pictures[1])
    prediction.plot("field", pictures[2])
    say(f"\nWrote {', '.join(_OUTPUTS)} in {folder}")


def _copy_inputs(folder: Path) -> None:
    """Only an untouched earlier demo may be written over."""
    inputs = {folder / name: (SHIPPED / name).read_bytes() for name in (CASE, LOG)}
    earlier = all(path.is_file() and path.read_bytes() == data for path, data in inputs.items())
    taken = [path for path in (*inputs, *(folder / name for name in _OUTPUTS)) if path.exists()]
    if taken and not earlier:
        raise InputError(f"{taken[0]}: the demo would write over your files. Give a new folder.")
    with together():
        for path, data in inputs.items():
            with atomic(path) as scratch:
                scratch.write_bytes(data)
