"""The forecaster as users call it."""

import json
import zipfile
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from forecast_rig import TARGET, asked, largest_error, rig_run
from helpers import bar

from thermojax.cli import commands
from thermojax.cli import forecast as cli
from thermojax.forecast import recurrent
from thermojax.forecast.dataset import Dataset
from thermojax.forecast.forecaster import Forecaster, evaluate
from thermojax.forecast.learner import MODELS, learner_named
from thermojax.forecast.record import Steps
from thermojax.forecast.scaling import Scaling
from thermojax.runtime.errors import InputError

FRICTIONS = 0.8, 1.2, 1.0, 0.9, 1.1


@pytest.fixture(scope="module")
def logs():
    return [rig_run(seed, friction=friction) for seed, friction in enumerate(FRICTIONS)]


@pytest.fixture(scope="module")
def forecaster(logs):
    return Forecaster.train(logs, TARGET, epochs=4)


@pytest.fixture(scope="module")
def ridge(logs):
    return Forecaster.train(logs, TARGET, model="ridge")


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setattr(cli, "set_up_jax", lambda device: None)  # not in this process
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(commands.thermojax, ["forecast", *line.split()])


@pytest.mark.parametrize("interval", [1, 20, 120])
def test_it_adapts_to_a_new_bearing_at_any_row_spacing(forecaster, interval):
    log = rig_run(20, friction=1.4, interval=interval)
    question = asked(log, 1680)
    forecast = forecaster.predict(question)
    ahead = question[TARGET].isna()
    assert np.ptp(log[TARGET][: len(question)][ahead]) > 5
    assert largest_error(forecast, log) < 1
    assert forecast[TARGET][~ahead].equals(question[TARGET][~ahead])
    assert (forecast.lower_C < forecast.upper_C).equals(ahead)
    assert question[TARGET].isna().any()  # the caller's table is as it was


def test_a_warm_window_and_a_sparse_plan_give_the_same_forecast(forecaster):
    log = rig_run(21, friction=1.2)
    question = asked(log, 4000, 400)
    whole = forecaster.predict(question)[TARGET]
    window = forecaster.predict(
        question[question.time_s > 3000].assign(time_s=lambda t: t.time_s + 2e9)
    )
    assert window.index[0] == 151
    assert window[TARGET].iloc[-1] == pytest.approx(whole.iloc[-1], abs=0.4)
    sparse = question[question[TARGET].notna() | (question.time_s == 4400)]
    assert forecaster.predict(sparse)[TARGET].iloc[-1] == pytest.approx(whole.iloc[-1], abs=1e-3)


def test_a_cold_start_needs_only_the_duty(forecaster):
    log = rig_run(22)
    forecast = forecaster.predict(log.drop(columns=TARGET))
    assert forecast[TARGET][0] == pytest.approx(log.ambient_C[0])
    assert np.abs(forecast[TARGET] - log[TARGET]).mean() < 0.1 * np.ptp(log[TARGET])
    assert log[TARGET][10:].between(forecast.lower_C[10:], forecast.upper_C[10:]).all()
    assert "starts cold" in forecast.attrs["notes"][0]


def test_it_cools_at_standstill_and_says_what_it_was_not_trained_on(forecaster):
    log = rig_run(23, speeds=lambda time: np.where(time <= 1800, 4000.0, 0))
    forecast = forecaster.predict(asked(log, 1800, 3600))
    assert forecast[TARGET].iloc[-1] == pytest.approx(log.ambient_C[0], abs=3)
    assert forecast.out_of_range.equals(log.time_s > 1800)
    assert "speed_rpm reaches 0, and was trained from 2" in forecast.attrs["notes"][0]
    usual = forecaster.predict(asked(rig_run(2), 1800))
    assert not usual.out_of_range.any()
    assert not usual.attrs["notes"]


def test_a_history_in_kelvin_is_out_of_range(forecaster):
    log = asked(rig_run(2), 1800)
    forecast = forecaster.predict(log.assign(**{TARGET: log[TARGET] + 273.15}))
    assert forecast.out_of_range.equals(log.time_s > 1800)
    assert "Check its unit" in forecast.attrs["notes"][0]


@pytest.mark.parametrize(("name", "scale", "offset"), [("T_F", 1.8, 32), ("T_K", 1, 273.15)])
def test_target_in_another_unit_is_forecast_in_celsius(logs, ridge, name, scale, offset):
    def convert_target(log):
        return log.assign(T_C=scale * log[TARGET] + offset).rename(columns={TARGET: name})

    question = asked(logs[0], 1800)
    expected = ridge.predict(question)
    retrained = Forecaster.train(list(map(convert_target, logs)), name, model="ridge")
    for forecaster in ridge, retrained:
        pd.testing.assert_frame_equal(forecaster.predict(convert_target(question)), expected)


