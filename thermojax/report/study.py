"""The figures and section of the engine paper's study."""

from scipy.cluster.hierarchy import dendrogram

from thermojax.monitor.study import Study
from thermojax.report.drawing import Figure, Figures, logarithmic
from thermojax.report.section import Section

CAVEATS = ("The errors are for steady operating points inside the range of the table.",)


def figures(study: Study) -> Figures:
    return {"errors": errors_figure, "inputs": inputs_figure}


def section(study: Study, whole: bool) -> Section:
    summary = [f"{study.best} has the least cross-validated error.", study.equation]
    tables = {
        "Nested 5×5 cross-validation": study.procedures,
        "On the test points": study.test,
        f"{study.best} by bearing": study.bearings,
        "Chosen settings": study.settings.to_frame(),
    }
    return Section("Regression study", summary, tables, (), CAVEATS)


def errors_figure(study: Study) -> Figure:
    """Figures 8 and 9: each procedure's errors, and the best one's on the test points."""
    figure = Figure(13, 4.2)
    boxes, agreement, residuals = figure.subplots(1, 3)
    by_procedure = study.repeats["rmse_K"].groupby("procedure", sort=False)
    names, errors = zip(*by_procedure, strict=True)
    boxes.boxplot(errors, tick_labels=names)
    boxes.set(ylabel="Cross-validated RMSE [K]")
    logarithmic(boxes)
    for bearing, rows in study.predictions.groupby("bearing"):
        measured, predicted = rows["measured_C"], rows[study.best]
        agreement.plot(measured, predicted, ".", ms=4, label=bearing)
        residuals.plot(measured, predicted - measured, ".", ms=4)
    agreement.axline([study.predictions["measured_C"].mean()] * 2, slope=1, color="k", lw=0.5)
    agreement.set(xlabel="Test reading [°C]", ylabel=f"{study.best} [°C]")
    agreement.legend()
    residuals.set(xlabel="Test reading [°C]", ylabel=f"{study.best} − reading [K]")
    return figure


def inputs_figure(study: Study) -> Figure:
    """Figures 5 and 6: the correlations of the inputs, and their dendrograms."""
    figure, associations = Figure(12, 9), study.associations
    matrices, trees = figure.subplots(2, 2)
    names = list(associations.pearson)
    for axes, measure in zip(matrices, ("pearson", "spearman"), strict=True):
        image = axes.imshow(getattr(associations, measure), cmap="RdBu_r", vmin=-1, vmax=1)
        axes.set_xticks(range(len(names)), names, rotation=45, ha="right")
        axes.set_yticks(range(len(names)), names)
        axes.set_title(measure.title())
    figure.colorbar(image, ax=matrices)
    distances = {"pearson": "1 − Pearson's r²", "hoeffding": "1 − Hoeffding's D"}
    for axes, (measure, distance) in zip(trees, distances.items(), strict=True):
        if len(names) > 1:
            tree = associations.tree(measure)
            dendrogram(tree, ax=axes, labels=names, orientation="left", color_threshold=0)
        axes.set_xlabel(distance)
    return figure
