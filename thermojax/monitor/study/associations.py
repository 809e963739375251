"""How the inputs depend on each other: Figures 5, 6 and 10."""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

_MOST_ROWS = 1500  # for Hoeffding's D, which compares every pair of rows


@dataclass(frozen=True, eq=False)
class Associations:
    """Square tables by input. Hoeffding's D also sees dependence that is not monotonic."""

    pearson: pd.DataFrame
    spearman: pd.DataFrame
    hoeffding: pd.DataFrame

    def tree(self, measure: str = "hoeffding") -> np.ndarray:
        """Complete linkage on 1 - D, or on 1 - r² for a correlation, for SciPy's `dendrogram`."""
        table = getattr(self, measure).to_numpy()
        similarity = table if measure == "hoeffding" else table**2
        return linkage(squareform(np.maximum(1 - similarity, 0), checks=False), "complete")


def associations(inputs: pd.DataFrame) -> Associations:
    """Of the columns that vary."""
    inputs = inputs.loc[:, inputs.nunique() > 1]
    sample = inputs.sample(min(len(inputs), _MOST_ROWS), random_state=0).to_numpy(float)
    table = np.empty((sample.shape[1],) * 2)
    for i, j in combinations_with_replacement(range(len(table)), 2):
        table[i, j] = table[j, i] = hoeffding_d(sample[:, i], sample[:, j])
    hoeffding = pd.DataFrame(table, inputs.columns, inputs.columns)
    return Associations(inputs.corr(), inputs.corr("spearman"), hoeffding)


def hoeffding_d(x: np.ndarray, y: np.ndarray) -> float:
    """Hoeffding's D times 30, from five or more pairs: near 0 if independent, and at most 1.

    A tie counts as half a smaller value.
    """
    n = len(x)
    below_x, below_y = ((1 + np.sign(v[:, None] - v)) / 2 for v in (x, y))
    r, s = below_x.sum(1) + 0.5, below_y.sum(1) + 0.5  # ranks
    q = np.einsum("ij,ij->i", below_x, below_y) + 0.75  # the rank in both at once
    d1, d2 = (q - 1) @ (q - 2), ((r - 1) * (r - 2)) @ ((s - 1) * (s - 2))
    d3 = ((r - 2) * (s - 2)) @ (q - 1)
    return 30 * ((n - 2) * (n - 3) * d1 + d2 - 2 * (n - 2) * d3) / np.prod(n - np.arange(5.0))
