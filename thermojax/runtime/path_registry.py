"""The files that a command reads and writes, so that no output replaces an input.

`files.reading` registers every file that is read, and `files.atomic` checks every file that is
written, so indirect inputs such as a mesh's included files need no code of their own. Outside
`track_paths`, as in the Python API, nothing is registered or checked.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from thermojax.runtime.errors import InputError


@dataclass
class _Registry:
    inputs: list[Path] = field(default_factory=list)
    outputs: list[Path] = field(default_factory=list)  # resolved, as is `updated`
    updated: list[Path] = field(default_factory=list)  # outputs that are read first


_registry: ContextVar[_Registry | None] = ContextVar("registry", default=None)


@contextmanager
def track_paths() -> Iterator[None]:
    """Register the block's files, and raise InputError for one that is both input and output."""
    token = _registry.set(_Registry())
    try:
        yield
    finally:
        _registry.reset(token)


def register_input(path: Path) -> None:
    registry = _get_registry()
    registry.inputs.append(path)
    if _is_among(path, registry.outputs):
        check_not_input(path)


def register_read(path: Path) -> None:
    """Register `path` as an input, unless it is an output that the command updates."""
    if not _is_among(path, _get_registry().updated):
        register_input(path)


def register_output(path: Path, *, is_updated: bool = False) -> None:
    """With `is_updated`, the command may read the file before replacing it, as a checkpoint."""
    check_not_input(path)
    registry, target = _get_registry(), path.resolve()
    if target in registry.outputs:
        raise InputError(f"{path}: is named for two outputs. Give each its own file.")
    registry.outputs.append(target)
    if is_updated:
        registry.updated.append(target)


def check_not_input(path: Path) -> None:
    if _is_among(path, _get_registry().inputs):
        raise InputError(f"{path}: is one of the inputs. Write to another file.")


def get_input_paths() -> list[Path]:
    """Return the registered inputs that exist, each once, in the order of registration."""
    paths = {path.resolve(): path for path in _get_registry().inputs if path.is_file()}
    return list(paths.values())


def _get_registry() -> _Registry:
    return _registry.get() or _Registry()


def _is_among(path: Path, candidates: list[Path]) -> bool:
    """Compare existing files by identity, so that links and other spellings match."""
    for candidate in candidates:
        with suppress(OSError, ValueError):  # one of the two does not exist
            if candidate.samefile(path):
                return True
    return False
