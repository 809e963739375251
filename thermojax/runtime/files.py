"""Reading with a clear error, and writing all or nothing."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from pathlib import Path

import platformdirs

from thermojax.runtime.errors import InputError
from thermojax.runtime.path_registry import check_not_input, register_output, register_read

PathLike = str | os.PathLike[str]

# Inside `together`: each target, and the finished file that will replace it, if any will.
_pending: ContextVar[list[tuple[Path, Path | None]] | None] = ContextVar("pending", default=None)
_read_paths: set[str] = set()  # as messages spell them


def read_bytes(path: PathLike, count: int = -1) -> bytes:
    with reading(path), Path(path).open("rb") as file:
        return file.read(count)


@contextmanager
def reading(path: PathLike) -> Iterator[None]:
    """Wrap every read of a user's file in this: it also registers `path` as an input."""
    register_read(Path(path))
    _read_paths.add(str(path))
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise InputError(f"{path}: cannot be read ({cause}). Check the path.") from None


def strip_directories(text: str) -> str:
    """Return `text` with only the name of each file that this process has read."""
    for path in sorted(
        (path for path in _read_paths.copy() if path in text), key=len, reverse=True
    ):
        text = text.replace(path, Path(path).name)
    return text


def declare_output(path: PathLike, *, is_updated: bool = False) -> None:
    """Raise InputError now, before the work, if `path` cannot be written later."""
    with _writing(path):
        target = _resolve_target(path)
        with suppress(FileNotFoundError):
            target.rename(target)  # changes nothing, but fails for a file that Windows has locked
        tempfile.TemporaryFile(dir=next(filter(Path.exists, target.parents))).close()
    register_output(Path(path), is_updated=is_updated)


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` only if the block succeeds."""
    with together() as pending, _writing(path):
        target = _resolve_target(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        temporary_path = _make_temporary_path(target)
        try:
            yield temporary_path
            if target.exists():
                temporary_path.chmod(target.stat().st_mode)
            pending.append((target, temporary_path))
        except BaseException:
            temporary_path.unlink(missing_ok=True)
            raise


@contextmanager
def together() -> Iterator[list[tuple[Path, Path | None]]]:
    """Defer every `atomic` and `remove` in the block, and then apply all of them or none."""
    if (outer := _pending.get()) is not None:
        yield outer
        return
    pending: list[tuple[Path, Path | None]] = []
    token = _pending.set(pending)
    try:
        yield pending
        _replace_all([(target, source) for target, source in pending if source])
        for target in (target for target, source in pending if not source):
            with suppress(OSError):  # a stale file is harmless
                target.unlink()
    finally:
        _pending.reset(token)
        for source in (source for _, source in pending if source):
            source.unlink(missing_ok=True)


def _replace_all(replacements: list[tuple[Path, Path]]) -> None:
    """Rename each (target, source). If one fails, restore the targets that were replaced."""
    with ExitStack() as cleanup, ExitStack() as rollback:
        for count, (target, source) in enumerate(replacements, 1):
            with _writing(target):
                restore: Callable[[], object] = target.unlink
                if target.exists() and count < len(replacements):  # the last is never restored
                    backup_path = _make_temporary_path(target)
                    cleanup.callback(backup_path.unlink, missing_ok=True)
                    shutil.copy2(target, backup_path)
                    restore = partial(backup_path.replace, target)
                source.replace(target)
            if count < len(replacements):
                rollback.callback(restore)
        rollback.pop_all()


def _resolve_target(path: PathLike) -> Path:
    check_not_input(Path(path))
    target = Path(path).resolve()  # write through a link, not over it
    if target.exists() and not target.is_file():
        raise InputError(f"{path}: is not a regular file. Give the name of a file to write.")
    return target


def _make_temporary_path(target: Path) -> Path:
    return target.with_name(f".unfinished-{secrets.token_hex(6)}{target.suffix}")


@contextmanager
def at_once() -> Iterator[None]:
    """For a file that must not wait for an outer `together`."""
    token = _pending.set(None)
    try:
        yield
    finally:
        _pending.reset(token)


def write_bytes(path: PathLike, data: bytes) -> None:
    with atomic(path) as temporary_path:
        temporary_path.write_bytes(data)


def write_new(path: PathLike, text: str) -> None:
    """For a file that its owner goes on to edit, and that must therefore never be replaced."""
    if os.path.lexists(path):
        raise InputError(f"{path}: already exists. Name a new file, or delete this one.")
    with atomic(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8")


def remove(path: Path) -> None:
    """Delete a file that is out of date, once those written before it are in place."""
    check_not_input(path)
    with together() as pending:
        pending.append((path, None))


@contextmanager
def _writing(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{path}: cannot be written ({error.strerror}). Choose another path."
        ) from None


def cache_folder(name: str) -> Path:
    """A folder of the per-user cache, which THERMOJAX_CACHE moves. It may not exist yet."""
    root = os.environ.get("THERMOJAX_CACHE") or platformdirs.user_cache_path("thermojax")
    return Path(root) / name
