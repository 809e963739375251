import pytest
from boxes import box

import thermojax as tj
from thermojax.fem.read import read_mesh
from thermojax.fem.refine import refined
from thermojax.runtime import limits


@pytest.mark.parametrize(
    "start", ["2.2 0 8\n$EndMeshFormat\n$Nodes\n20000001", "4.1 0 8\n$Nodes\n1 20000001 1 9"]
)
def test_too_many_nodes_are_refused_from_the_header(tmp_path, start):
    (tmp_path / "huge.msh").write_text(f"$MeshFormat\n{start}\n$EndNodes\n")
    with pytest.raises(tj.InputError, match="has 20,000,001 nodes; the limit is 20,000,000"):
        read_mesh(tmp_path / "huge.msh")


def test_what_cannot_fit_in_memory_is_refused_before_it_starts(tmp_path, monkeypatch):
    assert limits.free_memory() > 0
    monkeypatch.setattr(limits, "free_memory", lambda: 200_000_000)
    with (tmp_path / "huge.msh").open("wb") as file:
        file.truncate(100_000_000)
    with pytest.raises(tj.InputError, match=r"huge\.msh needs about 0\.3 GB .* 0\.2 GB is free"):
        read_mesh(tmp_path / "huge.msh")
    mesh = box("tetra", [range(31)] * 3)
    mesh.require_room()
    with pytest.raises(tj.InputError, match=r"after refinement.* Use a coarser mesh"):
        refined(mesh)


@pytest.mark.parametrize(
    ("line", "file"),
    [("0::/job/step", "job/memory.max"), ("4:memory:/job/step", "memory/memory.limit_in_bytes")],
)
def test_a_containers_or_a_batch_jobs_share_counts(tmp_path, line, file):
    files = {"proc/self/cgroup": f"1:cpu:/\n{line}\n", f"sys/fs/cgroup/{file}": "123\n"}
    for name, text in (files | {"sys/fs/cgroup/job/step/memory.max": "max\n"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(limits._group_limits(tmp_path)) == [123]
