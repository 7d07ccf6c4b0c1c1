"""Writing the units, and telling whether they work."""

import grp
import logging
import subprocess
import time
from pathlib import Path
from string import Template

from .commands import InstallError, output_of, run
from .layout import CACHE, CONFIG, DEVICE_GROUPS, NAME, SECRETS, SELFTEST_UNIT, UNIT

log = logging.getLogger(__name__)


def unit_text(kind: str, release: Path, on_gpu: bool) -> str:
    """`kind` is service or selftest. They share a sandbox, so the self-test proves what the service will meet."""
    python = f"{release}/venv/bin/python -I -X faulthandler"
    selftest = f"{python} -m edge.selftest {release}/bundle"
    # systemd refuses to start a unit that names a missing group.
    groups = " ".join(group.gr_name for group in grp.getgrall() if group.gr_name in DEVICE_GROUPS)
    values = {"start_timeout": "5min", "tmp": "PrivateTmp=yes", "before_start": ""}
    if on_gpu:
        values = {
            "start_timeout": "90min",
            "tmp": f"# The CSI camera's daemon listens in /tmp, so that stays visible.\nEnvironment=TMPDIR={CACHE}",
            "before_start": (
                "# Rebuilds the engine after a JetPack upgrade, and is retried while the GPU is not ready.\n"
                f"ExecStartPre={selftest}"
            ),
        }
    values |= {"python": python, "selftest": selftest, "groups": groups}

    def fill(name: str) -> str:
        template = Template(Path(__file__).with_name(f"{name}.ini").read_text())
        return template.substitute(values, release=release, config=CONFIG, secrets=SECRETS)

    values["sandbox"] = fill("sandbox")
    return fill(kind)


def _restart(unit: str) -> bool:
    run("systemctl", "daemon-reload")
    return subprocess.run(["systemctl", "restart", unit], capture_output=True).returncode == 0


def _show_journal(unit: str, since: float) -> None:
    output_of("journalctl", "--sync")
    log.info("%s", output_of("journalctl", "-q", "-u", unit, f"--since=@{since:.6f}", "-n", "20", "-o", "cat"))


def run_selftest(release: Path, on_gpu: bool) -> None:
    started = time.time()
    SELFTEST_UNIT.write_text(unit_text("selftest", release, on_gpu))
    try:
        if not _restart(SELFTEST_UNIT.name):
            _show_journal(SELFTEST_UNIT.name, started)
            raise InstallError(
                "the bundle failed its self-test, for the reason above; the service was not touched"
                + (f", and if memory was short, stop it first with: sudo systemctl stop {NAME}" if on_gpu else "")
            )
    finally:
        for action in ("stop", "reset-failed"):
            subprocess.run(["systemctl", action, SELFTEST_UNIT.name], capture_output=True)
        SELFTEST_UNIT.unlink()


def comes_up(settle: float) -> bool:
    """Restart the service. It must report ready, and then run for `settle` seconds without a restart."""
    started = time.time()
    state = ("systemctl", "show", "-p", "ActiveState,InvocationID", NAME)
    if _restart(NAME) and "ActiveState=active" in (first := output_of(*state)):
        deadline = time.monotonic() + settle
        while output_of(*state) == first:
            if time.monotonic() >= deadline:
                return True
            time.sleep(0.2)
    _show_journal(NAME, started)
    return False


def remove_service() -> None:
    if UNIT.exists():
        run("systemctl", "disable", "--quiet", "--now", NAME)
        subprocess.run(["systemctl", "reset-failed", NAME], capture_output=True)
        UNIT.unlink()
        run("systemctl", "daemon-reload")