def test_a_spike_and_a_hole_in_the_history_do_little_harm(forecaster):
    log = rig_run(24)
    spiked = asked(log, 3000)
    spiked.loc[141, TARGET] += 30
    assert np.abs(forecaster.predict(spiked)[TARGET] - log[TARGET])[151:].max() < 1.5
    holed = asked(log, 3000).drop(range(40, 100))
    forecast = forecaster.predict(holed)
    assert np.abs(forecast[TARGET] - log[TARGET]).max() < 1
    assert "after the hole" in forecast.attrs["notes"][0]


def test_intervals_hold_most_readings_of_unseen_runs(forecaster):
    unseen = [rig_run(30 + i, friction=f) for i, f in enumerate(np.linspace(0.8, 1.2, 6))]
    table = forecaster.evaluate(unseen, every_s=200).xs("10 min", level="horizon")
    ours = table.loc["filter"]
    assert 0.85 < np.average(ours.coverage, weights=ours.readings) < 0.995
    assert (ours.mae_K < table.loc["persistence"].mae_K / 5).all()
    assert not table.attrs["notes"]


def test_no_length_of_log_compiles_anything(forecaster):
    forecaster.predict(asked(rig_run(1), 600))
    with jax.enable_x64(True), jax.no_tracing():  # raises on anything that would compile
        for origin, ahead in (0, 20), (700, 3000), (5000, 100):
            forecaster.predict(asked(rig_run(1), origin, ahead))


def test_test_runs_teach_nothing_to_a_model_that_is_scored_on_them(logs, ridge):
    dataset = ridge.dataset
    wild = dataset.logs("test")[0].assign(
        speed_rpm=lambda t: 3 * t.speed_rpm, T_C=lambda t: 2 * t.T_C
    )
    other = Dataset.from_logs([], TARGET).add(wild, split="test")
    for split in "train", "validation":
        other = other.add(dataset.logs(split), split=split)
    question = asked(logs[0], 1000)
    again = Forecaster.train(other, model="ridge")
    assert again.predict(question)[TARGET].equals(ridge.predict(question)[TARGET])
    assert "run0" in evaluate({"ridge": ridge}, logs[0]).attrs["notes"][0]


@pytest.mark.parametrize(
    "model",
    [pytest.param(m, marks=[pytest.mark.slow] * (m in ("cnn_lstm", "lstm", "bp"))) for m in MODELS],
)
def test_every_model_learns_and_comes_back_from_its_file(model, logs, forecaster, tmp_path):
    epochs = 6 if model == "bp" else 3  # only the cheapest network has enough for a search
    trained = (
        forecaster
        if model == "filter"
        else Forecaster.train(logs, TARGET, model=model, epochs=epochs)
    )
    trained.save(tmp_path / "model")
    loaded, question = Forecaster.load(tmp_path / "model"), asked(rig_run(9), 600)
    pd.testing.assert_frame_equal(loaded.predict(question), trained.predict(question))
    assert str(loaded) == str(trained)
    scores = loaded.scores.mae_K.xs(("10 min", "rise"), level=("horizon", "phase"))
    assert model == "persistence" or scores[model] < scores["persistence"] / 2


@pytest.mark.slow
def test_the_cnn_lstm_is_the_papers_by_flaxs_own_layers():
    from flax import nnx

    random, learner = np.random.default_rng(0), learner_named("cnn_lstm")
    steps = Steps(np.ones(12), *random.random((2, 12, 2)), random.random(12))
    scaling = Scaling.of(["speed_rpm", "radial_load_N"], [steps])
    weights = learner.initial_weights(scaling, 0)
    network = learner.network(weights, scaling)
    x = jnp.float32(random.normal(size=(12, 6)))
    memory, stepped = network.empty(()), []
    for row in x:
        memory, answer = network(memory, row)
        stepped.append(answer)

    for i, (size, kernels) in enumerate([(7, 64), (3, 128)]):
        layer = nnx.Conv(x.shape[1], kernels, size, padding="CAUSAL", rngs=nnx.Rngs(0))
        layer.kernel[...] = weights[f"convolutions.{i}.kernel"].reshape(size, -1, kernels)
        x = nnx.silu(layer(x))
    cell = nnx.OptimizedLSTMCell(
        128, 128, recurrent_kernel_init=nnx.initializers.zeros, rngs=nnx.Rngs(0)
    )
    cell.dense_i.kernel[...], cell.dense_h.kernel[...] = np.split(weights["gates.kernel"], 2)
    cell.dense_h.bias[...] = np.repeat(np.float32([0, 1, 0, 0]), 128)
    carry, expected = (jnp.zeros(128), jnp.zeros(128)), []
    for row in x:
        carry, hidden = cell(carry, row)
        expected.append(hidden @ weights["output.kernel"][:, 0])
    np.testing.assert_allclose(stepped, expected, atol=1e-5)


