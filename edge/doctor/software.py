"""Checks of the libraries, the runtime, the bundle and the service."""

import importlib
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

from edge.doctor.findings import Finding, ask
from edge.watch.state import UNHEALTHY
from targets import Target
from targets.errors import UserError, first_line, install_command
from targets.installer.environment import OLDEST, release_of
from targets.installer.layout import CONFIG, NAME, UNIT


def _check_import(module: str, oldest: tuple[int, ...]) -> Finding:
    try:
        found = importlib.import_module(module).__version__
    except Exception as error:  # a clash with NumPy raises ValueError or AttributeError
        return Finding("problem", f"{module} does not load ({first_line(error)})", install_command("media"))
    if release_of(found) < oldest:
        return Finding("problem", f"{module} {found} is too old", install_command("media"))
    return Finding("ok", f"{module} {found}")


def check_libraries() -> Iterator[Finding]:
    return (_check_import(module, oldest) for module, oldest in OLDEST.items())


def check_runtime(target: Target) -> Iterator[Finding]:
    try:
        name = importlib.import_module(target.module).describe()
    except (ImportError, ValueError, AttributeError) as error:
        yield Finding("problem", f"{target.runtime} does not load ({first_line(error)})", install_command(target.name))
        return
    if not name.startswith("tflite_runtime"):
        yield Finding("ok", name)
    elif release_of(version("numpy")) >= (2,):
        yield Finding("problem", f"{name} fails with NumPy 2", "pip install ai-edge-litert, or else 'numpy<2'")
    else:
        yield Finding("note", f"{name} runs INT8 models without XNNPACK", "on a 64-bit OS: pip install ai-edge-litert")


def check_bundle(folder: Path | None, runtime: str | None) -> Iterator[Finding]:
    if folder is None:
        yield Finding("note", "none was found", "give one with --model to run its self-test")
        return
    from edge.detection.bundle import read_bundle
    from edge.detection.selftest import run_selftest

    deviation = run_selftest(read_bundle(folder), runtime)
    yield Finding("ok", f"{folder} passes its self-test, with a deviation of {deviation:.3f}")


def check_service() -> Iterator[Finding]:
    if not UNIT.exists():
        yield Finding("note", "it is not installed", "on the workstation run: edge-yolo deploy --host USER@BOARD ...")
        return
    shown = ask(
        "systemctl", "show", "-p", "ActiveState,SubState,StatusText,ExecMainStatus,NRestarts,UnitFileState", NAME
    )
    unit = dict(line.partition("=")[::2] for line in shown.splitlines())
    read_log = f"read why with: journalctl -eu {NAME}"
    if not unit:
        raise UserError("systemd does not answer; run this on the board itself, outside any container")
    if unit["ActiveState"] == "active" and unit["StatusText"].startswith(UNHEALTHY):
        yield Finding("problem", f"running, but {unit['StatusText']}", f"check the source and {CONFIG}; {read_log}")
    elif unit["ActiveState"] == "active":
        yield Finding("ok", f"running: {unit['StatusText']}")
    elif unit["ActiveState"] == "inactive":
        yield Finding("problem", "it is stopped", f"sudo systemctl start {NAME}")
    elif unit["ActiveState"] == "failed" and unit["ExecMainStatus"] == "2":
        yield Finding("problem", "it stopped on a configuration error", f"{read_log}; correct {CONFIG} and restart it")
    else:
        yield Finding("problem", f"it is {unit['ActiveState']} ({unit['SubState']})", read_log)
    if unit["NRestarts"] != "0":
        yield Finding("note", f"systemd has restarted it {unit['NRestarts']} times", read_log)
    if unit["UnitFileState"] != "enabled":
        yield Finding("problem", "it does not start at boot", f"sudo systemctl enable {NAME}")
