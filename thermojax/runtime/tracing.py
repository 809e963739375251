"""The guard that keeps JAX tracers out of host code, where they would lose their derivatives."""

import sys
from collections.abc import Callable, Iterator, Mapping
from functools import wraps
from typing import Any

import numpy as np
import pandas as pd

from thermojax.runtime.errors import InputError

_MESSAGE = (
    "this call runs on the host, so jax.grad, jacfwd, jit and vmap cannot trace it. Use "
    "Model.response(log, bounds), which returns a differentiable function of the case's numbers."
)


def reject_tracers[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Make `function` raise InputError for a traced argument, or when it is itself traced."""

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        if not (jax := sys.modules.get("jax")):  # no tracer exists, and the import is slow
            return function(*args, **kwargs)
        if any(isinstance(leaf, jax.core.Tracer) for leaf in _iterate_leaves([args, kwargs])):
            raise InputError(_MESSAGE)
        try:
            return function(*args, **kwargs)
        except jax.errors.JAXTypeError as error:
            raise InputError(_MESSAGE) from error

    return call


def _iterate_leaves(value: Any) -> Iterator[Any]:
    """Unlike `jax.tree.leaves`, also look inside pandas and NumPy containers of objects."""
    if isinstance(value, pd.DataFrame):
        value = [value.iloc[:, i] for i, dtype in enumerate(value.dtypes) if dtype.kind == "O"]
    if isinstance(value, pd.Series | np.ndarray):
        yield from np.ravel(value) if value.dtype == object else ()
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _iterate_leaves(item)
    else:
        yield value
