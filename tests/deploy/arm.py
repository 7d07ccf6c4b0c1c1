"""Pi OS Bookworm's Python, NumPy and OpenCV versions for aarch64, run by qemu-user. Downloaded once, into the cache."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from targets.cache import cache_folder

WHEELS = ("numpy==1.24.2", "opencv-python-headless==4.6.0.66", "av==12.0.0", "ai-edge-litert==2.4.1")
PLATFORMS = ("manylinux2014_aarch64", "manylinux_2_27_aarch64", "manylinux_2_28_aarch64")
CORE = """processor\t: {}
BogoMIPS\t: 108.00
Features\t: fp asimd evtstrm crc32 cpuid
CPU implementer\t: 0x41
CPU architecture: 8
CPU variant\t: 0x0
CPU part\t: 0xd08
CPU revision\t: 3

"""


def _unpack_debian(root, scratch):
    (scratch / "lists" / "partial").mkdir(parents=True)
    (scratch / "status").touch()
    (scratch / "sources.list").write_text(
        "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] http://deb.debian.org/debian bookworm main\n"
    )
    settings = {
        "APT::Architecture": "arm64",
        "APT::Architectures": "arm64",
        "APT::Sandbox::User": "root",
        "Acquire::Languages": "none",
        "Dir::Etc::SourceList": scratch / "sources.list",
        "Dir::Etc::SourceParts": "-",
        "Dir::State": scratch,
        "Dir::State::status": scratch / "status",
        "Dir::Cache": scratch,
    }
    (scratch / "apt.conf").write_text(
        "#clear APT::Update::Post-Invoke;\n#clear APT::Update::Post-Invoke-Success;\n"
        + "".join(f'{name} "{value}";\n' for name, value in settings.items())
    )
    apt = ["apt-get", "-qq", "-c", scratch / "apt.conf"]
    subprocess.run([*apt, "update"], check=True)
    subprocess.run([*apt, "install", "-dy", "--no-install-recommends", "python3.11", "libstdc++6"], check=True)
    for package in scratch.glob("archives/*.deb"):
        subprocess.run(["dpkg-deb", "-x", package, root], check=True)


def bookworm_root():
    root = cache_folder() / f"bookworm-aarch64-litert{WHEELS[-1].split('=')[-1]}"
    if not root.is_dir():
        root.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=root.parent) as scratch:
            partial = Path(scratch, "root")
            _unpack_debian(partial, Path(scratch))
            pip = [sys.executable, "-m", "pip", "install", "-q", "--no-warn-conflicts", "--only-binary=:all:"]
            platforms = [f"--platform={platform}" for platform in PLATFORMS]
            subprocess.run([*pip, "--python-version=3.11", *platforms, "-t", partial / "site", *WHEELS], check=True)
            partial.rename(root)
    (root / "proc").mkdir(exist_ok=True)
    # LiteRT crashes if it reads the host's cpuinfo.
    (root / "proc" / "cpuinfo").write_text("".join(map(CORE.format, range(os.cpu_count()))))
    return root


def run_python(*arguments):
    root = bookworm_root()
    command = ["qemu-aarch64-static", "-cpu", "cortex-a72", "-L", root, root / "usr/bin/python3.11", *arguments]
    environment = {"PYTHONPATH": f"{root / 'site'}:{Path(__file__).parents[2]}"}
    return subprocess.run(command, env=environment, cwd="/", stdout=subprocess.PIPE, text=True, check=True).stdout
