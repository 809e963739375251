"""Both papers' pipelines, on their simulated stand-ins."""

import joblib
import pytest
from click.testing import CliRunner
from small_papers import shrink_pipelines, use_coarse_mesh

import thermojax as tj
from thermojax.cli import commands, papers
from thermojax.forecast.networks import CnnLstm
from thermojax.papers import stand_in


@pytest.mark.slow
def test_the_cnn_lstm_runs_free_on_unseen_conditions(monkeypatch, gmsh):
    use_coarse_mesh(monkeypatch)
    monkeypatch.setattr(CnnLstm, "candidates", CnnLstm.candidates[1:2])  # no search
    logs, dataset = stand_in.campaign(), tj.Dataset.from_logs([], stand_in.TARGET)
    for split in "train", "validation":
        dataset = dataset.add(logs[split], split=split)
    dataset = dataset.with_simulations(tj.Model(stand_in.CASE), 300)
    network = tj.Forecaster.train(dataset, model="cnn_lstm", epochs=16)
    for kind in "constant", "variable":
        scores = network.evaluate(logs[kind], every_s=stand_in.DURATION_S).mae_K
        assert scores["cnn_lstm", "free-running"].max() <= 0.35


@pytest.mark.slow
def test_the_command_prints_our_tables_beside_theirs(tmp_path, monkeypatch, gmsh):
    shrink_pipelines(monkeypatch)
    monkeypatch.setattr(papers, "set_up_jax", lambda device: None)  # not in this process
    with joblib.parallel_config("sequential"):
        done = CliRunner().invoke(commands.thermojax, f"papers --quick --report {tmp_path}/a.html")
    assert done.exit_code == 0, done.output
    for text in done.output, (tmp_path / "a.html").read_text(encoding="utf-8"):
        for phrase in "Table 2", "Section 6.3", "Table 6", "ours, simulated", "paper, measured":
            assert phrase in text
