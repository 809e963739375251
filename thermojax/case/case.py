"""A checked case, which can be read from TOML, changed by dotted key, and written back."""

import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import ValidationError

from thermojax.bearing.custom_friction import TracedFriction
from thermojax.bearing.friction_tables import OwnFriction
from thermojax.bearing.tables import Bearing
from thermojax.case.log_table import LogTable
from thermojax.case.mesh_table import MeshTable
from thermojax.case.tables import BEARING_TABLES, BearingTables, Tables
from thermojax.case.toml_file import read_toml
from thermojax.fem.mesh import Mesh
from thermojax.logs.drive import Column, where_inputs_are
from thermojax.logs.read import Log
from thermojax.network.schema import Path as KeyPath
from thermojax.network.schema import checked, dotted, explain, leaves
from thermojax.network.terms import INITIAL
from thermojax.runtime.errors import InputError, suggest
from thermojax.runtime.files import PathLike, atomic
from thermojax.runtime.hashing import compute_hash
from thermojax.runtime.path_registry import register_input
from thermojax.runtime.tracing import reject_tracers

_NOT_PHYSICS = {"mesh", "duty", "log", "calibration"}
_MESH_SOURCE_KEYS = {"mesh.unit", "mesh.geometry", "mesh.refinement"}


@dataclass(frozen=True, eq=False)
class Case:
    given: dict[str, Any] = field(repr=False)  # as typed, without defaults
    source: str = "the case"
    folder: Path = field(default_factory=Path.cwd)  # that its paths are relative to
    text: str = field(default="", repr=False)  # kept for its comments
    mesh_object: Mesh | None = field(default=None, repr=False)  # replaces the [mesh] table's

    @classmethod
    def load(cls, path: PathLike) -> "Case":
        given, text = read_toml(path)
        directory = Path(path).absolute().parent
        match given:
            case {"mesh": {"file": str(mesh_file)}}:  # protected even if another mesh is used
                register_input(directory / mesh_file.replace("\\", "/"))
        return cls(given, str(path), directory, text)

    @reject_tracers
    def with_tables(self, tables: Mapping[str, Any]) -> "Case":
        """With whole tables replaced."""
        return replace(self, given=self.given | _plain(tables))

    def with_mesh(self, mesh: PathLike | Mesh | Mapping[str, Any]) -> "Case":
        """With another mesh file, `Mesh` or [mesh] table."""
        if isinstance(mesh, Mesh):
            return replace(self, mesh_object=mesh)
        if isinstance(mesh, Mapping):
            return self.with_settings({"mesh": mesh})
        return self.with_settings({"mesh.file": Path(mesh).absolute()})

    @reject_tracers
    def with_values(self, values: Mapping[str, Any]) -> "Case":
        """With numbers replaced by dotted key."""
        numbers = {}
        for key, value in values.items():
            path = self.path_of(key)
            try:
                numbers[path] = checked(value.item() if hasattr(value, "item") else value)
            except ValueError as error:
                raise InputError(f"{self.source}: {key} {error}") from None
        return self._apply_overrides(numbers)

    def parse_values(self, table: pd.DataFrame) -> dict[str, np.ndarray]:
        """Return a table of numbers by dotted key, after validating its rows as whole cases.

        Every constraint bounds one key, or the sum or difference of two keys of one table. So
        all rows are valid if those with the extremes of these are.
        """
        values = {key: pd.to_numeric(table[key], errors="coerce").to_numpy(float) for key in table}
        pairs = [(a, b) for a, b in combinations(values, 2) if a.split(".")[0] == b.split(".")[0]]
        sums = (values[a] + sign * values[b] for a, b in pairs for sign in (1, -1))
        series = chain(values.values(), sums)
        extremes = {row for each in series for row in (each.argmin(), each.argmax())}  # or NaN
        for row in table.iloc[sorted(extremes)].to_dict("records"):
            _ = self.with_values(row).tables
        return values

    @reject_tracers
    def with_settings(self, settings: Mapping[str, Any]) -> "Case":
        """With anything replaced by dotted key, be it a dimension or a name."""
        case = replace(self, mesh_object=None) if settings.keys() & {"mesh", "mesh.file"} else self
        for key in settings.keys() & _MESH_SOURCE_KEYS if case.mesh_object else ():
            raise InputError(f"{key} has no effect on a Mesh object. Give the model another mesh.")
        overrides = {_split_key(key, self.given): value for key, value in settings.items()}
        try:
            return case._apply_overrides(overrides)
        except (TypeError, IndexError):
            raise InputError(f"{self.source}: has no table for {', '.join(settings)}.") from None

    def with_traced_friction(self, *, retrace: bool = False) -> "Case":
        """With a friction function's closed-over values fixed, unless they are fixed already."""
        friction = getattr(self.tables, "friction", None)
        if not isinstance(friction, OwnFriction):
            return self
        function, names = friction.model, tuple(friction.parameters)
        if isinstance(function, TracedFriction):
            if function.names == names and not retrace:
                return self
            function = function.__wrapped__
        return self.with_settings({"friction.model": TracedFriction(function, names)})

    def _apply_overrides(self, overrides: Mapping[KeyPath, Any]) -> "Case":
        given = _plain(self.given)
        for (*parents, last), value in overrides.items():
            if parents[:1] == ["sensors"] and "sensors" not in given:  # the bearing's own
                own = self.tables.sensors.items()
                given["sensors"] = _plain({n: s.model_dump(exclude_unset=True) for n, s in own})
            table: Any = given
            for name in parents:
                if isinstance(name, str) and name not in table:
                    table[name] = dict(BEARING_TABLES.get(name, {})) if table is given else {}
                table = table[name]
            table[last] = value
        return replace(self, given=_plain(given))

    def compute_hash(self, mesh: Mesh | None) -> str:
        """Return the hash of the typed tables and of `mesh`. File names do not affect it."""
        tables = self.with_traced_friction().given
        tables = tables | {"mesh": tables.get("mesh", {}) | {"file": None}}
        if mesh is None:
            return compute_hash(tables)
        regions = [("", mesh.cells), *mesh.volumes.items(), *mesh.surfaces.items()]
        cells = [(name, {e.name: rows for e, rows in region.items()}) for name, region in regions]
        return compute_hash(tables, mesh.points, mesh.axisymmetric, cells, *mesh.thickness.values())

    def check_saveable(self) -> None:
        """Raise InputError if the results depend on something that a case file cannot hold."""
        if isinstance(getattr(self.tables, "friction", None), OwnFriction):
            raise InputError(
                "friction.model is a Python function, and a case file holds no code. Keep the "
                "model's `parameters` instead, and give them to `with_values`."
            )
        if self.mesh_object:
            raise InputError(
                "the model's mesh is a Mesh object, and a case file can only name a mesh file. "
                "Create the model with mesh=PATH, or keep its `parameters` for `with_values`."
            )

    def save(self, path: PathLike) -> None:
        """Write the case with its comments kept, and its mesh found from the new place."""
        self.check_saveable()
        case = self
        if mesh := self.mesh_file:
            try:
                mesh = Path(os.path.relpath(mesh.resolve(), Path(path).resolve().parent))
            except ValueError:  # on another drive
                mesh = mesh.resolve()
            case = self.with_settings({"mesh.file": mesh.as_posix()})
        with atomic(path) as scratch:
            scratch.write_text(case.as_toml(), encoding="utf-8")

    def as_toml(self) -> str:
        import tomlkit

        document = tomlkit.parse(self.text)
        _update(document, self.given)
        text = tomlkit.dumps(document)
        # Values matter more than comments.
        return text if tomllib.loads(text) == self.given else tomlkit.dumps(self.given)

    @cached_property
    def tables(self) -> Tables:
        kind = BearingTables if self.given.keys() & {"bearing", *BEARING_TABLES} else Tables
        if kind is Tables and (typo := _misspelt_bearing(self.given)):
            raise InputError(f"{self.source}: has no key {typo!r}. Did you mean 'bearing'?")
        try:
            return kind.model_validate(self.given)
        except ValidationError as error:
            raise explain(error, self.source) from None

    def read_log(self, log: Log) -> pd.DataFrame:
        """A log, read as this case's [log] says."""
        return where_inputs_are(self.log_table.read(log), self.columns.values())

    @cached_property
    def log_table(self) -> LogTable:
        return self.tables.log or LogTable.model_construct()

    @property
    def mesh_table(self) -> MeshTable:
        return self.tables.mesh or MeshTable.model_construct()

    @property
    def mesh_file(self) -> Path | None:
        file = None if self.mesh_object else self.mesh_table.file
        return self.folder / file.replace("\\", "/") if file else None

    @cached_property
    def numbers(self) -> dict[str, float]:
        """By dotted key, defaults included: every number that leaves the mesh unchanged."""
        return {dotted(path): float(v) for path, v in self._leaves if not isinstance(v, Column)}

    @property
    def parameter_keys(self) -> list[str]:
        """The keys that `with_values` accepts."""
        return [*self.numbers, *self.tables.OPTIONAL_NUMBERS, INITIAL]

    @cached_property
    def columns(self) -> dict[str, Column]:
        return {dotted(path): value for path, value in self._leaves if isinstance(value, Column)}

    @cached_property
    def ambient_key(self) -> str | None:
        """The key of the surroundings' temperature, unless there are several to choose from."""
        keys = [key for key in (*self.numbers, *self.columns) if key.endswith(".ambient_C")]
        logged = [
            key for key in keys if key in self.columns and self.columns[key].name == "ambient_C"
        ]
        return self.tables.AMBIENT or next(iter(keys if len(keys) == 1 else logged), None)

    def path_of(self, key: str) -> KeyPath:
        """Of a number that may be changed without meshing again."""
        if key == INITIAL or key in self.tables.OPTIONAL_NUMBERS:
            return tuple(key.split("."))
        if key in self.numbers:
            return next(path for path, _ in self._leaves if dotted(path) == key)
        if key in self.columns:
            problem = f"is read from the log's column {self.columns[key].name!r}. Make it a number."
        elif _shapes_mesh(tuple(re.sub(r"(\.\d+)+$", "", key).split("."))):
            problem = "is part of the geometry, so it cannot vary on one mesh. Edit the case."
        else:
            problem = f"is not a number of this case. {suggest(key, self.parameter_keys)}"
        raise InputError(f"{self.source}: {key!r} {problem}")

    @cached_property
    def _leaves(self) -> list[tuple[KeyPath, float | Column]]:
        return [
            (path, value)
            for path, value in leaves(self.tables)
            if path[0] not in _NOT_PHYSICS and not _shapes_mesh(path)
        ]


