"""Many marches side by side, with derivatives if they are wanted, keeping only the sensors.

One march of a small basis is mostly overhead, which lanes under `vmap` share. Several devices
each take some of the lanes.
"""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.sharding import Mesh, PartitionSpec

from thermojax.solve.full import FullSpace
from thermojax.solve.projected import Projected
from thermojax.solve.scope import for_thread, get_devices, get_host_devices
from thermojax.solve.stepper import STAGE, Steps, march
from thermojax.solve.system import Duty, Law

LEG = 32  # steps in one compiled call, so that no length of run compiles anything new
_MIN_GPU_MARCHES = 512


class Course(NamedTuple):
    """One march: its parameters, the directions in θ to differentiate along, and its steps."""

    theta: np.ndarray
    seeds: np.ndarray  # (direction, parameter)
    duty: Duty
    times: np.ndarray


class Track(NamedTuple):
    """The sensors along a march."""

    times: np.ndarray
    values: np.ndarray  # (step, its start and stage and end, value and derivatives, sensor)

    def step_of(self, times: np.ndarray) -> np.ndarray:
        return (np.searchsorted(self.times, times) - 1).clip(0)

    def at(self, times: np.ndarray) -> np.ndarray:
        """(time, value and derivatives, sensor), on the parabola through each step's stages."""
        step = self.step_of(times)
        x = (times - self.times[step]) / (self.times[step + 1] - self.times[step])
        stage, end = x * (1 - x) / (STAGE * (1 - STAGE)), x * (x - STAGE) / (1 - STAGE)
        weights = np.column_stack([1 - stage - end, stage, end])
        return np.einsum("tp,tpds->tds", weights, self.values[step])


class BatchLayout(NamedTuple):
    devices: tuple[jax.Device, ...]
    width: int  # lanes on all devices together


def select_layout(space: Projected | FullSpace, run_count: int, march_count: int) -> BatchLayout:
    """For `march_count` marches in a study of `run_count` runs. Each width compiles anew."""
    devices = tuple(get_devices())
    if isinstance(space, FullSpace):
        return BatchLayout(devices[:1], 1)
    if devices[0].platform != "cpu" and march_count >= _MIN_GPU_MARCHES:
        return BatchLayout(devices, (1024 if run_count <= 1024 else 4096) * len(devices))
    devices = tuple(get_host_devices())
    if run_count < 4:
        return BatchLayout(devices[:1], 1)
    # As fast a step either way, but the last long runs idle fewer lanes.
    return BatchLayout(devices, (6 if run_count < 2000 else 32) * len(devices))


def march_courses(
    law: Law, space: Projected | FullSpace, courses: Sequence[Course], run_count: int
) -> list[Track]:
    layout = select_layout(space, run_count, len(courses))
    order = sorted(range(len(courses)), key=lambda i: -len(courses[i].times))

    def march_group(first: int) -> list[Track]:
        group = [courses[i] for i in order[first : first + layout.width]]
        padded = -(-(len(group[0].times) - 1) // LEG) * LEG
        steps = [Steps.between(course.times, course.duty, padded) for course in group]
        thetas, seeds = np.stack([c.theta for c in group]), np.stack([c.seeds for c in group])
        stacked = Steps(*map(np.stack, zip(*steps, strict=True)))
        values = march_lanes(law, space, thetas, seeds, stacked, layout)
        return [Track(c.times, v[: len(c.times) - 1]) for c, v in zip(group, values, strict=True)]

    groups = on_cores(march_group, range(0, len(order), layout.width))
    tracks = [track for group in groups for track in group]
    return [tracks[place] for place in np.argsort(order)]


def march_lanes(
    law: Law,
    space: Projected | FullSpace,
    thetas: np.ndarray,
    seeds: np.ndarray,
    steps: Steps,
    layout: BatchLayout,
) -> np.ndarray:
    """`Track.values` for each of up to `layout.width` marches, whose steps fill whole legs."""
    devices, width = layout
    count, lanes = len(thetas), np.arange(width).clip(max=len(thetas) - 1)
    thetas, seeds = thetas[lanes], seeds[lanes]
    size = space.pattern.height if isinstance(space, FullSpace) else len(space.idle)
    leg, legs = _leg if len(devices) == 1 else _sharded_leg(devices), []
    with jax.default_device(devices[0]):
        states: Any = np.zeros((width, 1 + seeds.shape[1], size))
        space, thetas, seeds, states = jax.device_put((space, thetas, seeds, states))
        for start in range(0, steps.length.shape[1], LEG):
            part = Steps(*(column[lanes, start : start + LEG] for column in steps))
            states, values = leg(law, space, start == 0, thetas, seeds, states, part)
            legs.append(values)
    return np.concatenate(legs, axis=1)[:count]


def on_cores[T, U](function: Callable[[T], U], items: Iterable[T]) -> list[U]:
    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        return list(pool.map(for_thread(function), items))
    finally:
        pool.shutdown(cancel_futures=True)  # so that Ctrl-C does not wait for the queue


@cache
def _sharded_leg(devices: tuple[jax.Device, ...]) -> Callable[..., tuple[Array, Array]]:
    """`_leg` with its lanes shared out. They never talk to each other."""
    mesh, whole, lanes = Mesh(np.array(devices), "lanes"), PartitionSpec(), PartitionSpec("lanes")

    def leg(law: Law, *arguments: Any) -> tuple[Array, Array]:
        specs = (whole,) * 2 + (lanes,) * 4
        sharded = jax.shard_map(
            partial(_leg, law), mesh=mesh, in_specs=specs, out_specs=lanes, check_vma=False
        )
        return sharded(*arguments)

    return jax.jit(leg, static_argnums=0)


@jax.jit(static_argnums=0)
def _leg(
    law: Law,
    space: Projected | FullSpace,
    first: Array,
    thetas: Array,
    seeds: Array,
    states: Array,
    steps: Steps,
) -> tuple[Array, Array]:
    def lane(theta: Array, seeds: Array, states: Array, steps: Steps) -> tuple[Array, Array]:
        def advance(theta: Array, state: Array) -> tuple[Array, Array]:
            state = jnp.where(first, law.constants(theta).initial * space.uniform, state)
            state, trace = march(law, space, theta, state, steps)
            if isinstance(space, FullSpace):
                return state, trace.states[..., : len(space.sensors)]
            return state, trace.states @ space.sensors.T

        if not len(seeds):
            state, values = advance(theta, states[0])
            return state[None], values[:, :, None]
        (state, values), (moved, slopes) = jax.vmap(
            lambda *tangents: jax.jvp(advance, (theta, states[0]), tangents), out_axes=(None, 0)
        )(seeds, states[1:])
        return jnp.vstack([state, moved]), jnp.moveaxis(jnp.vstack([values[None], slopes]), 0, 2)

    if len(thetas) > 1:
        return jax.vmap(lane)(thetas, seeds, states, steps)
    alone = lane(*jax.tree.map(lambda part: part[0], (thetas, seeds, states, steps)))
    return alone[0][None], alone[1][None]
