"""A board for tests: a real systemd in private namespaces, over a read-only view of this machine."""

import os
import shutil
import signal
import subprocess
import sys
import sysconfig
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.stream.rigs import wait_for

PYTHON = "/usr/bin/python3"
SITE = f"/usr/local/lib/python3.{sys.version_info.minor}/dist-packages"
PATH = "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_PROGRAMS = ("/lib/systemd/systemd", "ip", "pgrep", PYTHON)
_START = (
    'echo $$ > "$0/cgroup.procs" && exec timeout -s KILL 600 unshare --mount --pid --net --uts --ipc --cgroup '
    '--fork --kill-child --mount-proc --propagation private sh inner.sh "$1"'
)
# Makes writable, in memory, what an installer writes. The board's "system" libraries are those of the tests' own
# environment, less edge-yolo and what only a workstation has.
_FURNISH = f"""
set -e
mkdir -p /run/etc/upper /run/etc/work /run/systemd/system
cp /run/machine-id /run/etc/upper/
mount -t overlay -o lowerdir=/etc,upperdir=/run/etc/upper,workdir=/run/etc/work overlay /etc
mount --bind /run/units /etc/systemd/system
mount --bind /run/units /run/systemd/system
for folder in /opt /root /usr/local/bin {SITE}; do mount -t tmpfs -o mode=755 tmpfs $folder; done
ln -s /run/libraries/* {SITE}
cd {SITE}
rm -rf *edge_yolo* torch* onnx onnx-* *.pth __pycache__
ip link set lo up
"""


class Board:
    def __init__(self, pid):
        self.pid = pid
        self.enter = ["nsenter", "-t", str(pid), "-m", "-p", "-n", "-u", "-i"]
        self.enter_network = ["nsenter", "-t", str(pid), "-n"]

    def run(self, script, *arguments, check=True):
        command = [*self.enter, "sh", "-c", script, *arguments]
        done = subprocess.run(command, env={"PATH": PATH}, capture_output=True, text=True, timeout=180)
        assert not (check and done.returncode), done.stdout + done.stderr
        return done

    def path(self, path):
        """For reading and writing the board's files. An absolute link on the way would lead back to this machine."""
        return Path(f"/proc/{self.pid}/root{path}")

    def show(self, name):
        return self.run(f"systemctl show --value -p {name} edge-yolo").stdout.strip()

    def journal(self):
        return self.run("journalctl --sync; journalctl -u edge-yolo -o cat").stdout

    def start_unit(self, name, command):
        self.path(f"/run/units/{name}.service").write_text(f"[Service]\nExecStart={command}\n")
        self.run(f"systemctl daemon-reload && systemctl start {name}")


def _child_of(pid):
    return subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, text=True).stdout.strip()


def _make_cgroup():
    if os.geteuid() or not all(map(shutil.which, _PROGRAMS)) or not Path(SITE).is_dir():
        pytest.skip("needs root, systemd, iproute2, procps, and a Debian Python of the tests' version")
    mounts = subprocess.run(["findmnt", "-n", "-t", "cgroup2", "-o", "TARGET"], capture_output=True, text=True).stdout
    try:
        cgroup = Path(mounts.split()[0], f"unit-test-{os.getpid()}")
        cgroup.mkdir()
    except (IndexError, OSError):
        pytest.skip("needs a writable cgroup2 mount")
    return cgroup


@contextmanager
def booted(folder):
    cgroup = _make_cgroup()
    (folder / "units").mkdir()
    shutil.copy(Path(__file__).with_name("inner.sh"), folder)
    with (folder / "boot.log").open("w") as log:
        command = ["sh", "-c", _START, cgroup, sysconfig.get_path("purelib")]
        driver = subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    pid = None
    try:
        unshare = wait_for(lambda: _child_of(driver.pid))
        pid = int(wait_for(lambda: _child_of(unshare)))
        wait_for(lambda: Path(f"/proc/{pid}/comm").read_text() == "systemd\n")
        board = Board(pid)
        wait_for(lambda: board.run("systemctl is-active systemd-journald", check=False).returncode == 0)
        board.run(_FURNISH)
        yield board
    finally:
        with suppress(ProcessLookupError):
            os.kill(pid or driver.pid, signal.SIGKILL)
        driver.wait()
        wait_for(lambda: "populated 0" in (cgroup / "cgroup.events").read_text())
        for group, _, _ in os.walk(cgroup, topdown=False):
            Path(group).rmdir()
