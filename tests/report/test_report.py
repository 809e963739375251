"""Figures, pages, tables as CSV, and the line of progress."""

import io
import time
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from forecast_rig import TARGET, asked, rig_run
from helpers import LENGTH, bar, pulse

import thermojax as tj
from thermojax.cli import commands, forecast, loading
from thermojax.report import cutaway
from thermojax.runtime import progress
from thermojax.runtime.csv_files import write_csv

FILM = "convection.air.coefficient"
HOSTILE = "T<script>alert(1)</script> $\\x^^$ & {{7*7}}_C"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.text += text


def page_at(path, figures):
    page = Page(path.read_text(encoding="utf-8"))
    assert [source[:27] for source in page.sources] == ["data:image/png;base64,iVBOR"] * figures
    assert not page.tags & {"script", "link", "iframe"}
    assert all(word in page.text for word in ("Caveats", "jax ", "thermojax 0."))
    return page


def test_a_users_text_stays_text_in_pages_figures_and_notebooks(tmp_path):
    model = bar(sensors={HOSTILE: {"mean": "x0"}})
    result = model.simulate(pulse())
    fit = tj.calibrate(model, {HOSTILE: pulse().assign(**{HOSTILE: result[HOSTILE]})}, {FILM: {}})
    tj.write_report([result, fit], tmp_path / "page.html", HOSTILE)
    assert page_at(tmp_path / "page.html", 5).text.count(HOSTILE) >= 5
    for shown in result, fit:
        cell = Page(shown._repr_html_())
        assert HOSTILE in cell.text
        assert "script" not in cell.tags


def test_page_from_python_names_no_directory(tmp_path):
    (directory := tmp_path / "customer name").mkdir()
    log = pulse().assign(hot_C=[25.0] * 10 + [9999] + [25.0] * 10)
    log.to_csv(directory / "rig.csv", index=False)
    result = bar().simulate(directory / "rig.csv")
    assert str(directory) in str(result)
    result.report(tmp_path / "page.html")
    text = page_at(tmp_path / "page.html", 3).text
    assert "rig.csv" in text
    assert "customer name" not in text


def test_a_history_draws_the_temperatures_and_their_residuals():
    log = pulse().assign(hot_C=25.0)
    result = bar().simulate(log)
    top, below, _ = result.plot().axes
    np.testing.assert_array_equal(
        top.lines[0].get_xydata(), result.temperatures[["time_s", "hot_C"]]
    )
    np.testing.assert_allclose(below.lines[0].get_ydata(), result["hot_C"] - 25)
    with pytest.raises(tj.InputError, match="Did you mean 'heat'"):
        result.plot("heet")
    with pytest.raises(tj.InputError, match="no result"):
        tj.plot(log)


def test_a_long_history_keeps_its_spike():
    from thermojax.report.drawing import Figure, line

    values, axes = np.zeros(1_000_003), Figure().subplots()
    values[[123_457, 999_999]], values[5000:9000] = (9, -4), np.nan
    line(axes, np.arange(len(values)), values)
    x, y = axes.lines[0].get_data()
    assert len(x) < 5000
    assert (x[np.nanargmax(y)], x[np.nanargmin(y)], x[-1]) == (123_457, 999_999, 1_000_002)


@pytest.mark.parametrize("kind", ["tetra", "hexahedron", "wedge", "tetra10", "hexahedron20"])
def test_the_cut_covers_the_section_once_and_holds_its_temperatures(kind):
    mesh = bar(kind, across=2).mesh
    corners, shade = cutaway._opened(mesh, np.column_stack([1e3 * mesh.points, mesh.points[:, 0]]))
    cut = corners[shade.ravel() == 1]
    places = cut[..., :3] @ cutaway._VIEW
    area = (
        np.linalg.norm(np.cross(*(places[:, 1:] - places[:, :1]).swapaxes(0, 1)), axis=1).sum() / 2
    )
    assert area == pytest.approx(1e3 * LENGTH * 10, rel=1e-3)
    np.testing.assert_allclose(1e3 * cut[..., 3], places[..., 0], atol=1e-9)


