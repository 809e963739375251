"""The calls that draw any result, and write its page."""

from collections.abc import Sequence
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

from thermojax.report import page
from thermojax.runtime.errors import InputError, suggest
from thermojax.runtime.files import PathLike, write_bytes
from thermojax.runtime.progress import progress

if TYPE_CHECKING:
    from thermojax.report.drawing import Figure

# The kinds of DataFrame that say so in their `attrs`.
_TABLES = "sweep", "speeds", "forecast", "scores"


@progress("Drawing")
def plot(result: Any, name: str | None = None, path: PathLike | None = None) -> "Figure":
    """A matplotlib figure of a result. It needs no display, and shows in a notebook.

    Parameters
    ----------
    result : Anything with a `plot` method, or the table from `sweep`, `permissible_speed`,
        `Forecaster.predict` or `Forecaster.evaluate`.
    name : Which of its figures; the default is the first. For a sweep, the column to draw.
    path : Also save it there, as .png, .svg or .pdf.
    """
    figures = _module(result).figures(result)
    if not figures:
        raise InputError("this result has nothing to draw.")
    if name is not None and name not in figures:
        raise InputError(f"this result has no figure {name!r}. {suggest(str(name), figures)}")
    figure = figures[name or next(iter(figures))](result)
    figure.keep_text_literal()
    if path is not None:
        figure.save(path)
    return figure


def write_report(
    results: Any, path: PathLike, title: str | None = None, *, files: Sequence[PathLike] = ()
) -> None:
    """One self-contained HTML page, with the tables, figures, caveats and versions.

    Parameters
    ----------
    results : One of those that `plot` takes, or a list of them.
    files : Inputs to list, each with its size and checksum.
    """
    write_page(results if isinstance(results, list | tuple) else [results], path, title, files)


@progress("Writing the report")
def write_page(
    results: Sequence[Any],
    path: PathLike,
    title: str | None,
    files: Sequence[PathLike],
    first_png: bytes = b"",
) -> None:
    """`first_png` is the first result's first figure, if that has been rendered already."""
    parts = []
    for result in results:
        module, images = _module(result), {}
        for name in list(module.figures(result))[: getattr(module, "MOST_FIGURES", None)]:
            images[name], first_png = first_png or plot(result, name).render_png(), b""
        parts.append((module.section(result, whole=True), images))
    if not parts:
        raise InputError("there is no result to report. Give at least one.")
    text = page.whole(title or parts[0][0].title, parts, files)
    write_bytes(path, text.encode(errors="replace"))


def notebook_html(result: Any) -> str:
    return page.fragment(_module(result).section(result, whole=False))


def _module(result: Any) -> ModuleType:
    kind = getattr(result, "attrs", {}).get("kind")
    if kind not in _TABLES and not (kind := getattr(type(result), "KIND", None)):
        raise InputError(
            f"a {type(result).__name__} is no result that thermojax can show. Give the result or "
            "table as the call returned it."
        )
    return import_module(f"thermojax.report.{kind}")
