"""Forecasts of whole runs, scored against their raw readings by horizon and by phase."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from thermojax.forecast.record import Record, nearest_of
from thermojax.forecast.run import Run
from thermojax.runtime.errors import InputError
from thermojax.runtime.progress import progress

ONE_STEP, FREE = "one step", "free-running"
HORIZONS_S = {"10 min": 600.0, "30 min": 1800.0}
RISE_K_PER_MIN = 0.1  # a temperature that changes faster, either way, is in its rise phase
_RATE_S = 300  # the rate compares the mean readings of this long before and after a row
_MOST_ORIGINS = 120  # of a stretch, unless their spacing is given

# From a record, an origin row and later times to the temperatures and their half-widths.
Forecast = Callable[[Record, int, np.ndarray], tuple[np.ndarray, np.ndarray | float]]


def persistence(record: Record, origin: int, times: np.ndarray) -> tuple[np.ndarray, float]:
    return np.full(len(times), record.readings[origin]), np.nan


def backtest(
    models: Mapping[str, Forecast], runs: Sequence[Run], step_s: float, every_s: float | None = None
) -> pd.DataFrame:
    """A row for each forecast reading. Free-running forecasts start from a stretch's first one."""
    if every_s is not None and not every_s > 0:
        raise InputError(f"every_s is {every_s!r}. Give the seconds between origins.")
    stretches = [(run.name, stretch) for run in runs for stretch in run.stretches()]
    tables = []
    with progress("Evaluating", len(stretches), " runs") as report:
        for done, (run, stretch) in enumerate(stretches):
            plans = list(_plans(stretch, step_s, every_s))
            origins = np.repeat([plan[0] for plan in plans], [len(plan[1]) for plan in plans])
            rows = np.concatenate([plan[1] for plan in plans])
            common = {
                "run": run,
                "horizon": np.concatenate([plan[2] for plan in plans]),
                "phase": np.where(np.abs(_rate(stretch)[rows]) > RISE_K_PER_MIN, "rise", "steady"),
                "origin_s": stretch.time[origins],
                "history_s": stretch.time[origins] - stretch.time[0],
                "time_s": stretch.time[rows],
                "measured_C": stretch.readings[rows],
            }
            for name, forecast in models.items():
                answers = [
                    np.broadcast_arrays(*forecast(stretch, origin, stretch.time[ahead]))
                    for origin, ahead, _ in plans
                ]
                celsius, half = np.hstack(answers)
                bounds = {"lower_C": celsius - half, "upper_C": celsius + half}
                tables.append(
                    pd.DataFrame({"model": name, **common, "forecast_C": celsius, **bounds})
                )
            report(done + 1)
    errors = pd.concat(tables, ignore_index=True)
    return errors.assign(error_K=errors.forecast_C - errors.measured_C)


def score(errors: pd.DataFrame) -> pd.DataFrame:
    """MAE, RMSE, the largest error and the intervals' coverage, by model, horizon and phase."""
    size = errors.error_K.abs()
    inside = errors.measured_C.between(errors.lower_C, errors.upper_C)
    table = pd.DataFrame(
        {
            "model": pd.Categorical(errors.model, errors.model.unique()),
            "horizon": pd.Categorical(errors.horizon, [ONE_STEP, *HORIZONS_S, FREE]),
            "phase": errors.phase,
            "size": size,
            "square": size**2,
            "inside": inside.astype(float).where(errors.lower_C.notna()),
        }
    )
    scores = table.groupby(["model", "horizon", "phase"], observed=True).agg(
        mae_K=("size", "mean"),
        rmse_K=("square", "mean"),
        max_error_K=("size", "max"),
        coverage=("inside", "mean"),
        readings=("size", "count"),
    )
    return scores.assign(rmse_K=np.sqrt(scores.rmse_K))


def _plans(
    stretch: Record, step_s: float, every_s: float | None
) -> Iterator[tuple[int, np.ndarray, list[str]]]:
    """Each origin's row, the rows that are forecast from it, and their horizons."""
    read = stretch.read_rows
    time = stretch.time[read]
    yield read[0], read[1:], [FREE] * (len(read) - 1)
    horizons = sorted({ONE_STEP: step_s, **HORIZONS_S}.items(), key=lambda item: item[1])
    names, seconds = map(np.array, zip(*horizons, strict=True))
    spacing = every_s or max(step_s, np.ptp(time) / _MOST_ORIGINS)
    count = min(int(np.ptp(time) / spacing), 10 * len(time))
    for start in np.unique(nearest_of(time, time[0] + spacing * np.arange(count + 1))):
        ahead = nearest_of(time, time[start] + seconds)
        near = (np.abs(time[ahead] - time[start] - seconds) <= step_s / 2) & (ahead > start)
        if near.any():
            yield read[start], read[ahead[near]], names[near].tolist()


def _rate(stretch: Record) -> np.ndarray:
    """By row, in kelvin a minute."""
    time, values = stretch.time[stretch.read_rows], stretch.readings[stretch.read_rows]
    sums = np.cumsum([np.append(0, time - time[0]), np.append(0, values)], axis=1)
    middle = np.searchsorted(time, stretch.time).clip(1, len(time) - 1)
    first = np.minimum(np.searchsorted(time, stretch.time - _RATE_S), middle - 1)
    last = np.maximum(np.searchsorted(time, stretch.time + _RATE_S), middle + 1)
    before = (sums[:, middle] - sums[:, first]) / (middle - first)
    seconds, kelvin = (sums[:, last] - sums[:, middle]) / (last - middle) - before
    return 60 * kelvin / seconds
