"""Running onnx2tf, which needs Python 3.12 and pins all its dependencies, in an environment that uv keeps for it."""

import os
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import onnx
import uv

from edge.scratch import scratch_folder
from targets.errors import UserError

VERSION = "2.6.9"
PYTHON = "3.12"


def _run(command: Sequence[str], folder: Path) -> tuple[int, str]:
    """The status and the output. uv starts further processes, so an interruption ends its whole group."""
    # Under pyenv, python3.12 runs only while it is among the selected versions. Elsewhere this has no effect.
    settings = {"PYENV_VERSION": f"{PYTHON}:system", "ORT_DISABLE_TELEMETRY": "1", "TMPDIR": str(folder.absolute())}
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, cwd=folder, env=os.environ | settings, stdout=pipe, stderr=pipe, text=True, start_new_session=True
    ) as child:
        try:
            printed, errors = child.communicate()
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            child.wait()
            raise
    return child.returncode, errors or printed


def run_onnx2tf(arguments: Sequence[str], folder: Path) -> None:
    """Convert into `folder`."""
    requirement = f"onnx2tf=={VERSION}"
    tool = [uv.find_uv_bin(), "tool", "run", "--python", PYTHON, "--from", requirement]
    # Offline comes first, so that a workstation with the tool in its cache never waits for the network.
    for network in (["--offline"], []):
        command = [*tool, *network, "onnx2tf", "-o", ".", "-v", "error", *arguments]
        status, said = _run(command, folder)
        if status == 0:
            return
    cause = " ".join(said.split())[-300:]
    raise UserError(f"{requirement} did not run; it needs Python {PYTHON}, and the network the first time: {cause}")


def float_tflite(model: onnx.ModelProto) -> bytes:
    with scratch_folder() as scratch:
        onnx.save(onnx.shape_inference.infer_shapes(model), Path(scratch, "model.onnx"))
        run_onnx2tf(["-i", "model.onnx", "--not_use_onnxsim"], scratch)
        return Path(scratch, "model_float32.tflite").read_bytes()
