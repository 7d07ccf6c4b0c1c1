"""Install, update, roll back and remove. A release is built beside the running one, and a rename switches to it."""

import json
import logging
import pwd
import shutil
import tempfile
import time
from pathlib import Path

from .commands import InstallError, run
from .environment import make_environment
from .launcher import add_command, remove_command
from .layout import CACHE, CONFIG, CURRENT, HOME, NAME, PREVIOUS, RELEASES, SECRETS, SETTINGS, STATE, UNIT
from .settings import add_certificates, add_secrets, names_rtsps, write_whole
from .systemd import comes_up, remove_service, run_selftest, unit_text

ARCHIVE_VERSION = 1
DESCRIPTION = "archive.json"
DEFAULT_CONFIG = "default.toml"

log = logging.getLogger(__name__)


def install(archive: Path, settle: float, offline: bool) -> None:
    """`archive` is the unpacked folder."""
    if not (archive / DESCRIPTION).is_file():
        raise InstallError(f"{archive} is no whole archive; run the install.py of one that `edge-yolo deploy` wrote")
    description = json.loads((archive / DESCRIPTION).read_text())
    if description["format_version"] != ARCHIVE_VERSION:
        raise InstallError(f"{archive} mixes two archives; unpack one into an empty folder")
    target, on_gpu = description["target"], description["on_gpu"]
    _prepare_system()
    release = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=RELEASES))
    try:
        log.info("installing into %s", release)
        _copy_release(archive, release, archive / description["config"])
        rtsps = names_rtsps(release / CONFIG.name, archive / SECRETS.name, SECRETS)
        make_environment(
            release / "venv", archive / description["wheel"], target, on_gpu, offline, description["pins"], rtsps
        )
        (release / UNIT.name).write_text(unit_text("service", CURRENT, on_gpu))
        log.info("running the self-test%s", ", after two engine builds that take minutes" if on_gpu else "")
        run_selftest(release, on_gpu)
        add_certificates(archive)
        _switch(release, settle, archive / SECRETS.name)
        add_command()
    finally:
        for other in RELEASES.iterdir():
            if other.resolve() not in (CURRENT.resolve(), PREVIOUS.resolve()):
                shutil.rmtree(other)


def roll_back(settle: float) -> None:
    if not PREVIOUS.exists():
        raise InstallError("there is no earlier release to go back to; deploy the bundle that you want")
    _switch(PREVIOUS.resolve(), settle)


def uninstall(purge: bool) -> None:
    remove_service()
    remove_command()
    for folder in (HOME, CACHE, *((SETTINGS, STATE) if purge else ())):
        if folder.exists():
            shutil.rmtree(folder)
    if purge and _has_user():
        run("userdel", NAME)
    log.info("removed %s%s", NAME, "" if purge else f"; {SETTINGS} and {STATE} are kept, and --purge removes them")


def _has_user() -> bool:
    return any(user.pw_name == NAME for user in pwd.getpwall())


def _prepare_system() -> None:
    if not _has_user():
        run("useradd", "--system", "--user-group", "--home-dir", STATE, "--shell", "/usr/sbin/nologin", NAME)
    for folder in (RELEASES, SETTINGS):
        folder.mkdir(parents=True, exist_ok=True)
    if not SECRETS.exists():
        SECRETS.touch(0o600)


def _copy_release(archive: Path, release: Path, config: Path) -> None:
    for folder in ("bundle", "installer"):
        (release / folder).mkdir()
        for path in filter(Path.is_file, (archive / folder).iterdir()):
            shutil.copyfile(path, release / folder / path.name)
    shutil.copyfile(archive / "install.py", release / "install.py")
    release.chmod(0o755)
    _replace(release / CONFIG.name, CONFIG if config.name == DEFAULT_CONFIG and CONFIG.exists() else config)


def _replace(path: Path, source: Path, mode: int = 0o640) -> None:
    write_whole(path, source.read_bytes(), mode)


def _point(link: Path, release: Path) -> None:
    partial = link.with_suffix(".partial")
    partial.unlink(missing_ok=True)
    partial.symlink_to(release)
    partial.replace(link)


def _activate(release: Path) -> None:
    _replace(UNIT, release / UNIT.name, 0o644)
    _replace(CONFIG, release / CONFIG.name)
    _point(CURRENT, release)


def _save_config(running: Path | None, release: Path) -> None:
    """The user may have edited the configuration on the board."""
    if not CONFIG.exists():
        return
    if running:
        _replace(running / CONFIG.name, CONFIG)
    if CONFIG.read_bytes() != (release / CONFIG.name).read_bytes():
        _replace(backup := CONFIG.with_suffix(".toml.old"), CONFIG)
        log.info("replacing %s; the board's is kept as %s", CONFIG, backup.name)


def _switch(release: Path, settle: float, secrets: Path | None = None) -> None:
    running = CURRENT.resolve() if CURRENT.exists() else None
    _save_config(running, release)
    run("sync", "--file-system", release)  # a power cut must not leave `current` pointing at half-written files
    log.info("starting the service, and watching it for %g s", settle)
    works, old_secrets, old_config = False, None, CONFIG.read_bytes() if CONFIG.exists() else None
    try:
        if secrets and secrets.exists():
            old_secrets = SECRETS.read_bytes()
            add_secrets(secrets)
        _activate(release)
        works = comes_up(settle)
    finally:  # also after Ctrl-C or a lost ssh connection
        if not works and old_secrets is not None:
            write_whole(SECRETS, old_secrets, 0o600)
        outcome = "" if works else _undo(running, old_config)
    if not works:
        raise InstallError(f"the service did not come up, for the reason above; {outcome}")
    if running:
        _point(PREVIOUS, running)
    run("systemctl", "enable", "--quiet", NAME)
    log.info("%s is running, and starts at boot; follow it with: journalctl -fu %s", NAME, NAME)


def _undo(running: Path | None, old_config: bytes | None) -> str:
    if running is None:
        remove_service()
        CURRENT.unlink(missing_ok=True)
        if old_config is None:  # or the next deployment would take the failed one for the board's own
            CONFIG.unlink(missing_ok=True)
        else:
            write_whole(CONFIG, old_config)
        return "no service was left installed"
    _activate(running)
    return f"rolled back to {running.name}, which {'is running' if comes_up(0) else 'does not start either'}"
