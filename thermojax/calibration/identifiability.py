"""Which values the readings do not determine, whatever the priors say."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from thermojax.calibration.misfit import Misfit

RESOLUTION_K = 0.1  # no rig is trusted to better than this, however many readings it takes
_MASKED = 3  # times less well known than if all the others were
_PARTNER = 0.25  # of a value's effect, which another has to cancel


class Doubts(NamedTuple):
    confounded: list[tuple[str, ...]]  # groups whose effects cancel
    weak: list[str]  # that hardly move any reading

    def sentences(self) -> Iterator[str]:
        for group in self.confounded:
            yield (
                f"the logs cannot separate {listed(group)}: they trade off against each other, so "
                "trust them together but not one by one."
            )
        if self.weak:
            yield f"the readings depend too little on {listed(self.weak)} to determine it."


def trade_offs(misfit: Misfit) -> np.ndarray:
    """A column for each entry: a unit move of it, with the others making up for it."""
    gram = misfit.gram()
    inverse = np.linalg.inv(gram + np.diag(1e-12 * gram.diagonal() + 1e-9))
    return inverse / inverse.diagonal()


def blur(misfit: Misfit) -> np.ndarray:
    """How far each entry can go in the box, with the others' help, before any reading shows it."""
    return RESOLUTION_K / (misfit.peaks(trade_offs(misfit)) + 1e-9)


def doubts(
    misfit: Misfit, labels: Sequence[str], notable: np.ndarray, half_widths: np.ndarray
) -> Doubts:
    """About the entries whose blur, or whose interval without priors, is over what is `notable`."""
    effects, moves = misfit.peaks(np.eye(misfit.size)) + 1e-9, trade_offs(misfit)
    loose = np.maximum(blur(misfit), half_widths) > notable
    masked = loose & (_MASKED * misfit.peaks(moves) < effects) & (effects > RESOLUTION_K)
    cancels = np.abs(moves) * effects[:, None] / effects * masked
    np.fill_diagonal(cancels, 0)
    links = masked & (cancels >= np.minimum(_PARTNER, cancels.max(0)))
    group = connected_components(links, directed=False)[1]
    names = np.array(labels)
    groups = [tuple(names[group == g].tolist()) for g in np.unique(group[masked])]
    return Doubts(groups, names[loose & ~np.isin(group, group[masked])].tolist())


def listed(names: Sequence[str], most: int = 10) -> str:
    if len(names) > most:
        return f"{', '.join(names[:most])} and {len(names) - most} more"
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
