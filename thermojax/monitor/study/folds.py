"""Splits that keep an operating point together, and give each fold the same temperatures."""

import numpy as np

from thermojax.runtime.errors import InputError

Split = tuple[np.ndarray, np.ndarray]  # the rows to fit on, and the rows to test on


def stratified_folds(
    temperatures: np.ndarray, groups: np.ndarray | None, count: int, seed: int
) -> list[Split]:
    """Sort the groups by mean temperature, and deal each run of `count` out at random.

    scikit-learn's `StratifiedGroupKFold` takes classes only. Without groups, each row is one.
    """
    _, group = np.unique(np.arange(len(temperatures)) if groups is None else groups, False, True)
    means = np.bincount(group, temperatures) / np.bincount(group)
    if len(means) < count:
        raise InputError(
            f"{count} folds need as many operating points, not n_samples={len(means)}."
        )
    hands = np.tile(np.arange(count), (-(-len(means) // count), 1))
    dealt = np.random.default_rng(seed).permuted(hands, axis=1).ravel()
    fold = dealt[np.argsort(np.argsort(means, kind="stable"))][group]
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(count)]
