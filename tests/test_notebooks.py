"""The example notebooks run from top to bottom. They assert their own findings."""

import nbformat
import pytest
from conftest import ROOT
from nbclient import NotebookClient

NOTEBOOKS = sorted((ROOT / "examples" / "notebooks").glob("*.ipynb"))
SHRINK_PAPERS = f"""
import sys, pytest
sys.path.append({str(ROOT / "tests")!r})
import small_papers
small_papers.shrink_pipelines(pytest.MonkeyPatch())
"""


@pytest.mark.slow
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_and_draws(path, tmp_path, gmsh):
    notebook = nbformat.read(path, 4)
    assert not any(cell.get("outputs") for cell in notebook.cells)  # or they would go stale
    if path.stem.endswith("_paper"):
        notebook.cells.insert(0, nbformat.v4.new_code_cell(SHRINK_PAPERS))
    NotebookClient(notebook, timeout=900).execute(cwd=tmp_path)
    nbformat.write(notebook, tmp_path / path.name)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert any("image/png" in output.get("data", ()) for output in outputs)
