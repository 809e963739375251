"""Sparse matrices for the JAX device.

Rows are padded to one width and stored by column, so that a product is a few fused gathers.
Entries past that width, such as a lumped node's long row, go in a list beside them.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse as sp
from jax import Array, lax

_SPILL_COST = 4  # of a listed entry, in padded ones
_UNROLLED, _BAND = 24, 8


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Padded:
    values: Any  # the padded entries, then the listed ones; so are `columns`
    columns: Any
    spill_rows: Any
    height: int = field(metadata={"static": True})

    @classmethod
    def of(cls, matrix: sp.csr_array) -> "Padded":
        return cls.with_slots(matrix)[0]

    @classmethod
    def with_slots(cls, matrix: sp.csr_array) -> tuple["Padded", np.ndarray]:
        """Also the place in `values` of each of the matrix's entries. Host side."""
        height, counts = matrix.shape[0], np.diff(matrix.indptr)
        width = int(np.quantile(counts, 1 - 1 / _SPILL_COST / 2, method="lower"))
        width -= width % _BAND if width > _UNROLLED else 0
        rows = np.repeat(np.arange(height, dtype=np.int32), counts)
        rank = np.arange(matrix.nnz) - matrix.indptr[rows]
        spills = rank >= width
        slots = np.where(spills, width * height + spills.cumsum() - 1, rank * height + rows)
        values = np.zeros(width * height + spills.sum(), matrix.dtype)
        columns = np.zeros(len(values), np.int32)
        values[slots], columns[slots] = matrix.data, matrix.indices
        return cls(values, columns, rows[spills], height), slots

    def holding(self, values: Any) -> "Padded":
        return replace(self, values=values)

    def __matmul__(self, x: Array) -> Array:
        """The product with a block of columns."""
        split = len(self.values) - len(self.spill_rows)
        values, columns = (
            part[:split].reshape(-1, self.height) for part in (self.values, self.columns)
        )

        def products(values: Array, columns: Array) -> Array:
            gathered = x.at[columns].get(mode="promise_in_bounds", wrap_negative_indices=False)
            return values[..., None] * gathered

        def add(total: Array, band: tuple[Array, Array]) -> tuple[Array, None]:
            return sum(map(products, *band), total), None

        def sum_bands() -> Array:
            bands = [part.reshape(-1, _BAND, self.height) for part in (values, columns)]
            return lax.scan(add, result, (bands[0], bands[1]))[0]

        result = jnp.zeros((self.height, x.shape[1]))
        if len(values) > _UNROLLED:  # bands keep the code short; on a GPU each would be a launch
            result = lax.platform_dependent(
                cpu=sum_bands, default=lambda: products(values, columns).sum(0)
            )
        else:
            result, _ = add(result, (values, columns))
        return result.at[self.spill_rows].add(
            products(self.values[split:], self.columns[split:]),
            indices_are_sorted=True,
            mode="promise_in_bounds",
            wrap_negative_indices=False,
        )
