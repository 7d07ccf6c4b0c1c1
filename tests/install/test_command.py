import subprocess
import sys
from pathlib import Path

import pytest

import edge
from edge.__main__ import COMMANDS

COMMAND = Path(sys.executable).with_name("edge-yolo")


def run(*command, cwd=None):
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True)


def test_it_gives_its_version_and_lists_its_commands():
    assert run(COMMAND, "--version").stdout == f"edge-yolo {edge.__version__}\n"
    assert all(f"  {name} " in run(COMMAND).stdout for name in COMMANDS)
    refused = run(COMMAND, "runn")
    assert refused.returncode == 2 and "choose from: run, " in refused.stderr


@pytest.mark.parametrize("name", COMMANDS)
def test_a_subcommand_is_its_module(name):
    shown = run(COMMAND, name, "--help").stdout
    assert shown.startswith(f"usage: edge-yolo {name} ")
    assert shown == run(sys.executable, "-m", COMMANDS[name][0], "--help").stdout


def test_make_help_lists_every_goal():
    checkout = Path(edge.__file__).parents[1]
    goals = [line.split()[1:] for line in (checkout / "Makefile").read_text().splitlines() if line.startswith(".PHONY")]
    listed = {line.split()[0] for line in run("make", "-s", "help", cwd=checkout).stdout.splitlines()}
    assert listed == {goal for names in goals for goal in names}


@pytest.mark.parametrize(("own", "module"), [("targets", "edge.run"), ("calibration", "converters")])
def test_a_file_that_hides_a_package_is_named_and_not_run(tmp_path, own, module):
    (tmp_path / f"{own}.py").write_text("print('it ran')")
    refused = run(sys.executable, "-m", module, cwd=tmp_path)
    assert (refused.returncode, refused.stdout) == (2, "")
    assert refused.stderr.startswith(f"error: {tmp_path / own}.py hides")
    assert (
        f"ImportError: {tmp_path / own}.py hides" in run(sys.executable, "-c", f"import {module}", cwd=tmp_path).stderr
    )


def test_a_folder_of_images_hides_nothing(tmp_path):
    (tmp_path / "calibration").mkdir()
    assert run(sys.executable, "-m", "converters", "--help", cwd=tmp_path).returncode == 0