@pytest.mark.slow
def test_an_interrupted_training_goes_on_to_the_same_model(logs, tmp_path, monkeypatch):
    def train():
        return Forecaster.train(logs[:2], TARGET, epochs=2, checkpoint=tmp_path / "progress")

    def counted(*arguments):
        calls.append(1)
        if len(calls) == 170:
            raise KeyboardInterrupt
        return update(*arguments)

    straight, calls, update = train(), [], recurrent.update
    monkeypatch.setattr(recurrent, "update", counted)
    with pytest.raises(KeyboardInterrupt):
        train()
    resumed = train()
    assert len(calls) == 170 + 150  # three fits of 100 batches, of which 150 were kept
    jax.tree.map(
        np.testing.assert_array_equal, resumed.predictor.weights, straight.predictor.weights
    )
    assert not list(tmp_path.iterdir())


def test_training_stops_early_and_keeps_the_best_epoch(logs, monkeypatch):
    errors, seen = iter([5, 1, *range(2, 99)]), []

    def scripted(learner, weights, lesson):
        seen.append(weights)
        return next(errors)

    monkeypatch.setattr(recurrent, "validation_error", scripted)
    monkeypatch.setattr(type(learner_named("filter")), "refits", False)
    trained = Forecaster.train(logs[:2], TARGET, epochs=8)
    assert (trained.hyperparameters["best_epoch"], trained.hyperparameters["epochs"]) == (2, 6)
    jax.tree.map(np.testing.assert_array_equal, trained.predictor.weights, seen[1])


@pytest.mark.slow
def test_an_update_retrains_only_past_the_threshold_and_adopts_only_what_is_better(logs):
    old = Forecaster.train(logs[:2], TARGET, model="ridge")
    changed = [rig_run(40 + i, friction=2) for i in range(6)]
    calm = old.update(changed, threshold_K=100)
    assert calm.forecaster is old
    assert calm.held_out_K is None
    assert "needs two new runs" in str(old.update(changed[0], threshold_K=0))

    done = old.update(changed, threshold_K=0.1)
    assert done.adopted
    assert done.previous is old
    assert done.held_out == ("run44", "run45")
    assert not set(done.held_out) & set(done.forecaster.runs.values())
    assert len(done.dataset.runs) == 8

    nonsense = [log.assign(T_C=log[TARGET].to_numpy()[::-1]) for log in changed[:2]]
    refused = old.update([*nonsense, rig_run(50, friction=FRICTIONS[0])], threshold_K=0.1)
    assert refused.held_out_K[1] > refused.held_out_K[0]
    assert refused.forecaster is old


@pytest.mark.slow
def test_a_case_teaches_conditions_that_no_measurement_has():
    def log(model, flux):
        duty = pd.DataFrame({"time_s": np.arange(0, 1201, 10.0), "flux": flux})
        return duty.assign(hot_C=model.simulate(duty)["hot_C"])

    rig = bar()
    case = bar(calibration={"convection.air.coefficient": {"start": 200, "bounds": [50, 2000]}})
    dataset = Dataset.from_logs([log(rig, 1e4), log(rig, 1.1e4)], "hot_C", ["flux"])
    hybrid = dataset.with_simulations(case, 40, ranges={"flux": (0, 4e4)}, correct=False)
    assert hybrid.table().groupby("origin").size().to_dict() == {"measured": 2, "simulated": 40}
    assert [run.twin is not None for run in hybrid.runs[:2]] == [
        run.split == "train" for run in hybrid.runs[:2]
    ]
    for run in hybrid.logs(origin="simulated")[:4]:
        expected = rig.simulate(run.drop(columns="hot_C"))["hot_C"]
        np.testing.assert_allclose(run.hot_C, expected, atol=0.5)

    hard = log(rig, 3e4)
    measured, taught = (
        Forecaster.train(hybrid, simulated_weight=weight).predict(hard[["time_s", "flux"]])
        for weight in (0, None)
    )
    assert measured.out_of_range.all()
    assert not taught.out_of_range.any()
    errors = [np.abs(forecast.hot_C - hard.hot_C).mean() for forecast in (taught, measured)]
    assert errors[0] < min(errors[1] / 10, 1)

    again = hybrid.with_simulations(case, 10, correct=False, seed=1).table()
    assert (again.split == "superseded").sum() == 40
    assert len(again) == 52


