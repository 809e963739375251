"""A basis that is right at the sensors alone, and so needs few vectors. Host side.

The system is symmetric, so a sensor's error is the product of two others: that of the field, and
that of the field which heat put in at the sensor would cause. A basis that is fair for both is
very good at the sensor. Both fields come from single implicit steps, at random operating points
and lengths. A pool gathers them on the mesh, and the basis is the best few mixes of the pool.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle, islice

import numpy as np

from thermojax.solve.multigrid import Hierarchy
from thermojax.solve.projected import Projected, Terms
from thermojax.solve.samples import Samples
from thermojax.solve.subspace import BasisFull, Subspace
from thermojax.solve.system import combine

_ITERATIONS = 4  # of multigrid CG on each sample
_BANDS = 6  # of the samples' lengths
_MOST_TURNS = 48  # of two samples each
_MOST_LESSONS = 6  # vectors from one sample
_PER_ROUND = 4  # vectors of the basis


class _Steps:
    """The samples, solved in the pool."""

    def __init__(self, pool: Subspace, samples: Samples, wanted: np.ndarray) -> None:
        self.matrices, _, drive = _projected(pool, samples)
        self.sensors = pool.sensors[wanted, : pool.size]
        duals = np.broadcast_to(self.sensors.T, (len(drive), *self.sensors.T.shape))
        self.columns = np.concatenate([drive, duals], axis=2)
        self.exact = np.linalg.solve(self.matrices, self.columns)

    def errors(self, basis: np.ndarray) -> np.ndarray:
        """(sample, pool vector, field) of the solves in a basis (pool vector, vector)."""
        reduced = basis.T @ self.matrices @ basis
        return self.exact - basis @ np.linalg.solve(reduced, basis.T @ self.columns)


def _projected(pool: Subspace, samples: Samples) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each later step's matrix, the state before it, and the heat that drives it."""
    step, terms, before = samples.later, pool.projected, _earlier(pool, samples)
    held = np.tensordot(step.conductances, terms, 1) @ before
    return np.tensordot(step.amounts, terms, 1), before, (step.heats @ pool.loads)[..., None] - held


def _earlier(pool: Subspace, samples: Samples) -> np.ndarray:
    """(sample, pool vector, 1): the states that the earlier steps end in."""
    terms, step = pool.projected, samples.earlier
    stored = (step.amounts - step.conductances) @ (terms @ pool.uniform[: pool.size])
    heat = step.heats @ pool.loads + samples.initial[:, None] * stored
    return np.linalg.solve(np.tensordot(step.amounts, terms, 1), heat[:, :, None])


