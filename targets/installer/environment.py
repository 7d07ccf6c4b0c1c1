"""A release's Python environment. It sees the board's own libraries, and adds to itself only what they lack."""

import ctypes
import importlib.metadata
import logging
import re
import subprocess
import sys
import venv
from collections.abc import Mapping
from pathlib import Path

from .commands import InstallError, run

BOARD_MODEL = Path("/proc/device-tree/model")
IS_32_BIT = sys.maxsize < 2**32  # 32-bit Pi OS runs a 64-bit kernel, so the machine's name does not tell
LITERT_32_BIT = ("tflite-runtime>=2.14", "numpy<2")
AV_FOR_RTSPS = 16  # earlier ones cannot verify such a camera's certificate
OLDEST = {"numpy": (1, 24), "cv2": (4, 5), "av": (10, 0)}
_PROBE = """
import importlib, sys
for name in sys.argv[1:]:
    try:
        print("found", name, getattr(importlib.import_module(name), "__version__", "0"), flush=True)
    except Exception:
        pass
"""

log = logging.getLogger(__name__)


def numbers_of(version: str) -> tuple[int, ...]:
    return (*map(int, re.findall(r"\d+", version)), 0, 0, 0)[:4]


def release_of(version: str) -> tuple[int, ...]:
    return numbers_of(version)[:2]


def canonical(package: str) -> str:
    return re.sub(r"[-_.]+", "-", package).lower()


def importable(*modules: str) -> dict[str, str]:
    """The version of each module that loads, tried in isolated mode as the service will."""
    printed = subprocess.run([sys.executable, "-I", "-c", _PROBE, *modules], capture_output=True, text=True).stdout
    return dict(re.findall(r"^found (\S+) (\S+)", printed, re.MULTILINE))


def import_error(module: str) -> str:
    tried = subprocess.run([sys.executable, "-I", "-c", f"import {module}"], capture_output=True, text=True)
    return tried.stderr.strip().rpartition("\n")[2] or f"exit status {tried.returncode}"


def _cuda_version() -> tuple[int, int]:
    version = ctypes.c_int()
    try:
        ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version))
    except OSError as error:
        raise InstallError("this board has no CUDA driver; run: sudo apt install nvidia-jetpack") from error
    return version.value // 1000, version.value % 1000 // 10


def _jetson_requirements(board: Mapping[str, str]) -> list[str]:
    # pip refuses to install TensorRT on a Jetson, and its OpenCV has no GStreamer for the CSI camera.
    for module, name in (("tensorrt", "TensorRT"), ("cv2", "OpenCV")):
        if module not in board:
            cause = import_error(module)
            package = "nvidia-l4t-dla-compiler" if "libnvdla_compiler" in cause else "nvidia-jetpack"
            raise InstallError(
                f"{sys.executable} cannot import JetPack's {name} ({cause}); run: sudo apt install {package}"
            )
    major, minor = _cuda_version()
    return [f"cuda-python>={major},<{major}.{minor + 1}"]  # a newer one would need a newer driver


def requirements(on_gpu: bool, board: Mapping[str, str]) -> list[str]:
    """What pip must provide besides the wheel, given the versions that the board has."""
    usable = {name for name, oldest in OLDEST.items() if release_of(board.get(name, "0")) >= oldest}
    numpy_1 = "numpy" in board and release_of(board["numpy"]) < (2,)
    # The board's compiled modules, picamera2's among them, break under another major version of NumPy.
    wanted = [f"numpy=={board['numpy']}" if "numpy" in usable else "numpy>=1.24,<2" if numpy_1 else "numpy>=1.24"]
    if "cv2" not in usable:
        wanted.append("opencv-python-headless>=4.5" + (",<4.12" if numpy_1 else ""))
    if "av" not in usable:
        wanted.append("av>=10")
    return wanted + (_jetson_requirements(board) if on_gpu else [])


def _runtime(wheel: Path, extra: str) -> list[str]:
    """The wheel, with its target's runtime."""
    if not IS_32_BIT:
        return [f"{wheel}[{extra},service]"]
    if extra != "rpi" or sys.version_info >= (3, 12):
        raise InstallError(f"this system is 32-bit, and the {extra} runtime has no build for it; install a 64-bit OS")
    return [f"{wheel}[service]", *LITERT_32_BIT]


def ceilings(pins: Mapping[str, str]) -> str:
    """pip's constraints. A library that the system already has in a newer version is not hidden by an older one."""
    newest = dict(pins)
    for installed in importlib.metadata.distributions():
        name = canonical(installed.metadata["Name"] or "")
        if name in newest and numbers_of(installed.version or "") > numbers_of(newest[name]):
            newest[name] = installed.version.partition("+")[0]
    return "".join(f"{name}<={version}\n" for name, version in newest.items())


def _apt_install(package: str) -> None:
    run("apt-get", "update", "-qq")
    # A freshly booted system may still be running its own upgrades.
    run("apt-get", "-o", "DPkg::Lock::Timeout=300", "install", "-y", "--no-install-recommends", "--no-upgrade", package)


def _prepare_board(on_gpu: bool, offline: bool) -> dict[str, str]:
    """Add the system packages that pip cannot stand in for, and return the board's libraries."""
    is_pi = BOARD_MODEL.exists() and "Raspberry Pi" in BOARD_MODEL.read_text()
    modules = [*OLDEST, "pip", *(["picamera2"] if is_pi else []), *(["tensorrt"] if on_gpu else [])]
    board = importable(*modules)
    if "pip" not in board:
        if offline:
            raise InstallError("the board has no pip; run: sudo apt install python3-pip")
        _apt_install("python3-pip")
    if is_pi and "picamera2" not in board and not offline:
        try:
            _apt_install("python3-picamera2")
        except InstallError:  # systems other than Pi OS may not have it
            log.warning("apt could not install python3-picamera2, so only USB and network cameras will work")
            return board
        board = importable(*modules)  # it brings NumPy and PyAV
    if is_pi and "picamera2" not in board:
        log.warning(
            "picamera2 does not load (%s), so only USB and network cameras will work", import_error("picamera2")
        )
    return board


def make_environment(
    folder: Path, wheel: Path, extra: str, on_gpu: bool, offline: bool, pins: Mapping[str, str], rtsps: bool = False
) -> None:
    wanted = _runtime(wheel, extra) + requirements(on_gpu, _prepare_board(on_gpu, offline))
    if rtsps and not IS_32_BIT:
        wanted.append(f"av>={AV_FOR_RTSPS}")
        if numbers_of(pins.get("av", "0"))[0] < AV_FOR_RTSPS:  # pip could not meet both
            pins = {name: version for name, version in pins.items() if name != "av"}
    venv.create(folder, system_site_packages=True, symlinks=True)  # it borrows the system's pip
    pip = ["-I", "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-warn-conflicts"]
    sources = ["--prefer-binary", f"--find-links={wheel.parent}", *(["--no-index"] if offline else [])]
    (constraints := folder / "constraints.txt").write_text(ceilings(pins))
    cure = (
        "see pip's message above; if it could not connect, connect the board to the internet, "
        "or put the missing wheels beside install.py and pass --offline"
    )
    run(folder / "bin" / "python", *pip, *sources, f"--constraint={constraints}", *wanted, cure=cure)