@pytest.mark.parametrize(
    "conditions",
    [
        {"flux": np.linspace(0, 1e4, 9), FILM: np.linspace(0, 900, 8)},
        {"flux": np.linspace(0, 1e4, 9), FILM: np.linspace(9, 900, 8), "heat.end.factor": [1, 2]},
        {"flux": [1e3, 2e3], FILM: [100, 200]},
        {"flux": 1e3},
        pd.DataFrame(np.random.default_rng(0).uniform(10, 900, (30, 2)), columns=["flux", FILM]),
    ],
)
def test_any_shape_of_sweep_is_drawn(conditions, tmp_path):
    tj.write_report(table := tj.sweep(bar(), conditions), tmp_path / "page.html")
    assert f"{len(table)} simulated steady states" in page_at(tmp_path / "page.html", 2).text


def test_a_plane_steady_result_is_drawn(tmp_path):
    bar("quad").steady({"flux": 1e3}).report(tmp_path / "page.html")
    assert "23.25" in page_at(tmp_path / "page.html", 2).text  # 20 + 1000 / 500 + 1000 L / k


@pytest.mark.slow
def test_each_command_writes_its_page(reference, duty, tmp_path, monkeypatch):
    for module in loading, forecast:
        monkeypatch.setattr(module, "set_up_jax", lambda device: None)  # not in this process
    monkeypatch.chdir(tmp_path)
    reference.fitting({"convection.housing.coefficient": {}}).save("case.toml")
    duty.assign(housing_C=reference.simulate(duty)["housing_C"]).to_csv("log.csv", index=False)
    for seed in range(3):
        rig_run(seed, minutes=180).to_csv(f"{seed}.csv", index=False)
    asked(rig_run(5), 1200).to_csv("plan.csv", index=False)
    inputs = "speed_rpm,radial_load_N,ambient_C"
    lines = {
        f"simulate case.toml {tmp_path}/log.csv -o T.csv": (3, "Estimated solver error"),
        "calibrate case.toml log.csv -o fitted.toml": (2, "95% from"),
        f"forecast train 0.csv 1.csv --target {TARGET} --model ridge -o f": (1, "persistence"),
        "forecast predict f plan.csv -o T.csv": (2, "90% interval"),
        "forecast evaluate 2.csv -m f": (1, "free-running"),
        f"monitor fit 0.csv 1.csv --target {TARGET} --inputs {inputs} -o m": (1, "false-alarm"),
        "monitor check m 2.csv -o T.csv": (2, "541 rows"),
    }
    for line, (figures, phrase) in lines.items():
        done = CliRunner().invoke(commands.thermojax, [*line.split(), "--report", "page.html"])
        assert done.exit_code == 0, done.output
        text = page_at(tmp_path / "page.html", figures).text
        assert phrase in text
        assert "SHA-256" in text
        assert str(tmp_path) not in text
    refused = CliRunner().invoke(commands.thermojax, "simulate case.toml -o T.csv --report log.csv")
    assert "must end in .html" in refused.output


def test_a_table_comes_back_from_csv_with_no_formula(tmp_path):
    table = pd.DataFrame(
        {
            "time_s": [1.7e9 + 0.001, 1e-7, np.nan],
            "=T_C": [1 / 3, -5, 2],
            "remark": ["=1+1", 'a, "b"\nc', None],
            "mixed": ["-2.5", "-x", 7],
            "flag": [True, False, True],
        }
    )
    write_csv(table, tmp_path / "a.csv")
    back = pd.read_csv(tmp_path / "a.csv")
    pd.testing.assert_frame_equal(back[["time_s", "flag"]], table[["time_s", "flag"]])
    assert back["'=T_C"].tolist() == [0.333333, -5, 2]
    assert back.remark[:2].tolist() == ["'=1+1", 'a, "b"\nc']
    assert back.mixed.tolist() == ["-2.5", "'-x", "7"]


def test_a_slow_job_shows_its_innermost_step_and_leaves_no_trace(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    def shows(text):
        deadline = time.monotonic() + 30
        while text not in terminal.getvalue() and time.monotonic() < deadline:
            time.sleep(0.01)
        return text in terminal.getvalue()

    monkeypatch.setattr("sys.stderr", terminal := Terminal())
    with progress.progress("Quick"):
        pass
    assert not terminal.getvalue()
    monkeypatch.setattr(progress, "_DELAY_S", 0)
    with progress.progress("Compiling"):
        assert shows("Compiling [00:0")  # though nothing reports
        with progress.progress("Marching", 10, " steps") as report:
            report(4)
            assert shows("40%")
    assert not terminal.getvalue().split("\r")[-2].strip()
