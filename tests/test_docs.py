"""The commands and links in the docs."""

import re
import shutil
import subprocess
import sys

import pytest
from conftest import ROOT

from spbench.bench.suite.spec import read_suite

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


@pytest.mark.parametrize(
    "page", [each for each in PAGES if blocks(each, "sh")], ids=lambda p: p.name
)
def test_the_commands_of_a_page_run_in_order(page, tmp_path, on_path, monkeypatch):
    monkeypatch.setenv("SPBENCH_CACHE", str(tmp_path / "cache"))  # A page clears it.
    for folder in ("examples", "matrices"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    for program in blocks(page, "c"):
        (tmp_path / "main.c").write_text(program)
    script = re.sub(r"^uv run (--group dev pytest.*)?", "", "".join(blocks(page, "sh")), flags=re.M)
    commands = [["bash", "-exo", "pipefail", "-c", script]]
    commands += [
        [sys.executable, "-c", x] for x in blocks(page, "python") if x.startswith("import")
    ]
    for command in commands:
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


def test_the_suite_in_the_docs_is_valid(tmp_path):
    for name in ("collection/a.mtx", "extra/x/b.mtx.gz", "suite.toml"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(blocks(ROOT / "docs/suites.md", "toml")[0])
    assert [len(each) for each in read_suite(tmp_path / "suite.toml", {})] == [6] * 4


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"^#+ (.+)", target.read_text(), re.M) if anchor else []
        assert not anchor or anchor in [each.lower().replace(" ", "-") for each in headings]
