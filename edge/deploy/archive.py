"""The deployment archive: one folder with the bundle, the wheel, the configuration and the installer."""

import json
import shutil
import tarfile
from dataclasses import replace
from pathlib import Path

from edge.config import read_config
from edge.deploy.wheel import write_wheel
from edge.detection.bundle import Bundle, write_bundle
from edge.detection.selftest_record import SELFTEST_FILES, require_selftest
from edge.scratch import scratch_folder
from targets import TARGETS, installer
from targets.errors import UserError
from targets.installer.releases import ARCHIVE_VERSION, DEFAULT_CONFIG, DESCRIPTION


def _copy_bundle(bundle: Bundle, folder: Path) -> None:
    """Copy what runs. The report stays behind, because it shows the user's pictures."""
    require_selftest(bundle)
    folder.mkdir()
    for name in (bundle.model_file, *bundle.companion_files, *SELFTEST_FILES):
        (folder / name).write_bytes(bundle.file(name).read())
    write_bundle(replace(bundle, folder=folder), SELFTEST_FILES)


def _stage(bundle: Bundle, config: Path | None, folder: Path) -> None:
    _copy_bundle(bundle, folder / "bundle")
    shutil.copytree(installer.__path__[0], folder / "installer", ignore=shutil.ignore_patterns("__pycache__"))
    (folder / "installer" / "install.py.in").rename(folder / "install.py")
    config_name = "config.toml" if config else DEFAULT_CONFIG
    shutil.copyfile(config or Path(__file__).with_name(DEFAULT_CONFIG), folder / config_name)
    (folder / config_name).chmod(0o600)
    description = {"target": bundle.target, "wheel": write_wheel(folder).name, "config": config_name}
    header = {"format_version": ARCHIVE_VERSION, "on_gpu": bool(TARGETS[bundle.target].gpu_workers)}
    (folder / DESCRIPTION).write_text(json.dumps(header | description, indent=1))


def _owned_by_root(member: tarfile.TarInfo) -> tarfile.TarInfo:
    """Unpacked by root, the files would otherwise belong to whoever has the same id on the board."""
    member.uid = member.gid = 0
    member.uname = member.gname = "root"
    member.mode &= 0o755
    return member


def write_archive(bundle: Bundle, config: Path | None, path: Path) -> None:
    """Without `config`, a board keeps the one that it has, and a new board gets the default."""
    if path.is_dir():
        raise UserError(f"{path} is a folder; name the archive, as in {path / 'edge-yolo.tar.gz'}")
    if config and not read_config(config).sources:
        raise UserError(f"{config} names no camera or stream; add a [[sources]] table with `camera = 0` or a `source`")
    path.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder(path.parent) as scratch:
        folder, partial = Path(scratch, f"edge-yolo-{bundle.target}"), Path(scratch, path.name + ".partial")
        folder.mkdir()
        _stage(bundle, config, folder)
        with tarfile.open(partial, "w:gz", compresslevel=1) as archive:
            archive.add(folder, folder.name, filter=_owned_by_root)
        partial.chmod(0o600)  # the configuration may hold passwords
        partial.replace(path)
