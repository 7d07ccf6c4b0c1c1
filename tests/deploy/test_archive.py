import shutil
import subprocess
import sys
import tarfile
import zipfile
from importlib.metadata import version
from pathlib import Path

import pytest

from edge.deploy.__main__ import main
from edge.deploy.pins import pinned_versions
from edge.detection.bundle import read_bundle, write_bundle
from edge.detection.selftest_record import SELFTEST_FILES
from targets.errors import UserError
from targets.installer import environment
from targets.installer.commands import InstallError
from targets.installer.environment import requirements
from targets.installer.settings import names_rtsps
from tests.toy import toy_bundle

BOOKWORM = {"numpy": "1.24.2", "cv2": "4.6.0", "av": "10.0.0"}
JETPACK_6 = {"numpy": "1.21.5", "cv2": "4.8.0", "tensorrt": "10.3.0"}


@pytest.fixture
def workstation(bundles, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(bundles("onnx"), tmp_path / "build" / "onnx")


def test_the_archive_is_whole_private_and_free_of_the_users_pictures(workstation, tmp_path):
    (workstation / "report.html").write_text("a photo")
    write_bundle(read_bundle(workstation), [*SELFTEST_FILES, "report.html"])
    main(["--target", "onnx"])
    path = tmp_path / "dist" / "edge-yolo-onnx.tar.gz"
    assert path.stat().st_mode & 0o077 == 0 and list(path.parent.iterdir()) == [path]
    with tarfile.open(path) as archive:
        assert not [name for name in archive.getnames() if "report" in name or "pycache" in name]
    subprocess.run(["tar", "xf", path], check=True)
    folder = tmp_path / "edge-yolo-onnx"
    assert read_bundle(folder / "bundle").class_names == ("red", "green", "blue")
    # -S hides every installed package, as on a fresh board.
    subprocess.run([sys.executable, "-SE", folder / "install.py", "--help"], check=True)

    # The wheel can deploy in its turn, with no checkout in sight.
    zipfile.ZipFile(wheel := next(folder.glob("*.whl"))).extractall("site")
    deploy = [sys.executable, "-m", "edge.deploy", "--model", workstation, "--out", tmp_path / "again.tgz"]
    subprocess.run(deploy, cwd="site", check=True)
    with tarfile.open("again.tgz") as archive:
        assert any(name.endswith(".whl") and wheel.name.partition("+")[0] in name for name in archive.getnames())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "--target rpi"),
        ("--target rpi", "convert --target rpi"),
        ("--target rpi --model build/onnx", "is for onnx, not rpi"),
        ("--model bare", "no self-test"),
        ("--target onnx --out build", "is a folder"),
        ("--target onnx --config missing.toml", "cannot read"),
        ("--target onnx --config empty.toml", "names no camera"),
        ("--target onnx --host=-v", "not a host"),
        ("--target onnx --host=pi@", "not a host"),
    ],
)
def test_mistakes_are_named_and_write_nothing(workstation, arguments, message):
    toy_bundle(Path("bare"))
    Path("empty.toml").write_text("version = 1")
    with pytest.raises(UserError, match=message):
        main(arguments.split())
    assert not list(Path().glob("dist/*"))