def _split_key(key: str, table: Any) -> KeyPath:
    """A name in a typed `table` may contain dots, and a list has integer indices."""
    table = dict(enumerate(table)) if isinstance(table, list) else table
    for name, inner in table.items() if isinstance(table, dict) else ():
        if key == str(name):
            return (name,)
        if key.startswith(f"{name}."):
            return name, *_split_key(key.removeprefix(f"{name}."), inner)
    return tuple(key.split("."))


def _shapes_mesh(path: KeyPath) -> bool:
    if path[0] == "sensors":
        return "at_mm" in path[2:] or path[-1] == "mean"
    return path[0] == "mesh" or str(path[-1]).endswith(("_mm", "_count", "_deg"))


def _misspelt_bearing(given: Mapping[str, Any]) -> str | None:
    unknown = given.keys() - Tables.model_fields.keys()
    return next((key for key in unknown if "Did" in suggest(key, ["bearing"])), None)


def _plain(value: Any) -> Any:
    """As TOML would hold it."""
    if isinstance(value, Bearing):
        value = value.model_dump(exclude_unset=True, warnings=False)
    if isinstance(value, Mapping):
        return {key: _plain(inner) for key, inner in value.items() if inner is not None}
    if isinstance(value, list | tuple):
        return [_plain(inner) for inner in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if hasattr(value, "tolist") else value


def _update(document: Any, wanted: dict[str, Any]) -> None:
    """Change only what differs, so that layout and comments stay."""
    for key in set(document) - set(wanted):
        del document[key]
    for key, value in wanted.items():
        if isinstance(value, dict) and isinstance(document.get(key), dict):
            _update(document[key], value)
        elif key not in document or document[key] != value:
            document[key] = value
