import re
import shlex
import subprocess
import sys

import pytest

from edge.__main__ import COMMANDS
from edge.config import read_config
from tests.stream.rigs import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return FENCE.sub("", page.read_text())


def examples(page, language):
    return [text for kind, text in FENCE.findall(page.read_text()) if kind == language]


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    for link in re.findall(r"\]\((?!\w+://)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


@each_page
def test_links_lead_somewhere(page):
    broken = [
        f"{path.name}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert not broken


def test_the_readme_lists_every_page():
    assert set(PAGES[1:]) <= {path for path, _ in links(PAGES[0])}


def test_pages_that_the_source_names_exist():
    sources = [ROOT / "pyproject.toml"]
    sources += [
        path for name in ("calibration", "converters", "edge", "targets") for path in ROOT.glob(f"{name}/**/*.py")
    ]
    named = {name for path in sources for name in re.findall(r"\bdocs/[\w-]+\.md", path.read_text())}
    assert named
    assert not [name for name in named if not (ROOT / name).exists()]


@pytest.mark.parametrize(
    "example", [pytest.param(text, id=page.name) for page in PAGES for text in examples(page, "toml")]
)
def test_toml_examples_are_valid(tmp_path, example):
    (tmp_path / "bare.toml").write_text("version = 1\n")
    (tmp_path / "edge.toml").write_text(example if example.startswith("version") else f"version = 1\n{example}")
    assert read_config(tmp_path / "edge.toml") != read_config(tmp_path / "bare.toml")


def test_commands_and_their_options_exist():
    used = {}
    for line in (line for page in PAGES for text in examples(page, "sh") for line in text.splitlines()):
        if found := re.match(r"(?:\S*/)?edge-yolo (\w+)(.*)", line):
            words = shlex.split(found[2], comments=True)
            used.setdefault(found[1], set()).update(word for word in words if word.startswith("--"))
    assert "run" in used
    assert set(used) <= set(COMMANDS)
    used["bench"] -= used["run"]  # it hands run's options on
    for command, options in used.items():
        if options:
            usage = subprocess.check_output([sys.executable, "-m", "edge", command, "--help"], cwd=ROOT, text=True)
            assert options <= set(re.findall(r"--[\w-]+", usage)), command
