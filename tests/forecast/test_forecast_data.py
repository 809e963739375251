"""What the forecaster learns from: steps, the dataset, duties, the ripple and the scores."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from forecast_rig import TARGET, rig_run
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lsim

from thermojax.forecast import evaluation, training
from thermojax.forecast.dataset import Dataset
from thermojax.forecast.duties import random_duties
from thermojax.forecast.examples import examples_of, hybrid_examples, stretches_of
from thermojax.forecast.intervals import Intervals
from thermojax.forecast.predictor import DOUBTS
from thermojax.forecast.record import Record
from thermojax.forecast.ripple import Ripple
from thermojax.runtime.errors import InputError


@pytest.fixture(scope="module")
def logs():
    return [rig_run(seed, minutes=30) for seed in range(13)]


def examples(dataset):
    ripple = Ripple.of(dataset.signals.inputs, stretches_of(dataset.runs), 30)
    return examples_of(dataset.runs, ripple, 30)


@given(st.lists(st.floats(0.5, 40), min_size=3, max_size=30), st.floats(0, 2e9))
def test_steps_hold_each_inputs_exact_mean_and_spread(gaps, start):
    time = start + np.cumsum(gaps)
    speed = 3000 + 2000 * np.sin(np.arange(len(time)) * 2.0)
    record = Record(time, speed[:, None], speed)
    knots = np.linspace(time[0], time[-1], 4)
    steps = record.steps(knots, knots[1] - knots[0])
    for i in range(3):
        dense = np.interp(np.linspace(knots[i], knots[i + 1], 20001), time, speed)
        assert steps.mean[i + 1, 0] == pytest.approx(dense.mean(), abs=1)
        assert steps.spread[i + 1, 0] == pytest.approx(dense.std(), abs=1)


def test_runs_are_split_whole_and_keep_their_split(logs):
    first = Dataset.from_logs(logs[:10], TARGET)
    assert first.table().split.value_counts().to_dict() == {"train": 7, "validation": 2, "test": 1}
    backwards = Dataset.from_logs(logs[9::-1], TARGET).table()[::-1]
    assert list(backwards.split) == list(first.table().split)

    grown = first.add(logs[10:]).add(rig_run(50), origin="simulated")
    pd.testing.assert_frame_equal(grown.table()[:10], first.table())
    assert list(grown.table().origin) == 13 * ["measured"] + ["simulated"]
    assert len(first.runs) == 10


def test_a_copy_of_a_run_cannot_reach_another_split(logs):
    copy = logs[0].assign(time_s=logs[0].time_s + 1000)
    copy.attrs["source"] = "copy"
    dataset = Dataset.from_logs([*logs[:3], copy], TARGET)
    assert len(dataset.runs) == 3
    assert "copy is run0 again" in dataset.notes[0]


def test_corrected_log_replaces_its_run_and_supersedes_the_simulations(logs):
    dataset = Dataset.from_logs(logs[0].assign(speed_rpm=50), TARGET).add(logs[1], split="test")
    simulated = replace(
        Dataset.from_logs(logs[2], TARGET, origin="simulated").runs[0], generated=True
    )
    corrected = dataset.align("run0", logs[2]).with_runs([simulated]).add(logs[0])
    np.testing.assert_array_equal(corrected.logs("train")[0].speed_rpm, logs[0].speed_rpm)
    assert list(corrected.table().split) == ["train", "test", "superseded"]
    assert corrected.runs[0].twin is None
    assert "replaces its inputs" in corrected.notes[0]
    assert list(corrected.with_runs([simulated]).table().split) == ["train", "test", "train"]
    assert not dataset.add(logs[1].round(9)).notes


def test_checkpoint_key_covers_the_twins_and_the_exact_readings(logs):
    dataset = Dataset.from_logs(logs[0], TARGET)
    datasets = [
        dataset,
        *(dataset.align("run0", log) for log in logs[1:3]),
        Dataset.from_logs(logs[0].assign(T_C=logs[0][TARGET] + 1e-9), TARGET),
    ]
    assert len({training._compute_job_hash(each, training.Settings()) for each in datasets}) == 4


def test_short_gaps_are_bridged_and_no_example_spans_a_hole():
    log = rig_run(0, noise=0)
    whole = examples(Dataset.from_logs(log, TARGET))[0].steps
    gappy = log.copy()
    gappy.loc[100:103, ["speed_rpm", TARGET]] = np.nan
    (bridged,) = examples(Dataset.from_logs(gappy, TARGET))
    np.testing.assert_allclose(bridged.steps.readings, whole.readings, atol=0.2)
    np.testing.assert_allclose(bridged.steps.mean, whole.mean)

    holed = examples(Dataset.from_logs(log[~log.time_s.between(1801, 2399)], TARGET))
    assert [len(part.steps.length) for part in holed] == [61, 101]


def test_a_twin_is_aligned_and_fused_seven_to_three():
    log = rig_run(0)
    line = pd.DataFrame({"time_s": [500, 5900], TARGET: [0, 54]})  # another clock, and two rows
    dataset = Dataset.from_logs(log, TARGET).align("run0", line)
    (fused,) = hybrid_examples(dataset.signals.inputs, dataset.runs, [], 60, 0.7)
    expected = 0.7 * log.time_s / 100 + 0.3 * log[TARGET]
    np.testing.assert_allclose(fused.steps.readings, expected[::3])
    np.testing.assert_array_equal(dataset.logs()[0][TARGET], log[TARGET])


def test_a_dataset_comes_back_from_parquet(logs, tmp_path):
    dataset = Dataset.from_logs(logs[:5], TARGET).add(logs[5], origin="simulated")
    dataset = dataset.align("run1", logs[2])
    dataset = replace(dataset, runs=(*dataset.runs[:5], replace(dataset.runs[5], generated=True)))
    dataset.save(path := tmp_path / "runs.parquet")
    loaded = Dataset.load(path)
    pd.testing.assert_frame_equal(loaded.table(), dataset.table())
    pd.testing.assert_frame_equal(pd.concat(loaded.logs()), pd.concat(dataset.logs()))
    np.testing.assert_array_equal(loaded.runs[1].twin, logs[2][TARGET])
    assert [run.generated for run in loaded.runs] == 5 * [False] + [True]
    assert set(pd.read_parquet(path).origin) == {"measured", "simulated"}

    data = bytearray(path.read_bytes())
    data[len(data) // 3] ^= 0xFF
    for damaged in data, data[:200], b"":
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="damaged"):
            Dataset.load(path)


def test_duties_are_of_every_kind_and_fill_their_ranges():
    names, ranges = ["speed_rpm", "radial_load_N", "ambient_C"], [[0, 9e3], [1e3, 4e3], [15, 30]]
    measured = np.array([[3000, 2000, 22], [6000, 2000, 22.0]])
    duties = random_duties(names, np.array(ranges), measured, 100, 120, 60)
    assert {name.split()[0] for name in duties} == {"constant", "stepped", "ramped", "cycle"}
    rows = pd.concat(duties.values())[names]
    assert (rows.min() >= np.min(ranges, 1)).all()
    assert (rows.max() <= np.max(ranges, 1)).all()
    assert (rows.max() - rows.min() > 0.9 * np.ptp(ranges, axis=1)).all()
    assert all(duty.time_s.iloc[-1] == pytest.approx(7200) for duty in duties.values())
    cycle = duties["cycle 5"].set_index("time_s").speed_rpm
    assert cycle[0] == cycle[6] == cycle[36] < cycle[12] == cycle[30]


def test_the_ripple_of_a_fast_cycle_is_found_and_noise_has_none():
    def run(top, gain):
        time = np.arange(0, 3600.0)
        speed = np.interp(time % 36, [0, 6, 12, 30, 36], [5400, 5400, top, top, 5400])
        fast = gain * lsim(([1], [8, 1]), speed / 18000, time, X0=0)[1]
        noise = np.random.default_rng(0).normal(0, 0.02, len(time))
        return Record(time, speed[:, None], 40 + time / 200 + fast + noise)

    def swing(record):
        return (record.readings - record.time / 200)[600:].std()

    ripple = Ripple.of(["speed_rpm"], [run(12000, 5), run(20000, 5)], 30)
    assert swing(run(18000, 5)) > 0.7
    assert swing(ripple.taken_from(run(18000, 5), 30)[0]) < 0.06
    assert not Ripple.of(["speed_rpm"], [run(12000, 0)], 30).weights.any()


def test_intervals_find_the_quantile_of_a_known_error():
    random = np.random.default_rng(0)
    doubts = np.column_stack([np.ones(4000), random.uniform(0, 3, (4000, DOUBTS - 1))])
    errors = np.abs(random.normal(0, 0.5 + 2 * doubts[:, 2]))
    (weights,) = Intervals.of([(np.ones(4000), doubts, errors)], margin=1).weights
    np.testing.assert_allclose(weights, 1.645 * np.array([0.5, 0, 2, 0, 0]), atol=0.3)


def test_scores_by_horizon_and_phase_are_those_of_a_straight_line():
    time = np.arange(0, 7201, 30.0)
    rising, level = (
        pd.DataFrame({"time_s": time, "n": 1, TARGET: 20 + slope * time / 60})
        for slope in (0.5, 0.05)
    )
    runs = Dataset.from_logs([rising, level], TARGET, ["n"]).runs
    table = evaluation.score(evaluation.backtest({"last": evaluation.persistence}, runs, 30))
    for phase, slope in ("rise", 0.5), ("steady", 0.05):
        scores = table.xs(("last", phase), level=("model", "phase"))
        np.testing.assert_allclose(scores.mae_K, slope * np.array([0.5, 10, 30, 60.25]))
        np.testing.assert_allclose(scores.max_error_K, slope * np.array([0.5, 10, 30, 120]))
        assert scores.rmse_K["free-running"] == pytest.approx(slope * 120 / 3**0.5, rel=0.01)
