import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from converters.convert import convert
from converters.publishing import publishing
from edge.scratch import scratch_folder
from tests.data.exports import write

MANIFEST = '{"format_version": 1, "target": "onnx", "heads": [], "files": []}'
PUBLISHER = """
import os, sys, time
from pathlib import Path
from converters.publishing import publishing
from edge.cli import run_command

def main():
    with publishing(Path("build/out")) as new:
        (new / "manifest.json").write_text(sys.argv[1] + " ")
        {}

run_command(main)
"""


def publish(statement, *prefix):
    command = [*prefix, sys.executable, "-c", PUBLISHER.format(statement), MANIFEST]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).returncode


def names_in(folder):
    return sorted(str(path.relative_to(folder)) for path in Path(folder).rglob("*"))


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def working_in(folder):
    return [link.parent for link in Path("/proc").glob("[0-9]*/cwd") if _leads_into(link, folder)]


def _leads_into(link, folder):
    try:
        return link.readlink().is_relative_to(folder)
    except OSError:
        return False


def test_a_conversion_stopped_inside_onnx2tf_leaves_no_folder_and_no_process(toy_weights, squares, tmp_path):
    command = [sys.executable, "-m", "converters", "--target=rpi", f"--weights={toy_weights}", f"--calib={squares}"]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(tmp_path)}) as conversion:
        wait_for(lambda: len(working_in(tmp_path)) > 1 or conversion.poll() is not None)  # uv, and what it started
        for process in working_in(tmp_path):
            os.kill(int(process.name), signal.SIGSTOP)  # so that none can end by finishing its work
        conversion.terminate()
    assert conversion.returncode == 143
    wait_for(lambda: not working_in(tmp_path))
    assert (names_in("."), list(tmp_path.glob(".edge-yolo-*"))) == ([], [])


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_repeated_signal_does_not_cut_the_cleaning_up_short(number):
    send = f"os.kill(os.getpid(), {number}); time.sleep(0.1)"
    assert publish(f"try: {send}\n        finally: {send}; Path('done').touch()") == 128 + number
    assert names_in(".") == ["done"]


def test_nohup_still_shields_a_command():
    assert publish("os.kill(os.getpid(), 1); time.sleep(0.1)", "nohup") == 0
    assert names_in("build") == ["out", "out/manifest.json"]


def test_the_next_conversion_removes_what_a_killed_one_left_and_nothing_else(toy_weights):
    assert publish("os.kill(os.getpid(), 9)") == -9
    [abandoned] = Path("build").iterdir()
    mine = write(Path("build/.edge-yolo-notes/a.txt"), "mine")
    with scratch_folder(Path("build")) as in_use:
        publish("os.kill(os.getpid(), 9)")
        convert("onnx", toy_weights)
        assert {path.name for path in Path("build").iterdir()} == {"onnx", in_use.name, mine.parent.name}
    assert not abandoned.exists()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("renamed", ["out", "new"])
def test_a_signal_in_the_middle_of_the_swap_loses_neither_the_bundle_nor_the_users_files(number, renamed):
    write(Path("build/out/manifest.json"), MANIFEST)
    write(Path("build/out/config.toml"), "mine")
    stop = f"path.name == {renamed!r} and os.kill(os.getpid(), {number})"
    assert publish(f"Path.rename = lambda path, to: (os.rename(path, to), {stop})") in (-9, 143)
    if number == signal.SIGKILL:
        with pytest.raises(ZeroDivisionError), publishing(Path("build/out")):
            _ = 1 / 0
    assert names_in("build") == ["out", "out/config.toml", "out/manifest.json"]
    assert Path("build/out/manifest.json").read_text() == MANIFEST + " " * (renamed == "new")
