"""scripts/setup.sh with the real pip and uv, on a tiny project and loopback indexes of empty packages."""

import os
import socket
import subprocess
import venv
import zipfile
from pathlib import Path

import pip
import pytest
import uv

from tests.conversion.web import serving
from tests.data.exports import write

SCRIPT = Path(__file__).resolve().parents[2] / "scripts" / "setup.sh"
PROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
BACKEND = "import shutil\ndef build_editable(out, *_, **__): shutil.copy({0!r}, out); return {0!r}\n"


def empty_wheel(folder, name, version, metadata=""):
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path := folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        info = f"{name}-{version}.dist-info"
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{metadata}")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")
    return path


@pytest.mark.parametrize(
    ("machine", "installed"),
    [("pip sees a CPU build", "2.7+cpu"), ("index reachable", "2.8+cpu"), ("index down", "2.9"), ("GPU", "2.9")],
)
def test_which_torch_is_installed(machine, installed, tmp_path):
    venv.create(tmp_path / "env", symlinks=True)
    [site] = tmp_path.glob("env/lib/*/site-packages")
    for package in (pip, uv):
        (site / package.__name__).symlink_to(Path(package.__file__).parent)
    (tmp_path / "env/bin/uv").symlink_to(uv.find_uv_bin())
    write(tmp_path / "bin/nvidia-smi", f"#!/bin/sh\nexit {int(machine != 'GPU')}").chmod(0o755)
    own = empty_wheel(tmp_path, "project", "1", "Provides-Extra: dev\nRequires-Dist: torch>=2.6; extra == 'dev'\n")
    write(tmp_path / "pyproject.toml", PROJECT)
    write(tmp_path / "backend.py", BACKEND.format(own.name))
    empty_wheel(tmp_path / "default/torch", "torch", "2.9")
    empty_wheel(tmp_path / "cpu/torch", "torch", "2.8+cpu")
    empty_wheel(tmp_path / "links", "torch", "2.7+cpu" if machine == "pip sees a CPU build" else "2.6")

    with serving(tmp_path) as (address, asked), socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        index = f"http://127.0.0.1:{refusing.getsockname()[1]}" if machine == "index down" else f"{address}/cpu"
        environment = {
            "PATH": f"{tmp_path}/bin:{os.defpath}",
            "HOME": str(tmp_path),
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_INDEX_URL": f"{address}/default",
            "PIP_FIND_LINKS": str(tmp_path / "links"),
            "TORCH_INDEX": index,
        }
        subprocess.run(["sh", SCRIPT, "env"], cwd=tmp_path, env=environment, check=True)
    assert [path.name for path in site.glob("torch-*")] == [f"torch-{installed}.dist-info"]
    assert any(path.startswith("/cpu") for path in asked) == (machine == "index reachable")
