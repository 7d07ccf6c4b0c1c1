"""Running onnx2tf, which needs Python 3.12 and pins all its dependencies, in an environment that uv keeps for it."""

import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import onnx
import uv

from targets.errors import UserError

VERSION = "2.6.9"
PYTHON = "3.12"


def _environment() -> dict[str, str]:
    # Under pyenv, python3.12 runs only while it is among the selected versions. Elsewhere this has no effect.
    return os.environ | {"PYENV_VERSION": f"{PYTHON}:system", "ORT_DISABLE_TELEMETRY": "1"}


def run_onnx2tf(arguments: Sequence[str], folder: Path, extras: str = "") -> None:
    """Convert into `folder`."""
    requirement = f"onnx2tf{extras}=={VERSION}"
    tool = [uv.find_uv_bin(), "tool", "run", "--python", PYTHON, "--from", requirement]
    # Offline comes first, so that a workstation with the tool in its cache never waits for the network.
    for network in (["--offline"], []):
        command = [*tool, *network, "onnx2tf", "-o", ".", "-v", "error", *arguments]
        finished = subprocess.run(command, cwd=folder, env=_environment(), capture_output=True, text=True)
        if finished.returncode == 0:
            return
    cause = " ".join((finished.stderr or finished.stdout).split())[-300:]
    raise UserError(f"{requirement} did not run; it needs Python {PYTHON}, and the network the first time: {cause}")


def float_tflite(model: onnx.ModelProto) -> bytes:
    with tempfile.TemporaryDirectory() as scratch:
        onnx.save(onnx.shape_inference.infer_shapes(model), Path(scratch, "model.onnx"))
        run_onnx2tf(["-i", "model.onnx", "--not_use_onnxsim"], Path(scratch))
        return Path(scratch, "model_float32.tflite").read_bytes()
