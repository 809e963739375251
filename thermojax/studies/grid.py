"""The conditions that a study runs through."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from thermojax.case.case import Case
from thermojax.case.inputs import get_input_names
from thermojax.runtime.errors import InputError, suggest

type Conditions = Mapping[str, Any] | pd.DataFrame


def build_condition_table(conditions: Conditions | None, max_count: int) -> pd.DataFrame:
    """A mapping stands for every combination of its values, and a DataFrame for its rows."""
    if isinstance(conditions, pd.DataFrame):
        _check_count(len(conditions), max_count)
        return conditions
    if not isinstance(conditions, Mapping | None):
        raise InputError("the conditions are no table. Give a DataFrame, or values by name.")
    lists = {name: np.ravel(values) for name, values in (conditions or {}).items()}
    shape = [len(values) for values in lists.values()]
    _check_count(count := math.prod(shape), max_count)
    indices = np.unravel_index(np.arange(count), shape or 1)
    columns = {name: lists[name][index] for name, index in zip(lists, indices, strict=False)}
    return pd.DataFrame(columns, index=range(count))


def resolve_names(case: Case, table: pd.DataFrame) -> pd.DataFrame:
    """Give a condition its dotted key where the case has a number for that [operation] value."""
    keys = {name: key for name in table if (key := f"operation.{name}") in case.numbers}
    table, columns = table.rename(columns=keys).reset_index(drop=True), get_input_names(case)
    if len({columns.get(name, name) for name in table}) < len(table.columns):
        raise InputError(f"the conditions {list(table)} set one value twice. Give each only once.")
    known = [*columns, *case.parameter_keys]
    for name in table:
        if name in case.columns:
            case.path_of(name)  # says which column it is read from
        if name not in known and "." not in str(name):
            raise InputError(f"nothing reads the input {name!r}. {suggest(str(name), known)}")
    return table


def _check_count(count: int, max_count: int) -> None:
    if not 1 <= count <= max_count:
        raise InputError(f"there are {count:,} conditions. Give 1 to {max_count:,}.")
