"""Checks of the libraries, the runtime, the bundle and the service."""

import importlib
from collections.abc import Iterator
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from edge.doctor.findings import Finding, ask
from targets.errors import UserError, first_line
from targets.installer.environment import OLDEST, release_of
from targets.installer.layout import CONFIG, NAME, UNIT

_RUNTIME_MODULES = {"rpi": "ai_edge_litert.interpreter", "intel": "openvino", "onnx": "onnxruntime"}


def _check_import(module: str, extra: str, oldest: tuple[int, ...] = ()) -> Finding:
    cure = f"in the edge-yolo folder run: pip install '.[{extra}]'"
    package = module.partition(".")[0]
    try:
        importlib.import_module(module)
        found = importlib.import_module(package).__version__
    except Exception as error:  # a clash with NumPy raises ValueError or AttributeError
        return Finding("problem", f"{package} does not load ({first_line(error)})", cure)
    if release_of(found) < oldest:
        return Finding("problem", f"{package} {found} is too old", cure)
    return Finding("ok", f"{package} {found}")


def check_libraries() -> Iterator[Finding]:
    for module, oldest in OLDEST.items():
        yield _check_import(module, "media", oldest)


def _check_old_tflite() -> Finding | None:
    try:
        name = f"tflite-runtime {version('tflite-runtime')}"
    except PackageNotFoundError:
        return None
    if release_of(version("numpy")) >= (2,):
        return Finding("problem", f"{name} fails with NumPy 2", "pip install ai-edge-litert, or else 'numpy<2'")
    return Finding("note", f"{name} runs INT8 models without XNNPACK", "on a 64-bit OS: pip install ai-edge-litert")


def check_runtime(target: str) -> Iterator[Finding]:
    if target == "jetson":
        from targets.engines import tensorrt

        yield Finding("ok", tensorrt().platform)
        return
    finding = _check_import(_RUNTIME_MODULES[target], target)
    yield (target == "rpi" and finding.level != "ok" and _check_old_tflite()) or finding


def check_bundle(folder: Path | None, runtime: str | None) -> Iterator[Finding]:
    if folder is None:
        yield Finding("note", "none was found", "give one with --model to run its self-test")
        return
    from edge.bundle import read_bundle
    from edge.selftest import run_selftest

    deviation = run_selftest(read_bundle(folder), runtime)
    yield Finding("ok", f"{folder} passes its self-test, with a deviation of {deviation:.3f}")


def check_service() -> Iterator[Finding]:
    if not UNIT.exists():
        yield Finding("note", "it is not installed", "on the workstation run: make deploy TARGET=... HOST=user@board")
        return
    shown = ask(
        "systemctl", "show", "-p", "ActiveState,SubState,StatusText,ExecMainStatus,NRestarts,UnitFileState", NAME
    )
    unit = dict(line.partition("=")[::2] for line in shown.splitlines())
    read_log = f"read why with: journalctl -eu {NAME}"
    if not unit:
        raise UserError("systemd does not answer; run this on the board itself, outside any container")
    if unit["ActiveState"] == "active":
        down = ": down, " in unit["StatusText"]
        yield Finding(
            "problem" if down else "ok", f"running: {unit['StatusText']}", f"check the source and {CONFIG}" * down
        )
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
