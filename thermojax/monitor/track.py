"""A reference at work on the rows of a log."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from thermojax.monitor.reference import Expectation, Memory, Operation, Reference
from thermojax.monitor.rows import Feed, Rows

_CHUNK_ROWS = 4096  # so that the work stays in the processor's cache


@dataclass
class Track:
    """How far a feed and its reference have come. A new one is a start."""

    feed: Memory = field(default_factory=dict)
    reference: Memory = field(default_factory=dict)
    running: bool = False  # the machine was not cold at the start

    def operations(self, feed: Feed, rows: Rows) -> Iterator[tuple[Rows, Operation, np.ndarray]]:
        """A chunk at a time: the rows, how the machine ran, and which rows have all inputs."""
        for start in range(0, len(rows.time), _CHUNK_ROWS):
            chunk = rows.part(slice(start, start + _CHUNK_ROWS))
            operation, complete, memory = feed.run(chunk, self.feed, self.running)
            self.feed |= memory
            yield chunk, operation, complete

    def expectations(
        self, feed: Feed, reference: Reference, rows: Rows
    ) -> Iterator[tuple[Rows, Expectation]]:
        """A chunk at a time, with NaN for the value where an input is missing."""
        for chunk, operation, complete in self.operations(feed, rows):
            expected, self.reference = reference.expect(operation, self.reference)
            yield chunk, expected._replace(value=np.where(complete, expected.value, np.nan))
