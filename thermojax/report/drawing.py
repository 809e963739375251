"""What all figures share."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib.figure
import numpy as np
from matplotlib.axes import Axes
from matplotlib.text import Text
from matplotlib.ticker import LogLocator

from thermojax.runtime.errors import InputError
from thermojax.runtime.files import PathLike, atomic

CELSIUS = "Temperature [°C]"
_BUCKETS = 2000  # more than a figure has pixels across
_SCREEN_DPI, FILE_DPI = 110, 130


class Figure(matplotlib.figure.Figure):
    """Needs no pyplot, and shows in a notebook."""

    def __init__(self, width: float = 9, height: float = 4.5) -> None:
        super().__init__((width, height), layout="constrained")

    def render_png(self, dpi: int = _SCREEN_DPI) -> bytes:
        self.savefig(picture := io.BytesIO(), format="png", dpi=dpi)
        return picture.getvalue()

    _repr_png_ = render_png

    def keep_text_literal(self) -> None:
        """A user's name with dollar signs in it is no formula."""
        for text in self.findobj(Text):
            text.set_parse_math(False)

    def save(self, path: PathLike) -> None:
        if Path(path).suffix.lower() not in (".png", ".svg", ".pdf"):
            raise InputError(f"{path}: is not named as a figure. End it in .png, .svg or .pdf.")
        with atomic(path) as scratch:
            self.savefig(scratch, dpi=FILE_DPI)


Figures = dict[str, Callable[[Any], Figure]]  # by name, each a function of the result


def panels(heights: list[float], width: float = 9) -> tuple[Figure, list[Axes]]:
    """One above the other, on one time axis."""
    figure = Figure(width, sum(heights) + 0.8)
    axes = figure.subplots(len(heights), sharex=True, height_ratios=heights, squeeze=False)
    return figure, list(axes[:, 0])


def clock(seconds: Any) -> tuple[np.ndarray, str]:
    """Times in a unit that suits their span, and its label. A far origin is taken off."""
    time = np.asarray(seconds, float)
    span = np.ptp(time) if time.size else 0
    unit, size = ("s", 1) if span < 300 else ("min", 60) if span < 10_900 else ("h", 3600)
    if time.size and abs(time[0]) > 100 * span > 0:
        return (time - time[0]) / size, f"Time since the first row [{unit}]"
    return time / size, f"Time [{unit}]"


def line(axes: Axes, x: Any, y: Any, *style: str, **options: Any) -> Any:
    """A long series keeps its extremes, so that no spike is lost. Returns the colour."""
    x, y = np.asarray(x), np.asarray(y, float)
    rows = _extremes(y)
    options.setdefault("linewidth", 1)
    return axes.plot(x[rows], y[rows], *style, **options)[0].get_color()


def dots(axes: Axes, x: Any, y: Any, **options: Any) -> Any:
    read = np.isfinite(y := np.asarray(y, float))
    return line(axes, np.asarray(x)[read], y[read], ".", **{"markersize": 2.5} | options)


def band(axes: Axes, x: Any, lower: Any, upper: Any, **options: Any) -> None:
    x, lower, upper = np.asarray(x), np.asarray(lower, float), np.asarray(upper, float)
    rows = np.union1d(_extremes(lower), _extremes(upper))
    axes.fill_between(x[rows], lower[rows], upper[rows], alpha=0.22, linewidth=0, **options)


def logarithmic(axes: Axes) -> None:
    """A y axis by ratios, with plain numbers on it."""
    axes.set_yscale("log")
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter("")


def legend(axes: Axes) -> None:
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")


def _extremes(y: np.ndarray) -> np.ndarray:
    if len(y) <= 2 * _BUCKETS:
        return np.arange(len(y))
    size = -(-len(y) // _BUCKETS)
    buckets = np.pad(y, (0, -len(y) % size), "edge").reshape(-1, size)
    low = np.nan_to_num(buckets, nan=np.inf).argmin(1)
    high = np.nan_to_num(buckets, nan=-np.inf).argmax(1)
    rows = size * np.arange(len(buckets)) + np.array([low, high])
    return np.unique(np.r_[0, rows.ravel(), len(y)].clip(max=len(y) - 1))
