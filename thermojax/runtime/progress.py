"""One line of progress. It shows only on a terminal or in a notebook, and only for a slow job.

A thread draws it, so it keeps ticking while JAX compiles. Of nested jobs it shows the innermost.
"""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

_DELAY_S, _TICK_S, _WIDTH = 1.5, 0.25, 79


@dataclass(eq=False)
class _Job:
    label: str
    total: float | None
    unit: str
    done: float = 0
    start: float = field(default_factory=time.monotonic)

    def __str__(self) -> str:
        from tqdm import tqdm

        elapsed, label = time.monotonic() - self.start, self.label
        if not self.done:
            return f"{label} [{tqdm.format_interval(elapsed)}]"
        return tqdm.format_meter(
            self.done,
            self.total,
            elapsed,
            _WIDTH,
            label,
            unit=self.unit,
            unit_scale=self.done > 999,
        )


class _Line:
    def __init__(self) -> None:
        self.jobs: list[_Job] = []
        self.lock, self.drawn = threading.RLock(), False

    def follow(self, outermost: _Job) -> None:
        time.sleep(_DELAY_S)
        while True:
            with self.lock:
                if outermost not in self.jobs:
                    return
                self._write(str(self.jobs[-1]))
                self.drawn = True
            time.sleep(_TICK_S)

    def erase(self) -> None:
        if self.drawn:
            self._write("")
            self.drawn = False

    def _write(self, text: str) -> None:
        print(f"\r{text:{_WIDTH}.{_WIDTH}}\r", end="", file=sys.stderr, flush=True)


_line = _Line()


@contextmanager
def progress(
    label: str, total: float | None = None, unit: str = ""
) -> Iterator[Callable[[float], object]]:
    """Yield a function that is told how much is done. It also serves as a decorator."""
    if not (sys.stderr and sys.stderr.isatty()) and "ipykernel" not in sys.modules:
        yield float
        return
    job = _Job(label, total, unit)
    with _line.lock:
        if not _line.jobs:
            threading.Thread(target=_line.follow, args=[job], daemon=True).start()
        _line.jobs.append(job)
    try:
        yield partial(setattr, job, "done")
    finally:
        with _line.lock:
            _line.jobs.remove(job)
            if not _line.jobs:
                _line.erase()


@contextmanager
def out_of_the_way() -> Iterator[None]:
    """For printing while a job runs."""
    with _line.lock:
        _line.erase()
        yield
