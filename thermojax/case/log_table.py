"""[log]: how a case reads its logs. docs/logs.md is its reference."""

from typing import Annotated, Any, Literal, Self

import pandas as pd
from pydantic import BeforeValidator, Field, ValidationError, model_validator

from thermojax.case.toml_file import read_toml
from thermojax.logs.drive import Holes
from thermojax.logs.options import DateOrder, Options, column_map
from thermojax.logs.read import Log, read_table, read_with
from thermojax.network.schema import Number, Positive, Table, explain
from thermojax.runtime.errors import InputError
from thermojax.runtime.files import PathLike


class MappedColumn(Table):
    column: str
    unit: str | None = None
    scale: Number = 1.0
    offset: Number = 0.0


def _bare_heading(value: Any) -> Any:
    return {"column": value} if isinstance(value, str) else value


class LogTable(Table):
    holes: Holes = "standstill"
    columns: dict[str, Annotated[MappedColumn, BeforeValidator(_bare_heading)]] = Field(
        default_factory=dict
    )
    interval_s: Positive | None = None
    dates: DateOrder | None = None
    zone: str | None = None
    decimal: Literal[".", ","] | None = None
    missing: list[Number] | None = None
    sheet: str | None = None
    encoding: str | None = None

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """From a case, or from a file with only this table."""
        tables, _ = read_toml(path)
        if "log" not in tables:
            raise InputError(
                f"{path}: has no [log] table. Put the column map under [log.columns]; "
                "`thermojax inspect LOG` prints one to start from."
            )
        try:
            return cls.model_validate(tables["log"])
        except ValidationError as error:
            raise explain(error, str(path), ("log",)) from None

    @model_validator(mode="after")
    def _can_be_used(self) -> Self:
        _ = self.options
        return self

    @property
    def options(self) -> Options:
        keys = {key: value for key, value in self if key not in ("holes", "columns")}
        return Options(
            column_map({name: dict(entry) for name, entry in self.columns.items()}), **keys
        )

    def read(self, log: Log) -> pd.DataFrame:
        return read_with(log, self.options)

    def read_table(self, log: Log) -> pd.DataFrame:
        return read_table(log, self.options)
