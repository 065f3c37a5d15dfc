"""The commands and links in the docs. `python tests/test_docs.py PAGE...` renews their outputs."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from itertools import groupby
from pathlib import Path

import pytest
from conftest import ROOT

from spbench.bench.suite.spec import read_suite

GUIDES = sorted((ROOT / "docs/guides").glob("*.md"))
PAGES = [ROOT / "README.md", *GUIDES, *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.M | re.S)


def blocks(page, *languages):
    return [text for language, text in BLOCK.findall(page.read_text()) if language in languages]


def run(script, folder, *flags):
    """Warnings are left out of the output, since they depend on how busy the machine is."""
    script = re.sub(r"^uv run (--group dev pytest.*)?", "", script, flags=re.M)
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", *flags, "-c", script],
        cwd=folder,
        env=os.environ | {"PATH": path, "SPBENCH_CACHE": str(folder / "cache")},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, f"{script}\n{done.stdout}"
    return re.sub(r"^warning: .*\n", "", done.stdout, flags=re.M)


def as_run(language, text, folder):
    """Does what a block tells its reader to do, and returns it with the outputs of today."""
    if language == "console":
        commands = re.findall(r"^\$ (.*)", text, re.M)
        return "".join(f"$ {command}\n{run(command, folder)}" for command in commands)
    if named := re.match(r"(?:#|/\*) (\w+\.(?:c|py))\b", text):
        (folder / named[1]).write_text(text)
    elif language == "sh":
        run(text, folder, "-eo", "pipefail")
    elif language == "python" and text.startswith("import"):
        subprocess.run([sys.executable, "-c", text], cwd=folder, check=True)
    return text


def page_as_run(page, folder):
    """A guide starts in an empty folder, and any other page in one with the examples."""
    for name in () if page in GUIDES else ("examples", "matrices"):
        shutil.copytree(ROOT / name, folder / name)
    return BLOCK.sub(
        lambda block: f"```{block[1]}\n{as_run(*block.groups(), folder)}```", page.read_text()
    )


def shape_of(text):
    """Its words, with one mark for each run of figures. The column `cached` is left out, since it
    depends on the CPU."""
    text = re.sub(r"\S*\d\S*|(?<!\S)(-|never)(?!\S)", "#", text.replace(" cached ", " "))
    return [[word for word, _ in groupby(line.split())] for line in text.splitlines()]


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks(page, "sh", "console")],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_the_commands_of_a_page_give_the_outputs_that_it_shows(page, tmp_path):
    assert shape_of(page_as_run(page, tmp_path)) == shape_of(page.read_text())


def test_the_suite_in_the_docs_is_valid(tmp_path):
    for name in ("collection/a.mtx", "extra/x/b.mtx.gz", "suite.toml"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(blocks(ROOT / "docs/suites.md", "toml")[0])
    assert [len(each) for each in read_suite(tmp_path / "suite.toml", {})] == [6] * 4


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"^#+ (.+)", target.read_text(), re.M) if anchor else []
        assert not anchor or anchor in [each.lower().replace(" ", "-") for each in headings]


if __name__ == "__main__":
    for page in (Path(name).resolve() for name in sys.argv[1:]):
        with tempfile.TemporaryDirectory() as folder:
            page.write_text(page_as_run(page, Path(folder)))
