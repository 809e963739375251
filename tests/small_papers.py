"""Smaller problems for the tests that run the papers' pipelines."""

from thermojax.forecast import recurrent
from thermojax.monitor import study
from thermojax.papers import edrive, engine, stand_in


def use_coarse_mesh(monkeypatch):
    for case in stand_in.BEARING, stand_in.RIG, stand_in.CASE:
        monkeypatch.setitem(case, "mesh", {"geometry": "axisymmetric", "refinement": 0.5})


def shrink_pipelines(monkeypatch):
    """Keep every step of both pipelines, with too little data and training to be accurate."""
    use_coarse_mesh(monkeypatch)
    logged, simulated_campaign = stand_in.logged, study.simulated_campaign
    monkeypatch.setattr(stand_in, "logged", lambda rig, runs, rng: logged(rig, runs[:2], rng))
    monkeypatch.setattr(stand_in, "ROW_S", 60)
    f0_only = {"friction.f0": stand_in.CASE["calibration"]["friction.f0"]}
    monkeypatch.setitem(stand_in.CASE, "calibration", f0_only)
    monkeypatch.setattr(edrive, "_TABLE_2", dict(list(edrive._TABLE_2.items())[:2]))
    monkeypatch.setattr(recurrent, "BATCHES", 3)
    for module in study, engine:
        monkeypatch.setattr(module, "simulated_campaign", lambda: simulated_campaign()[::10])