def gather(
    pool: Subspace, hierarchy: Hierarchy, samples: Samples, wanted: np.ndarray, allowed: float
) -> None:
    """Grow the pool until it gets the sensors right in its most doubtful sample of each length."""
    bands = [band.tolist() for band in np.array_split(samples.later.shift.argsort(), _BANDS)]
    turns = cycle(zip(bands[: _BANDS // 2], bands[_BANDS // 2 :], strict=True))
    lesson, passed = partial(_lessons, pool, hierarchy, wanted, allowed), 0
    with ThreadPoolExecutor(2) as threads:  # on any machine, so that the pool is the same
        for pair in islice(turns, _MOST_TURNS):
            picks = [band[_doubts(pool, samples.only(band)).argmax()] for band in pair]
            lessons = list(threads.map(lesson, (samples.only([pick]) for pick in picks)))
            if len(fields := np.vstack(lessons)):
                pool.include(fields)
            for band, pick, taught in zip(pair, picks, lessons, strict=True):
                if not len(taught) and len(band) > 1:
                    band.remove(pick)
            passed = 0 if len(fields) else passed + len(pair)
            if passed == _BANDS:
                return
    raise BasisFull("no small basis gets the sensors right.")


def _doubts(pool: Subspace, samples: Samples) -> np.ndarray:
    """The length of each one's sketched residual. Many samples are mild, and would prove little."""
    step, sketched = samples.later, pool.sketched
    matrices, before, drive = _projected(pool, samples)
    carried = np.tensordot(step.conductances, sketched, 1) @ before
    carried += np.tensordot(step.amounts, sketched, 1) @ np.linalg.solve(matrices, drive)
    return np.linalg.norm(step.heats @ pool.residual.sketched.loads - carried[..., 0], axis=1)


def _lessons(
    pool: Subspace, hierarchy: Hierarchy, wanted: np.ndarray, allowed: float, sample: Samples
) -> np.ndarray:
    """The fields that the pool lacks for one sample: none, if it gets the sensors right."""
    system = pool.system
    terms = [*system.capacities, *system.fixed, *system.varying]
    amounts, conductances, heats, shift = (part[0] for part in sample.later)
    before = pool.field(_earlier(pool, sample)[0, :, 0])
    held = sum(a * (term @ before) for a, term in zip(conductances, terms, strict=True) if a)
    columns = np.vstack([heats @ system.loads - held, system.sensors[wanted]]).T
    matrix = combine(amounts, terms)
    known = np.linalg.solve(np.tensordot(amounts, pool.projected, 1), pool.basis @ columns)
    residual = columns - matrix @ (pool.basis.T @ known)
    errors = hierarchy.approximate(shift, residual, _ITERATIONS, matrix)
    sizes = np.sqrt(np.abs(np.einsum("nc,nc->c", errors, residual)))
    bounds = sizes[0] * sizes[1:]  # [K], of each sensor's error
    if bounds.max() <= allowed:
        return errors.T[:0]
    worst = np.argsort(-bounds)[: min(_MOST_LESSONS - 1, (bounds > allowed).sum())]
    return errors.T[np.r_[0, 1 + worst]]


def distilled(
    pool: Subspace, samples: Samples, wanted: np.ndarray
) -> Iterator[tuple[np.ndarray, float]]:
    """Ever larger bases (pool vector, vector), each with its largest error [K] in the samples."""
    steps, system = _Steps(pool, samples, wanted), pool.system
    # Rows on another scale than the rest keep their own vectors.
    basis = pool.basis[:, np.r_[system.pinned, system.followers]]
    basis = _extended(basis, pool.uniform[: pool.size, None])
    metric = steps.matrices[np.argsort(samples.later.shift)[len(samples.initial) // 2]]
    while True:
        errors = steps.errors(basis)
        yield basis, float(np.abs(errors[:, :, 0] @ steps.sensors.T).max())
        if basis.shape[1] >= pool.size:
            return
        energies = np.abs((errors * (steps.matrices @ errors)).sum(1))
        # Each field matters as much as the errors that its own is multiplied with.
        primal, dual = energies[:, :1], energies[:, 1:]
        worth = np.hstack([primal * dual.sum(1, keepdims=True), dual * (primal + primal.mean())])
        flat = errors.transpose(1, 0, 2).reshape(pool.size, -1)
        flat = flat - basis @ np.linalg.solve(basis.T @ metric @ basis, basis.T @ metric @ flat)
        lengths = np.abs((flat * (metric @ flat)).sum(0))
        flat = flat * np.sqrt(worth.ravel() / (worth.max() + 1e-300) / (lengths + 1e-300))
        root = np.linalg.cholesky(metric + 1e-12 * np.diag(np.diag(metric)))
        weighted = root.T @ flat
        count = min(_PER_ROUND - basis.shape[1] % _PER_ROUND, pool.size - basis.shape[1])
        modes = np.linalg.eigh(weighted @ weighted.T)[1][:, : -count - 1 : -1]
        basis = _extended(basis, np.linalg.solve(root.T, modes))


def _extended(basis: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    for _ in range(2):  # the second pass removes the rounding of the first
        vectors = np.linalg.qr(vectors - basis @ (basis.T @ vectors))[0]
    return np.hstack([basis, vectors])


def projected_on(pool: Subspace, basis: np.ndarray, size: int) -> Projected:
    """Padded with idle vectors to a size."""
    whole = pool.space
    mix = np.zeros((len(whole.idle), size))
    mix[: basis.shape[0], : basis.shape[1]] = basis
    capacities, fixed, varying = (mix.T @ np.asarray(term) @ mix for term in whole.terms[:3])
    terms = Terms(capacities, fixed, varying, np.asarray(whole.terms.loads) @ mix)
    probes, gauges, sensors = (
        np.asarray(part) @ mix for part in (whole.probes, whole.gauges, whole.sensors)
    )
    idle = (np.arange(size) >= basis.shape[1]).astype(float)
    return Projected(terms, probes, gauges, sensors, pool.uniform @ mix, idle)
