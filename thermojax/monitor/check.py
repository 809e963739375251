"""What checking a log gives back."""

from dataclasses import dataclass

import pandas as pd

from thermojax.core.report_mixin import ReportMixin
from thermojax.runtime.csv_files import write_csv
from thermojax.runtime.errors import InputError, suggest
from thermojax.runtime.files import PathLike

_MOST_SHOWN = 20


@dataclass(frozen=True, eq=False)
class Check(ReportMixin):
    """The verdict on each row of a log, and the events that those rows make.

    Attributes
    ----------
    rows : `time_s`, `timestamp` if the log has dates, `measured_C`, `expected_C`, `lower_C`,
        `upper_C`, `state` and its `cause`.
    events : Each stretch that is not normal: `state`, `cause`, `start_s`, `raised_s`,
        `duration_s`, `size_K`, and whether it is `ongoing` at the last row. With dates, `start`.
    notes : What was assumed about the log.
    """

    KIND = "check"

    rows: pd.DataFrame
    events: pd.DataFrame
    notes: tuple[str, ...]
    target: str

    @property
    def alarms(self) -> pd.DataFrame:
        """The events that are alarms."""
        return self.events[self.events["state"] == "alarm"]

    def __getitem__(self, column: str) -> pd.Series:
        if column not in self.rows:
            raise InputError(f"a check has no column {column!r}. {suggest(column, self.rows)}")
        return self.rows[column]

    def to_csv(self, path: PathLike) -> None:
        """Write `rows`."""
        write_csv(self.rows, path, decimals=3)

    @property
    def findings(self) -> pd.DataFrame:
        """The events that need a look, alarms first."""
        events = self.events[self.events["state"] != "no_data"].round({"size_K": 1})
        events = events.sort_values("state", key=lambda state: state != "alarm", kind="stable")
        if "start" not in events:
            return events.drop(columns="raised_s")
        starts = events["start"].dt.strftime("%Y-%m-%d %H:%M:%SZ")
        return events.drop(columns=["start_s", "raised_s"]).assign(start=starts)

    @property
    def account(self) -> str:
        """How many rows are in each state."""
        counts = self.rows["state"].value_counts()
        shares = ", ".join(f"{count:,} {state}" for state, count in counts.items() if count)
        return f"{len(self.rows):,} rows{': ' if shares else ''}{shares}."

    def __str__(self) -> str:
        lines, events = [self.account], self.findings
        if len(shown := events[:_MOST_SHOWN].sort_index()):
            lines += ["", shown.to_string(index=False, float_format="{:.10g}".format)]
        if len(events) > len(shown):
            lines.append(f"... and {len(events) - len(shown):,} more events.")
        return "\n".join([*lines, *(f"Note: {note}" for note in self.notes)])

    __repr__ = __str__
