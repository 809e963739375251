"""Tasks on a Dask cluster that has no workers."""

import pytest

import thermojax as tj
from thermojax.runtime import parallel


def test_cluster_without_workers_raises_until_one_is_started(monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(parallel, "_TIMEOUT_S", 0.1)
    options = {
        "processes": False,
        "protocol": "tcp",
        "dashboard_address": None,
        "host": "127.0.0.1",
    }
    with (
        distributed.LocalCluster(n_workers=0, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        with pytest.raises(tj.InputError, match="has had no worker"):
            list(parallel.spread(abs, [-1, -2], client))
        cluster.scale(1)
        assert dict(parallel.spread(abs, [-1, -2], client)) == {0: 1, 1: 2}
