"""The state of an unfinished job, kept in a file so that it can go on."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from thermojax.runtime.archive import Arrays, Document, FileFormat
from thermojax.runtime.errors import InputError
from thermojax.runtime.files import PathLike, at_once, declare_output, remove

_EVERY_S = 2
_MOST_SHARE = 0.05  # of the time, spent writing


class _Contents(NamedTuple):
    job: str
    stages: dict[str, list[np.ndarray]]


def _migrate_from_version_1(document: Document, arrays: Arrays) -> Document:
    """Version 1 held the number of each stage's arrays."""
    counts = document["stages"].items()
    return document | {"stages": {key: [f"{key}/{i}" for i in range(n)] for key, n in counts}}


_FORMAT = FileFormat("checkpoint", "job stages", migrations=[_migrate_from_version_1])


class Checkpoint:
    """Lists of arrays by stage. `job` names the data and settings; another job starts afresh."""

    def __init__(self, path: PathLike | None = None, job: str = "") -> None:
        self._path, self._job = path, job
        self._stages: dict[str, list[np.ndarray]] = {}
        self._due = time.monotonic() + _EVERY_S
        if path is not None and Path(path).exists():
            try:
                saved = _FORMAT.load(path, _Contents)
            except InputError as error:
                raise InputError(f"{error} To start afresh, move it away.") from None
            self._stages = saved.stages if saved.job == job else {}
        self.resumed = bool(self._stages)

    def get(self, stage: str) -> list[np.ndarray] | None:
        return self._stages.get(stage)

    def put(self, stage: str, arrays: Sequence[np.ndarray]) -> None:
        if self._path is not None:
            self._stages[stage] = [np.array(array) for array in arrays]
            if time.monotonic() > self._due:
                self.write()

    def write(self) -> None:
        if self._path is not None and self._stages:
            start = time.monotonic()
            with at_once():
                _FORMAT.save(self._path, _Contents(self._job, self._stages))
            self._due = start + max(_EVERY_S, (time.monotonic() - start) / _MOST_SHARE)


@contextmanager
def resumable(path: PathLike | None, job: str) -> Iterator[Checkpoint]:
    """The file is written if the block is cut short, and removed once it ends."""
    if path is not None:
        declare_output(path, is_updated=True)
    checkpoint = Checkpoint(path, job)
    try:
        yield checkpoint
    except BaseException:
        checkpoint.write()
        raise
    if path is not None:
        remove(Path(path))
