"""What a simulation gives back."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from thermojax.case.case import Case
from thermojax.core.report_mixin import ReportMixin
from thermojax.fem.mesh import Mesh
from thermojax.logs.read import TIME
from thermojax.runtime.csv_files import write_csv
from thermojax.runtime.errors import InputError, suggest
from thermojax.runtime.files import PathLike


@dataclass(frozen=True, eq=False)
class Result(ReportMixin):
    """Simulated temperatures, with their estimated error and where the heat went.

    Attributes
    ----------
    temperatures : `time_s` and a column a sensor [°C] or torque, a row for each row of the log.
    time_error_K, space_error_K : Estimates of the largest error at any node and row, from the
        time steps and from the subspace. Neither includes the mesh's own error.
    heat : By path: `power_W` at the end, and `energy_J` over the run. An `external` path
        counts heat into the model; the others count it in the direction of their name.
    imbalance : Heat that is unaccounted for, as a share of all that came in or went out.
    fields : The temperature of each node of `mesh` [°C], by time. The last row's is always kept.
    vectors : The size of the subspace, or None at full order.
    state : Where the run ended, for `simulate(..., start=state)`.
    notes : What was assumed about the inputs.
    case, log : What was solved.
    """

    KIND = "simulation"

    temperatures: pd.DataFrame
    time_error_K: float
    space_error_K: float
    heat: pd.DataFrame
    imbalance: float
    mesh: Mesh
    fields: dict[float, np.ndarray] = field(repr=False)
    steps: int
    vectors: int | None
    state: np.ndarray = field(repr=False)
    notes: tuple[str, ...]
    case: Case = field(repr=False)
    log: pd.DataFrame = field(repr=False)

    @property
    def error_K(self) -> float:
        """The solver's estimated error, from time and space together."""
        return self.time_error_K + self.space_error_K

    @property
    def summary(self) -> pd.DataFrame:
        """Each sensor's first, last and highest reading, or its steady one."""
        sensors = self.temperatures.drop(columns=TIME)
        if len(sensors) == 1:
            return pd.DataFrame({"steady": sensors.iloc[0]})
        return pd.DataFrame(
            {"first": sensors.iloc[0], "last": sensors.iloc[-1], "highest": sensors.max()}
        )

    @property
    def account(self) -> list[str]:
        """How it was solved, in words."""
        space = f"with {self.vectors} basis vectors" if self.vectors else "at full order"
        return [
            f"Simulated on {len(self.mesh.points):,} nodes in {self.steps:,} steps, {space}.",
            f"Estimated solver error {self.error_K:.2g} K. Energy imbalance {self.imbalance:.0e}.",
        ]

    def __getitem__(self, sensor: str) -> pd.Series:
        if sensor not in self.temperatures:
            raise InputError(f"there is no sensor {sensor!r}. {suggest(sensor, self.temperatures)}")
        return self.temperatures[sensor]

    def to_csv(self, path: PathLike) -> None:
        """Write `temperatures`."""
        write_csv(self.temperatures, path)

    def write_fields(self, path: PathLike) -> None:
        """For ParaView: the last field as .vtu, or all of `fields` as a .pvd series."""
        from thermojax.fem.export import write_fields

        write_fields(path, self.mesh, self.fields)

    def __str__(self) -> str:
        heat = self.heat.drop(columns="external").dropna(axis=1).rename_axis(None)
        return "\n".join(
            [
                self.summary.to_string(float_format=_reading),
                "",
                *([heat.to_string(float_format="{:z.2f}".format), ""] if len(heat) else []),
                *self.account,
                *(f"Note: {note}" for note in self.notes),
            ]
        )

    __repr__ = __str__


def _reading(value: float) -> str:
    return f"{value:.2f}" if abs(value) >= 1 else f"{value:z.3g}"
