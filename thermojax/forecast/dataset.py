"""The hybrid dataset: measured and simulated runs, split by whole run. Host side."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pandas as pd

from thermojax.forecast.record import Record
from thermojax.forecast.run import SUPERSEDED, Origin, Run, read_run
from thermojax.forecast.signals import Signals
from thermojax.logs.columns import find_celsius_name
from thermojax.logs.read import TIME, Log, numbers, read_log
from thermojax.runtime.archive import DamagedFileError, FileFormat, parse_document
from thermojax.runtime.errors import InputError, suggest
from thermojax.runtime.files import PathLike, atomic, read_bytes

if TYPE_CHECKING:
    from thermojax.core.model import Model

Logs = Log | list[Log]

SHARES = {"train": 0.7, "validation": 0.2, "test": 0.1}
SIMULATED_WEIGHT = 0.7
SIMULATED_RUNS = 200
_TWIN = "simulated_twin_C"
_LABELS = ["run", "origin", "split"]
_METADATA_KEY = b"thermojax dataset"
_FORMAT = FileFormat("dataset", "target inputs generated")


class _Metadata(NamedTuple):
    target: str
    inputs: tuple[str, ...]
    generated_run_names: list[str]


@dataclass(frozen=True, eq=False)
class Dataset:
    """Runs as they were given. Fusing and scaling happen in training, so nothing is lost here.

    Every method returns a new dataset, and leaves this one as it is.
    """

    signals: Signals
    runs: tuple[Run, ...] = ()
    notes: tuple[str, ...] = ()

    @classmethod
    def from_logs(
        cls,
        logs: Logs,
        target: str,
        inputs: Sequence[str] | None = None,
        *,
        origin: Origin = "measured",
        seed: int = 0,
    ) -> Self:
        """A run for each log. The default inputs are speed, loads and ambient."""
        frames: list[Log] = list(map(read_log, as_list(logs)))
        target = find_celsius_name(frames[0], target) if frames else target
        return cls(Signals.of(target, inputs)).add(frames, origin=origin, seed=seed)

    def add(
        self, logs: Logs, *, origin: Origin = "measured", split: str | None = None, seed: int = 0
    ) -> Self:
        """With more runs, put in `split`, or else where they keep each origin nearest to 7:2:1.

        No run ever leaves its split, and a log that is here already is not added twice. One with
        the same readings and other inputs is a correction, and replaces that run.
        """
        if origin not in ("measured", "simulated"):
            raise InputError(f"origin is {origin!r}. Choose 'measured' or 'simulated'.")
        if split not in (None, *SHARES):
            raise InputError(f"there is no split {split!r}. {suggest(str(split), SHARES)}")
        runs, notes = [], []
        for log in map(read_log, as_list(logs)):
            runs.append(read_run(log, self.signals, origin))
            notes += self.signals.notes(log)
        return replace(self, notes=(*self.notes, *notes)).with_runs(runs, split, seed)

    def with_runs(self, runs: Iterable[Run], split: str | None = None, seed: int = 0) -> Self:
        by_fingerprint, notes = {run.fingerprint: run for run in self.runs}, list(self.notes)
        names, is_recalibration_due = {run.name for run in self.runs}, False
        for run in runs:
            stored = by_fingerprint.get(run.fingerprint)
            if stored is None:
                candidates = chain([run.name], (f"{run.name} ({n})" for n in count(2)))
                names.add(name := next(name for name in candidates if name not in names))
                by_fingerprint[run.fingerprint] = replace(run, name=name, split=split or "")
            elif stored.split == SUPERSEDED:
                by_fingerprint[run.fingerprint] = replace(run, name=stored.name, split=split or "")
            elif not stored.record.has_same_inputs(run.record):
                by_fingerprint[run.fingerprint] = replace(stored, record=run.record, twin=None)
                notes.append(
                    f"{run.name} has the readings of {stored.name}, and replaces its inputs."
                )
                is_recalibration_due |= (stored.origin, stored.split) == ("measured", "train")
            elif stored.name != run.name:
                notes.append(f"{run.name} is {stored.name} again, and counts once.")
        result = list(by_fingerprint.values())
        if is_recalibration_due and any(run.generated for run in result):
            result = [
                replace(r, split=SUPERSEDED if r.generated else r.split, twin=None) for r in result
            ]
            notes.append("the simulations used those inputs, and are superseded. Simulate again.")
        for origin in "measured", "simulated":
            counts = {part: len(self.select(origin, part)) for part in SHARES}
            # By content, so that the order of the logs does not matter.
            waiting = [i for i, run in enumerate(result) if (run.origin, run.split) == (origin, "")]
            waiting.sort(key=lambda i: result[i].fingerprint)
            for i in np.random.default_rng(seed).permutation(waiting).astype(int):
                result[i] = replace(result[i], split=_neediest(counts))
                counts[result[i].split] += 1
        return replace(self, runs=tuple(result), notes=tuple(dict.fromkeys(notes)))

    def align(self, name: str, simulated: Log) -> Self:
        """With a simulation of the measured run `name` as its twin, moved onto that run's rows.

        Both are taken to start together, whatever their clocks say.
        """
        names = [run.name for run in self.select("measured")]
        if name not in names:
            raise InputError(f"the dataset has no measured run {name!r}. {suggest(name, names)}")
        log = read_log(simulated)
        time, values = log[TIME].to_numpy(), numbers(log, self.signals.target)

        def aligned(run: Run) -> Run:
            since = run.record.time - run.record.time[0]
            return replace(run, twin=np.interp(since, time - time[0], values, right=np.nan))

        return replace(self, runs=tuple(aligned(r) if r.name == name else r for r in self.runs))

    def with_simulations(
        self,
        case: "Model | PathLike",
        runs: int = SIMULATED_RUNS,
        *,
        ranges: Mapping[str, Sequence[float]] | None = None,
        correct: bool = True,
        seed: int = 0,
        client: Any = None,
    ) -> "Dataset":
        """Calibrate the case to the measured training runs, and add simulated runs from it.

        Parameters
        ----------
        ranges : (lowest, highest) by input. The default reaches somewhat past the measured runs.
        correct : Add to each simulation what the calibrated model is learned to miss.
        client : A `dask.distributed.Client`, whose workers share the simulations.
        """
        from thermojax.forecast.simulation import simulate_runs

        existing, generated, notes = simulate_runs(
            self.signals, self.runs, case, runs, ranges or {}, correct, seed, client
        )
        dataset = replace(self, runs=tuple(existing), notes=(*self.notes, *notes))
        return dataset.with_runs(generated, seed=seed)

    def select(self, origin: str, *splits: str) -> list[Run]:
        return [
            run for run in self.runs if run.origin == origin and run.split in (splits or SHARES)
        ]

    def logs(self, *splits: str, origin: Origin = "measured") -> list[pd.DataFrame]:
        """The runs of some splits as logs, with their raw readings."""
        return [self.log_of(run) for run in self.select(origin, *splits)]

    def log_of(self, run: Run) -> pd.DataFrame:
        log = self.signals.frame(run.record)
        log.attrs["source"] = run.name
        return log

    def table(self) -> pd.DataFrame:
        """A row for each run."""
        rows = [
            (run.name, run.origin, run.split, len(run.record.time), np.ptp(run.record.time))
            for run in self.runs
        ]
        return pd.DataFrame(rows, columns=["run", "origin", "split", "rows", "duration_s"])

    def save(self, path: PathLike) -> None:
        """Write one Parquet table, with the columns `run`, `origin` and `split` on every row."""
        import pyarrow
        import pyarrow.parquet

        if not self.runs:
            raise InputError("the dataset has no runs. Add some before saving it.")
        frames = [
            self.signals.frame(run.record).assign(
                **{_TWIN: np.nan if run.twin is None else run.twin}
            )
            for run in self.runs
        ]
        frame, rows = pd.concat(frames, ignore_index=True), list(map(len, frames))
        for index, column in enumerate(_LABELS):
            frame.insert(index, column, pd.Categorical(self.table()[column]).repeat(rows))
        generated = [run.name for run in self.runs if run.generated]
        document, _ = _FORMAT.encode(_Metadata(self.signals.target, self.signals.inputs, generated))
        table = pyarrow.Table.from_pandas(frame).replace_schema_metadata(
            {_METADATA_KEY: json.dumps({"version": _FORMAT.version} | document)}
        )
        with atomic(path) as scratch:
            pyarrow.parquet.write_table(table, scratch, write_page_checksum=True)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read what `save` wrote."""
        import pyarrow
        import pyarrow.parquet

        data = pyarrow.BufferReader(read_bytes(path))
        with _FORMAT.reporting_damage(path):
            try:
                table = pyarrow.parquet.ParquetFile(data, page_checksum_verification=True).read()
            except (pyarrow.ArrowException, OSError, UnicodeDecodeError):
                raise DamagedFileError("it is not valid Parquet") from None
            document = parse_document((table.schema.metadata or {}).get(_METADATA_KEY, b""))
            document = _FORMAT.migrate(path, document["version"], document, {})
            target, inputs, generated = _FORMAT.decode(_Metadata, document, {})
            if missing := {*_LABELS, TIME, *inputs, target, _TWIN} - {*table.column_names}:
                raise DamagedFileError(f"the column {min(missing)!r} is missing")
        runs = []
        for labels, rows in table.to_pandas().groupby(_LABELS, sort=False, observed=True):
            columns = TIME, list(inputs), target, _TWIN
            *arrays, twin = (rows[column].to_numpy(float, copy=True) for column in columns)
            name, origin, split = labels
            twin = twin if np.isfinite(twin).any() else None
            runs.append(Run(name, origin, split, Record(*arrays), twin, name in generated))
        return cls(Signals(target, inputs), tuple(runs))

    def __repr__(self) -> str:
        counts = self.table().groupby(["origin", "split"]).size()
        parts = [f"{count} {origin} {split}" for (origin, split), count in counts.items()]
        return f"<Dataset for {self.signals.target}: {', '.join(parts) or 'no runs'}>"


def as_list(logs: Logs) -> list[Log]:
    return list(logs) if isinstance(logs, list | tuple) else [logs]


def _neediest(counts: Mapping[str, int]) -> str:
    """The first run trains, the second validates, and the fifth is the first to test."""
    total = sum(counts.values()) + 1
    for split, by in ("train", 1), ("validation", 2), ("test", 5):
        if total >= by and not counts[split]:
            return split
    return max(SHARES, key=lambda split: SHARES[split] * total - counts[split])
