"""The forecaster that a user holds."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from thermojax.core.report_mixin import ReportMixin
from thermojax.forecast import evaluation
from thermojax.forecast.dataset import SIMULATED_RUNS, Dataset, Logs, as_list
from thermojax.forecast.envelope import Envelope
from thermojax.forecast.file_format import FORECASTER_FORMAT
from thermojax.forecast.intervals import Intervals
from thermojax.forecast.plan import plan_of
from thermojax.forecast.predictor import Predictor
from thermojax.forecast.record import Record
from thermojax.forecast.run import Run, read_run
from thermojax.forecast.signals import AXIAL, LOWER, OUT_OF_RANGE, UPPER, Signals
from thermojax.forecast.training import Settings, train
from thermojax.forecast.update import Update, compute_update_error, split_for_retraining
from thermojax.logs.columns import unit_of
from thermojax.logs.read import Log, find, read_log, source
from thermojax.runtime.errors import InputError
from thermojax.runtime.files import PathLike
from thermojax.runtime.progress import progress

if TYPE_CHECKING:
    from thermojax.core.model import Model

_MOST_RISES = 4  # times the usual rise in training


@dataclass(frozen=True, eq=False, repr=False)
class Forecaster(ReportMixin):
    """Forecasts one temperature from its history and the planned duty. Make one with `train`.

    Attributes
    ----------
    scores : On `held_out` runs, by a fit that had not seen them. Empty if there were none.
    runs : The name of each measured run that it has seen, by fingerprint.
    dataset : What it was trained on. A saved forecaster does not hold it.
    """

    KIND = "forecaster"

    signals: Signals
    settings: Settings
    predictor: Predictor
    intervals: Intervals
    trained_range: Envelope
    measured_range: Envelope
    hyperparameters: dict[str, float]
    scores: pd.DataFrame
    held_out: tuple[str, ...]
    runs: dict[str, str]
    simulated_runs: int
    notes: tuple[str, ...]
    dataset: Dataset | None = None

    @classmethod
    @progress("Training")
    def train(
        cls,
        logs: Logs | Dataset,
        target: str | None = None,
        *,
        inputs: Sequence[str] | None = None,
        case: "Model | PathLike | None" = None,
        model: str = "filter",
        step_s: float | None = None,
        simulated_weight: float | None = None,
        simulated_runs: int = SIMULATED_RUNS,
        epochs: int | None = None,
        seed: int = 0,
        checkpoint: PathLike | None = None,
    ) -> Self:
        """Learn from logs, each a whole run, or from a `Dataset`.

        Parameters
        ----------
        target : The column to forecast. A dataset names its own, and its inputs.
        inputs : Columns that are known ahead. The default is speed, loads and ambient, or the
            columns that the case reads.
        case : A model to calibrate to the training runs, which then adds `simulated_runs` runs.
        model : "filter", "cnn_lstm", "lstm", "bp", "svr", "ridge" or "persistence".
        step_s : The model's time step. Logs may have any other spacing.
        simulated_weight : From 0, for measured runs only, to 1, for simulated runs only. The
            default is 0.7, or 1 if there are only one or two measured runs.
        epochs : Of 50 batches each.
        checkpoint : A file that keeps the progress. The same call goes on from it, and removes it.
        """
        settings = Settings(model, step_s, simulated_weight, simulated_runs, epochs, seed)
        if case is not None:
            from thermojax.forecast.simulation import as_model, check_case

            case = as_model(case)
        if isinstance(logs, Dataset):
            dataset, own = logs, logs.signals
            if Signals.of(target or own.target, inputs or own.inputs) != own:
                raise InputError(
                    f"the dataset is for {own.target!r} from {', '.join(own.inputs)}. "
                    "Name no other target or inputs."
                )
        elif not target:
            raise InputError("there is no target. Name the column to forecast.")
        else:
            if case is not None:
                inputs = case.inputs if inputs is None else inputs
                check_case(case, Signals.of(target, inputs))
                logs = [case.case.read_log(log) for log in as_list(logs)]
            dataset = Dataset.from_logs(logs, target, inputs, seed=seed)
        if case is not None and simulated_weight != 0:
            dataset = dataset.with_simulations(case, simulated_runs, seed=seed)

        done = train(dataset, settings, checkpoint)
        scores = pd.DataFrame()
        if done.held_out:
            models: dict[str, evaluation.Forecast] = {
                model: lambda *given: (done.examiner.forecast(*given).celsius, np.nan),
                "persistence": evaluation.persistence,
            }
            errors = evaluation.backtest(models, done.held_out[:20], done.predictor.step_s)
            scores = evaluation.score(errors).drop(columns="coverage")
        return cls(
            dataset.signals,
            settings,
            done.predictor,
            done.intervals,
            done.trained_range,
            done.measured_range,
            done.hyperparameters,
            scores,
            tuple(run.name for run in done.held_out[:20]),
            {run.fingerprint: run.name for run in dataset.select("measured")},
            len(dataset.select("simulated")) if simulated_weight != 0 else 0,
            (*dataset.notes, *done.notes),
            dataset,
        )

    def predict(self, log: Log) -> pd.DataFrame:
        """The log with its trailing empty target cells filled in. With no reading, it starts cold.

        Those rows also get `lower_C` and `upper_C`, a 90% interval, and `out_of_range`, which is
        true where the duty or the last reading is unlike any in training.
        `attrs["notes"]` says why.
        """
        frame, signals = read_log(log), self.signals
        plan = plan_of(frame, signals, self.predictor.scaling)
        ahead = plan.record.rows(slice(plan.first - len(frame), None))
        filled = np.full((3, len(frame)), np.nan)
        filled[0] = plan.readings
        celsius, half = self.forecast(plan.record, plan.origin, ahead.time)
        filled[:, plan.first :] = celsius, celsius - half, celsius + half

        notes = [*signals.notes(frame), *plan.notes]
        if AXIAL in signals.inputs and not find(frame, AXIAL):
            applied = self.trained_range.high[signals.inputs.index(AXIAL)] > 0
            notes += [f"{source(frame)} has no {AXIAL} column, so it is taken as zero."] * int(
                applied
            )
        excess = self.trained_range.excess(ahead.inputs, self.predictor.scaling)
        if reasons := self.trained_range.explain(ahead.inputs, excess, signals.inputs):
            notes.append(f"the duty is outside the training range: {'; '.join(reasons)}.")
        scaling = self.predictor.scaling
        rise = plan.record.readings[plan.origin] - scaling.surroundings(
            plan.record.inputs[plan.origin]
        )
        if is_foreign := abs(rise) > _MOST_RISES * scaling.rise:
            notes.append(
                f"the last reading is {rise:.0f} K above the surroundings, where "
                f"{scaling.rise:.2g} K was usual in training. Check its unit."
            )
        target = find(frame, signals.target) or signals.target
        if unit_of(frame, target, temperature=True) not in ("", "C"):  # its values were converted
            frame, target = frame.rename(columns={target: signals.target}), signals.target
        frame[target] = filled[0]
        frame[LOWER], frame[UPPER] = filled[1:]
        frame[OUT_OF_RANGE] = np.append(np.zeros(plan.first, bool), excess.any(1) | is_foreign)
        if isinstance(log, pd.DataFrame) and len(log) == len(frame):
            frame.index = log.index
        account = (
            f"Forecast {len(celsius):,} rows. At {ahead.time[-1]:.10g} s {target} is "
            f"{filled[0, -1]:.1f} °C (90% interval {filled[1, -1]:.1f} to {filled[2, -1]:.1f})."
        )
        frame.attrs |= {"kind": "forecast", "target": target, "inputs": signals.inputs}
        frame.attrs |= {"account": account, "notes": notes}
        return frame

    def forecast(
        self, record: Record, origin: int, times: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """`predict` on arrays: the temperatures at `times`, and their intervals' half-widths."""
        outlook = self.predictor.forecast(record, origin, times)
        # The intervals were sized on measured conditions, so they widen once the duty leaves those.
        rows = slice(origin, np.searchsorted(record.time, times[-1]) + 1)
        excess = self.measured_range.excess(record.inputs[rows], self.predictor.scaling).max(1)
        widening = 1 + np.interp(times, record.time[rows], np.maximum.accumulate(excess))
        return outlook.celsius, widening * self.intervals.half_width(outlook)

    def backtest(self, logs: Logs, *, every_s: float | None = None) -> pd.DataFrame:
        """Each forecast that `evaluate` scores, with its reading. `every_s` spaces the origins."""
        return backtest({self.settings.model: self}, logs, every_s=every_s)

    def evaluate(self, logs: Logs, *, every_s: float | None = None) -> pd.DataFrame:
        """Errors on measured runs by horizon and phase, beside repeating the last reading."""
        return evaluate({self.settings.model: self}, logs, every_s=every_s)

    def update(
        self,
        logs: Logs,
        dataset: Dataset | None = None,
        *,
        case: "Model | PathLike | None" = None,
        threshold_K: float = 1.0,
        checkpoint: PathLike | None = None,
    ) -> "Update[Forecaster]":
        """Score new runs, and past the threshold recalibrate and retrain. This one is unchanged.

        The runs that it was trained on must be among `logs`, or in `dataset`.
        """
        if not threshold_K >= 0:
            raise InputError(f"threshold_K is {threshold_K!r}. Give an MAE in kelvin, from 0 up.")
        dataset = dataset or self.dataset or Dataset(self.signals)
        if dataset.signals != self.signals:
            raise InputError(
                "the dataset has another target or other inputs. Give the forecaster's."
            )
        dataset = dataset.add(logs, seed=self.settings.seed)
        new_runs = [run for run in dataset.select("measured") if run.fingerprint not in self.runs]
        if not new_runs:
            raise InputError("the forecaster has seen all these runs. Give it a new one.")
        error_K = self._compute_error(new_runs)
        if error_K <= threshold_K or len(new_runs) < 2:
            return Update(self, self, dataset, error_K, threshold_K)

        problem = f"the MAE on the new runs is {error_K:.2f} K, but retraining would forget"
        fingerprints = {run.fingerprint for run in dataset.runs}
        if missing := [name for key, name in self.runs.items() if key not in fingerprints]:
            raise InputError(
                f"{problem} {', '.join(missing[:8])}. Give the earlier logs too, or their dataset."
            )
        if self.simulated_runs and case is None and not dataset.select("simulated"):
            raise InputError(f"{problem} the simulated runs. Give the case too, or their dataset.")
        dataset, held_out = split_for_retraining(dataset, new_runs)
        settings = replace(self.settings, step_s=self.predictor.step_s)
        candidate = self.train(dataset, case=case, checkpoint=checkpoint, **asdict(settings))
        assert candidate.dataset is not None
        dataset = candidate.dataset.with_runs(held_out, "test")
        errors = self._compute_error(held_out), candidate._compute_error(held_out)
        best = replace(candidate, dataset=dataset) if errors[1] < errors[0] else self
        held_out_names = tuple(run.name for run in held_out)
        return Update(best, self, dataset, error_K, threshold_K, held_out_names, errors)

    def _compute_error(self, runs: Sequence[Run]) -> float:
        return compute_update_error(self.forecast, runs, self.predictor.step_s)

    def save(self, path: PathLike) -> None:
        """Write one zip file of arrays and JSON."""
        FORECASTER_FORMAT.save(path, self)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read what `save` wrote. It runs no code from the file."""
        loaded = FORECASTER_FORMAT.load(path, cls)
        # A trial forecast compiles the model, so that the first real forecast does not wait.
        scaling, time = loaded.predictor.scaling, loaded.predictor.step_s * np.arange(2.0)
        inputs = np.tile(scaling.centre, (2, 1))
        loaded.forecast(Record(time, inputs, np.array([scaling.rest, np.nan])), 0, time[1:])
        return loaded

    @property
    def account(self) -> list[str]:
        """What it is, in words."""
        counts = f"{len(self.runs)} measured and {self.simulated_runs} simulated runs"
        scored = f"Its errors are on {', '.join(self.held_out)}, by a fit that had not seen them."
        return [
            f"Forecaster of {self.signals.target} from {', '.join(self.signals.inputs)}.",
            f"Model {self.settings.model} in steps of {self.predictor.step_s:g} s, from {counts}.",
            *([scored] if self.held_out else []),
        ]

    def __str__(self) -> str:
        table = ["", self.scores.to_string(float_format="{:.2f}".format)] if self.held_out else []
        return "\n".join([*self.account, *table, *(f"Note: {note}" for note in self.notes)])

    __repr__ = __str__


def backtest(
    forecasters: Mapping[str, Forecaster], logs: Logs, *, every_s: float | None = None
) -> pd.DataFrame:
    """Each one's forecasts, and persistence's, of the same readings from the same origins."""
    frames, first = list(map(read_log, as_list(logs))), next(iter(forecasters.values()), None)
    if first is None or not frames:
        raise InputError("there is nothing to evaluate. Give a forecaster and a log.")
    if any(other.signals != first.signals for other in forecasters.values()):
        raise InputError("the forecasters differ in their target or inputs. Evaluate them apart.")
    runs = Dataset(first.signals).with_runs(read_run(log, first.signals) for log in frames).runs
    models: dict[str, evaluation.Forecast] = {n: f.forecast for n, f in forecasters.items()}
    models.setdefault("persistence", evaluation.persistence)
    step_s = max(other.predictor.step_s for other in forecasters.values())
    errors = evaluation.backtest(models, runs, step_s, every_s)
    errors.attrs["notes"] = [
        f"{name} was trained with {', '.join(seen)}, which flatters its scores."
        for name, other in forecasters.items()
        if (seen := [run.name for run in runs if run.fingerprint in other.runs])
    ]
    return errors


def evaluate(
    forecasters: Mapping[str, Forecaster], logs: Logs, *, every_s: float | None = None
) -> pd.DataFrame:
    """One table of errors for forecasters by name, by horizon and by phase."""
    errors = backtest(forecasters, logs, every_s=every_s)
    table = evaluation.score(errors)
    table.attrs = errors.attrs | {"kind": "scores"}
    return table
