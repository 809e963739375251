"""What a study gives back: Tables 4 to 6, Equation 6, and the fitted models."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from thermojax.core.report_mixin import ReportMixin
from thermojax.logs.read import Log, numbers, read_table
from thermojax.monitor.study.associations import Associations
from thermojax.runtime.csv_files import write_csv
from thermojax.runtime.files import PathLike, atomic

TABLES = "procedures", "settings", "bearings", "test", "pearson", "spearman", "hoeffding"


def design_matrix(inputs: np.ndarray, positions: int) -> np.ndarray:
    """Every recording for the first bearing, then for the second, with the bearing one-hot."""
    one_hot = np.eye(positions).repeat(len(inputs), axis=0)
    return np.hstack([one_hot, np.tile(inputs, (positions, 1))])


@dataclass(frozen=True, eq=False)
class Study(ReportMixin):
    """Procedures have the paper's names: LM_all, LM_bearing, LM_lasso, XGBoost and SVR.

    Attributes
    ----------
    errors : Each prediction of the nested cross-validation, minus its measurement.
    estimators : Each procedure, fitted on all the training points.
    predictions : Each one's values for the test points, beside `measured_C`.
    associations : Of the inputs at the training points.
    """

    KIND = "study"

    targets: tuple[str, ...]
    inputs: tuple[str, ...]
    errors: pd.DataFrame
    estimators: dict[str, Any]
    predictions: pd.DataFrame
    associations: Associations

    @property
    def repeats(self) -> pd.DataFrame:
        """The cross-validated RMSE and MAE [K] of each procedure and repeat: Figure 8."""
        return _scores(self.errors, ["procedure", "repeat"])

    @property
    def procedures(self) -> pd.DataFrame:
        """Table 4."""
        by_procedure = self.repeats.groupby("procedure", sort=False)
        table = by_procedure.agg(["mean", "median", "std", "min", "max"])
        return table.set_axis([f"{score[:-2]}_{what}_K" for score, what in table.columns], axis=1)

    @property
    def best(self) -> str:
        """The procedure with the least cross-validated error. The test points have no say."""
        return self.procedures["rmse_mean_K"].idxmin()

    @property
    def settings(self) -> pd.Series:
        """Table 5, for every tuned procedure."""
        found = {
            (name, key): value
            for name, estimator in self.estimators.items()
            for key, value in getattr(estimator, "best_params_", {}).items()
        }
        index = pd.MultiIndex.from_tuples(found, names=["procedure", "setting"])
        return pd.Series(list(found.values()), index, object, "value")

    @property
    def bearings(self) -> pd.DataFrame:
        """Table 6: the best procedure's errors by bearing."""
        test, errors = self._test_errors, self.errors
        parts = {}
        for label, rows in ("test_", test), ("cv_", errors):
            rows = rows[rows["procedure"] == self.best]
            rows = pd.concat([rows, rows.assign(bearing="overall")])
            scores = _scores(rows, ["bearing", "repeat"]).groupby("bearing").mean()
            parts[label] = scores.reindex([*self.targets, "overall"]).add_prefix(label)
        return pd.concat(parts.values(), axis=1)

    @property
    def test(self) -> pd.DataFrame:
        """Every procedure's errors on the test points, and its correlation with the best."""
        scores = _scores(self._test_errors, ["procedure"])
        agreement = self.predictions[list(self.estimators)].corr()[self.best]
        return scores.assign(correlation_with_best=agreement)

    @property
    def equation(self) -> str:
        """Equation 6: the lasso's terms, in the units of the table. A bearing's name is 0 or 1."""
        if "LM_lasso" not in self.estimators:
            return ""
        lasso = self.estimators["LM_lasso"].best_estimator_
        terms = zip(lasso.coef_, self.targets + self.inputs, strict=True)
        written = [f"{'-' if c < 0 else '+'} {abs(c):.5g}*{name}" for c, name in terms if c]
        return " ".join([f"T = {lasso.intercept_:.6g}", *written])

    def predict(self, table: Log, procedure: str | None = None) -> pd.DataFrame:
        """Each bearing's steady temperature [°C], by default from the best procedure."""
        table = read_table(table)
        inputs = np.column_stack([numbers(table, name) for name in self.inputs])
        estimator = self.estimators[procedure or self.best]
        values = estimator.predict(design_matrix(inputs, len(self.targets)))
        return pd.DataFrame(values.reshape(len(self.targets), -1).T, columns=self.targets)

    def save(self, folder: PathLike) -> None:
        """Write each of `TABLES` as CSV, and the equation as text."""
        for name in TABLES:
            table = getattr(self.associations if hasattr(self.associations, name) else self, name)
            write_csv(table.reset_index(), Path(folder) / f"{name}.csv")
        with atomic(Path(folder) / "equation.txt") as scratch:
            scratch.write_text(self.equation + "\n", encoding="utf-8")

    @property
    def _test_errors(self) -> pd.DataFrame:
        rows = self.predictions.melt(["row", "bearing", "measured_C"], var_name="procedure")
        return rows.assign(error_K=rows["value"] - rows["measured_C"], repeat=0, fold=0)

    def __repr__(self) -> str:
        def shown(table: pd.DataFrame) -> str:
            return table.rename_axis(None).to_string(float_format="{:.3f}".format, na_rep="")

        settings = [
            f"{name}: " + ", ".join(f"{key} {_short(value)}" for (_, key), value in part.items())
            for name, part in self.settings.groupby(level=0, sort=False)
        ]
        count = self.errors["repeat"].nunique()
        return "\n".join(
            [
                f"Nested 5×5 cross-validation, {count} repeat{'s' * (count > 1)}:",
                shown(self.procedures),
                "\nOn the test points:",
                shown(self.test),
                f"\n{self.best} is chosen. Its errors by bearing:",
                shown(self.bearings),
                "",
                *settings,
                self.equation,
            ]
        ).rstrip()


def _scores(errors: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Means over the folds, with the root taken last."""
    losses = errors.assign(rmse_K=errors["error_K"] ** 2, mae_K=errors["error_K"].abs())
    by_fold = losses.groupby([*by, "fold"], sort=False)[["rmse_K", "mae_K"]].mean()
    means = by_fold.groupby(by, sort=False).mean()
    return means.assign(rmse_K=np.sqrt(means["rmse_K"]))


def _short(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)
