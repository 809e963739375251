"""Refusing a job that is too large, before it starts. docs/limits.md lists every limit."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from thermojax.runtime.errors import InputError

MAX_NODES = 20_000_000
_ALWAYS_FITS = 2**28  # bytes: less than loading JAX takes, and not worth the time to ask


def require_at_most(count: int, limit: int, things: str, source: str) -> None:
    if count > limit:
        raise InputError(f"{source}: has {count:,} {things}; the limit is {limit:,}. Use fewer.")


def require_memory(size: float, job: str, advice: str) -> None:
    """Refuse a job that needs `size` more bytes than this process can have."""
    if size > _ALWAYS_FITS and size > (free := free_memory()):
        raise InputError(
            f"{job} needs about {size / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free. "
            f"{advice}, or free some memory."
        )


def free_memory() -> int:
    """Bytes that this process can still take, within its container's or its batch job's share."""
    import psutil

    held = psutil.Process().memory_info().rss
    shares = [max(limit - held, 0) for limit in _group_limits()]
    return int(min([psutil.virtual_memory().available + psutil.swap_memory().free, *shares]))


def _group_limits(root: Path = Path("/")) -> Iterator[int]:
    """Of this process's Linux control groups and their parents, which psutil does not see."""
    places = {"": ("", "memory.max"), "memory": ("memory", "memory.limit_in_bytes")}
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controller, path = line.split(":", 2)
            if controller not in places:
                continue
            (mount, name), group = places[controller], Path(path.lstrip("/"))
            for folder in (group, *group.parents):
                with suppress(OSError, ValueError):  # absent, or "max"
                    yield int((root / "sys/fs/cgroup" / mount / folder / name).read_text())