def test_a_tilde_that_make_passes_on_is_the_home_folder(workstation, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    main(["--model", "~/build/onnx", "--out", "~/out.tgz"])
    assert (tmp_path / "out.tgz").is_file()


def test_make_ignores_a_host_that_the_shell_exports(monkeypatch):
    monkeypatch.setenv("HOST", "x86_64-conda-linux-gnu")
    make = ["make", "-nC", Path(__file__).parents[2], "deploy", "TARGET=rpi"]
    assert b"--host" not in subprocess.check_output(make)
    assert b'--host "$HOST"' in subprocess.check_output([*make, "HOST=pi@board"])


@pytest.mark.parametrize(
    ("target", "board", "expected"),
    [
        ("rpi", BOOKWORM, ["numpy==1.24.2"]),
        ("rpi", {"numpy": "1.24.2", "av": "10.0.0"}, ["numpy==1.24.2", "opencv-python-headless>=4.5,<4.12"]),
        ("rpi", {"numpy": "2.2.4", "av": "14.2.0"}, ["numpy==2.2.4", "opencv-python-headless>=4.5"]),
        ("intel", {}, ["numpy>=1.24", "opencv-python-headless>=4.5", "av>=10"]),
        ("jetson", JETPACK_6, ["numpy>=1.24,<2", "av>=10", "cuda-python>=12,<12.7"]),
    ],
)
def test_pip_is_held_to_the_boards_libraries(monkeypatch, target, board, expected):
    monkeypatch.setattr(environment, "_cuda_version", lambda: (12, 6))
    assert requirements(target == "jetson", board) == expected


@pytest.mark.parametrize("missing", ["tensorrt", "cv2"])
def test_pip_never_stands_in_for_jetpack(missing):
    with pytest.raises(InstallError, match="nvidia-jetpack"):
        requirements(True, {name: version for name, version in JETPACK_6.items() if name != missing})


def test_the_real_reason_for_a_failed_import_is_shown(monkeypatch, tmp_path):
    (tmp_path / "python").write_text(f'#!/bin/sh\nshift; PYTHONPATH={tmp_path} exec {sys.executable} "$@"')
    (tmp_path / "python").chmod(0o755)
    (tmp_path / "tensorrt.py").write_text("raise ImportError('libnvdla_compiler.so: cannot open shared object file')")
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    with pytest.raises(InstallError, match=r"libnvdla_compiler\.so: cannot open.*install nvidia-l4t-dla-compiler"):
        requirements(True, environment.importable("tensorrt"))


@pytest.fixture
def pip_arguments(monkeypatch, tmp_path):
    def install(target, pins=(), **options):
        commands = []
        monkeypatch.setattr(environment, "importable", lambda *_: {"pip": "23.0", **BOOKWORM})
        monkeypatch.setattr(environment, "run", lambda *command, **_: commands.append(command))
        environment.make_environment(tmp_path / "venv", Path("edge.whl"), target, False, False, dict(pins), **options)
        return commands[-1]

    return install


def test_a_32_bit_system_on_a_64_bit_kernel_gets_the_runtime_that_exists(pip_arguments, monkeypatch):
    assert "edge.whl[rpi,service]" in pip_arguments("rpi")
    monkeypatch.setattr(environment, "IS_32_BIT", True)
    monkeypatch.setattr(sys, "version_info", (3, 11, 2))
    assert {"edge.whl[service]", "tflite-runtime>=2.14", "numpy<2"} < set(pip_arguments("rpi"))
    for target, python in (("onnx", (3, 11, 2)), ("rpi", (3, 13, 5))):
        monkeypatch.setattr(sys, "version_info", python)
        with pytest.raises(InstallError, match="install a 64-bit OS"):
            pip_arguments(target)


def test_an_rtsps_camera_gets_a_pyav_that_can_verify_it(pip_arguments, tmp_path):
    assert "av>=16" not in pip_arguments("rpi")
    assert "av>=16" in pip_arguments("rpi", {"av": "14.2.0"}, rtsps=True)
    assert (tmp_path / "venv/constraints.txt").read_text() == ""

    config, secrets = tmp_path / "config.toml", tmp_path / "secrets.env"
    config.write_text('sources = [{source = "${URL}"}]')
    assert not names_rtsps(config, secrets)
    secrets.write_text('URL="rtsps://camera.invalid/key"')
    assert names_rtsps(config, secrets)


def test_pip_takes_nothing_newer_than_the_workstation_had(pip_arguments, tmp_path):
    pins = pinned_versions("rpi")
    assert all(pins[name] == version(name) for name in ("ai-edge-litert", "numpy", "av", "pydantic-core", "paho-mqtt"))
    assert "tomli" in pins and not pins.keys() & {"torch", "openvino", "pytest"}
    assert f"--constraint={tmp_path}/venv/constraints.txt" in pip_arguments("rpi", {"absent": "1.2", "numpy": "1.0"})
    assert (tmp_path / "venv/constraints.txt").read_text() == f"absent<=1.2\nnumpy<={version('numpy')}\n"


@pytest.mark.parametrize("offline", [False, True])
def test_a_fresh_pi_gets_picamera2_from_apt(monkeypatch, tmp_path, offline):
    (tmp_path / "model").write_text("Raspberry Pi 5 Model B Rev 1.0\0")
    commands = []
    monkeypatch.setattr(environment, "BOARD_MODEL", tmp_path / "model")
    monkeypatch.setattr(environment, "importable", lambda *_: {"pip": "23.0"})
    monkeypatch.setattr(environment, "run", lambda *command, **_: commands.append(" ".join(map(str, command))))
    environment.make_environment(tmp_path / "venv", tmp_path / "edge.whl", "rpi", False, offline, {})
    assert any(command.endswith("--no-upgrade python3-picamera2") for command in commands) != offline
    assert ("--no-index" in commands[-1]) == offline