@pytest.mark.slow
def test_paderborn_is_forecast_better_than_by_the_last_reading(shared):
    from paderborn_data import CLEAN, load_run

    runs = {name: load_run(shared / "paderborn", name, scored=True) for name in CLEAN}
    unseen = [runs.pop("B02"), runs.pop("B12")]
    errors = Forecaster.train(list(runs.values()), "housing_T1_C").backtest(unseen, every_s=120)
    ahead = errors[(errors.horizon == "10 min") & (errors.history_s > 290)]
    mae = ahead.error_K.abs().groupby([ahead.model, ahead.origin_s < 3600]).mean()
    assert mae["filter", True] < 1.3
    assert mae["filter", False] < mae["persistence", False]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda log: log.drop(columns="radial_load_N"), "no column 'radial_load_N'"),
        (lambda log: log.assign(T_C=30.0), "nothing to forecast"),
        (lambda log: log.assign(speed_rpm=log.speed_rpm[:-3]), "'speed_rpm' is empty at data row"),
        (
            lambda log: log.assign(speed_rpm=log.speed_rpm[:31]),
            "'speed_rpm' is empty at data row 32",
        ),
        (lambda log: log.assign(axial_lod_N=5.0), "Did you mean 'axial_lod_N'"),
        (lambda log: log.assign(time_s=log.time_s * 1e6), "Check the unit of time"),
    ],
)
def test_a_plan_that_cannot_be_forecast_is_told_why(ridge, change, message):
    with pytest.raises(InputError, match=message):
        ridge.predict(change(asked(rig_run(0), 600, 160)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"logs": [rig_run(0)[:20]]}, "too little data"),
        ({"logs": []}, "no training run"),
        ({"logs": [rig_run(0).assign(T_C=30.0)]}, "never changes"),
        ({"logs": [rig_run(0).assign(T_C=np.nan)]}, "Leave this log out"),
        ({"target": "T_c2"}, "Did you mean 'T_C'"),
        ({"inputs": ["speed_rpm", TARGET]}, "given twice"),
        ({"model": "cnn-lstm"}, "Did you mean 'cnn_lstm'"),
        ({"simulated_weight": 7}, "from 0 to 1"),
        ({"step_s": 1e5}, "shorter step"),
        ({"case": bar()}, "no sensor 'T_C'"),
    ],
)
def test_training_that_cannot_work_is_told_why(logs, options, message):
    with pytest.raises(InputError, match=message):
        Forecaster.train(**{"logs": logs, "target": TARGET} | options)


@pytest.mark.parametrize("harm", ["cut", "no array", "wrong shape", "nan", "newer"])
def test_a_damaged_model_is_refused(forecaster, harm, tmp_path):
    forecaster.save(path := tmp_path / "model")
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    if harm == "no array":
        del members["predictor/weights/bend.npy"]
    elif harm == "wrong shape":
        members["predictor/weights/bend.npy"] = members["predictor/weights/hidden.npy"]
    elif harm == "nan":
        members["predictor/weights/bend.npy"] = (
            members["predictor/weights/bend.npy"][:-4] + b"\xff" * 4
        )
    elif harm == "newer":
        members["model.json"] = json.dumps(json.loads(members["model.json"]) | {"version": 99})
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    if harm == "cut":
        path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="Upgrade" if harm == "newer" else "damaged"):
        Forecaster.load(path)


@pytest.mark.slow
def test_the_commands_train_predict_evaluate_and_update(run, logs):
    for i, log in enumerate([*logs[:2], *(rig_run(40 + i, friction=2) for i in range(3))]):
        log.to_csv(f"{i}.csv", index=False)
    asked(logs[3], 1200).assign(remark="=1+1").to_csv("plan.csv", index=False)
    assert list(cli.train.params[5].type.choices) == list(MODELS)
    done = run("train 0.csv 1.csv --target T_C --model ridge -o old --save-dataset runs.parquet")
    assert "persistence" in done.output

    assert "90% interval" in run("predict old plan.csv -o out.csv").output
    written, expected = pd.read_csv("out.csv"), Forecaster.load("old").predict("plan.csv")
    np.testing.assert_allclose(
        written[[TARGET, "upper_C"]], expected[[TARGET, "upper_C"]], atol=1e-3
    )
    assert written.remark[0] == "'=1+1"
    assert "is one of the inputs" in run("predict old plan.csv -o plan.csv").output
    assert "damaged" in run("predict plan.csv plan.csv -o out.csv").output

    assert run("evaluate 2.csv -m old -o scores.csv").exit_code == 0
    assert set(pd.read_csv("scores.csv").model) == {"old", "persistence"}

    before = Path("old").read_bytes()
    assert "would forget 0.csv" in run("update old 2.csv 3.csv 4.csv -o new").output
    assert "adopted" in run("update old 2.csv 3.csv 4.csv --dataset runs.parquet -o new").output
    assert len(Forecaster.load("new").runs) == 4
    assert Path("old").read_bytes() == before
