"""The `plot` and `report` methods of a result. They import `thermojax.report` on first use."""

from typing import TYPE_CHECKING, ClassVar

from thermojax.runtime.files import PathLike

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class ReportMixin:
    KIND: ClassVar[str]  # the module of `thermojax.report` that renders this result

    def plot(self, name: str | None = None, path: PathLike | None = None) -> "Figure":
        """One of its figures, by default the first. See `thermojax.plot`."""
        from thermojax.report.show import plot

        return plot(self, name, path)

    def report(self, path: PathLike, title: str | None = None) -> None:
        """Write one self-contained HTML page. See `thermojax.write_report`."""
        from thermojax.report.show import write_report

        write_report(self, path, title)

    def _repr_html_(self) -> str:
        from thermojax.report.show import notebook_html

        return notebook_html(self)
