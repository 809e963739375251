"""The manual's examples run, its links lead somewhere, and it lists every name and command."""

import re
import runpy
import subprocess
import sys

import pytest
from conftest import ROOT

import thermojax as tj
from thermojax.cli.commands import thermojax

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
RUNNABLE = "python", "design", "physics", "sweeps"


def read(path):
    return path.read_text(encoding="utf-8")


@pytest.mark.slow
@pytest.mark.parametrize("page", ["README.md", *(f"docs/{name}.md" for name in RUNNABLE)])
def test_python_examples_run(page, tmp_path):
    code = "\n".join(re.findall(r"^```python\n(.*?)```", read(ROOT / page), re.S | re.M))
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)


def test_every_link_leads_to_a_file_and_a_heading():
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", read(page)):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name}: {file}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", read(target).lower(), re.M)
                slugs = [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
                assert anchor in slugs, f"{page.name}: {file}#{anchor}"


def test_the_api_reference_is_up_to_date_and_whole():
    text = runpy.run_path(str(ROOT / "docs" / "make_api.py"))["text"]()
    assert text == read(ROOT / "docs" / "api.md"), "Run python docs/make_api.py"
    assert all(f"`tj.{name}" in text for name in tj.__all__)


def test_every_command_is_listed():
    page = read(ROOT / "docs" / "cli.md")
    for name, command in thermojax.commands.items():
        for inner in getattr(command, "commands", [""]):
            assert f"`{name} {inner}".strip() in page
