"""The deployment archive: one folder with the bundle, the wheel, the configuration and the installer."""

import json
import shutil
import tarfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from edge.deploy.certificates import copy_config
from edge.deploy.pins import pinned_versions
from edge.deploy.rehearsal import rehearse, variables_of
from edge.deploy.secrets_file import environment_file, read_secrets
from edge.deploy.wheel import write_wheel
from edge.detection.bundle import Bundle, write_bundle
from edge.detection.selftest_record import SELFTEST_FILES, require_selftest
from edge.scratch import scratch_folder
from targets import TARGETS, installer
from targets.errors import UserError
from targets.installer.layout import CONFIG, SECRETS
from targets.installer.releases import ARCHIVE_VERSION, DEFAULT_CONFIG, DESCRIPTION


def _copy_bundle(bundle: Bundle, folder: Path) -> None:
    """Copy what runs. The report stays behind, because it shows the user's pictures."""
    require_selftest(bundle)
    folder.mkdir()
    for name in (bundle.model_file, *bundle.companion_files, *SELFTEST_FILES):
        (folder / name).write_bytes(bundle.file(name).read())
    write_bundle(replace(bundle, folder=folder), SELFTEST_FILES)


def _stage_settings(
    bundle: Bundle, source: Path | None, folder: Path, secrets: Mapping[str, str], writable: Sequence[Path]
) -> None:
    if source:
        config = copy_config(source, folder / CONFIG.name)
        try:
            rehearse(config, folder, bundle, secrets, writable)
        except UserError as error:
            raise UserError(f"{source}: {error}") from error
        secrets = {name: secrets[name] for name in sorted(variables_of(config)) if name in secrets}  # and no others
    else:
        shutil.copyfile(Path(__file__).with_name(DEFAULT_CONFIG), folder / DEFAULT_CONFIG)
    if secrets:
        (folder / SECRETS.name).touch(0o600)
        (folder / SECRETS.name).write_text(environment_file(secrets), "utf-8")


def _stage(bundle: Bundle, config: Path | None, folder: Path) -> None:
    _copy_bundle(bundle, folder / "bundle")
    shutil.copytree(installer.__path__[0], folder / "installer", ignore=shutil.ignore_patterns("__pycache__"))
    (folder / "installer" / "install.py.in").rename(folder / "install.py")
    description = {
        "format_version": ARCHIVE_VERSION,
        "target": bundle.target,
        "on_gpu": bool(TARGETS[bundle.target].gpu_workers),
        "wheel": write_wheel(folder).name,
        "config": CONFIG.name if config else DEFAULT_CONFIG,
        "pins": pinned_versions(bundle.target),
    }
    (folder / DESCRIPTION).write_text(json.dumps(description, indent=1))


def _owned_by_root(member: tarfile.TarInfo) -> tarfile.TarInfo:
    """Unpacked by root, the files would otherwise belong to whoever has the same id on the board."""
    member.uid = member.gid = 0
    member.uname = member.gname = "root"
    member.mode &= 0o755
    return member


def write_archive(
    bundle: Bundle, config: Path | None, path: Path, secrets: Path | None = None, writable: Sequence[Path] = ()
) -> None:
    """Without `config`, a board keeps the one that it has, and a new board gets the default."""
    if path.is_dir():
        raise UserError(f"{path} is a folder; name the archive, as in {path / 'edge-yolo.tar.gz'}")
    path.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder(path.parent.absolute()) as scratch:
        folder, partial = Path(scratch, f"edge-yolo-{bundle.target}"), Path(scratch, path.name + ".partial")
        folder.mkdir()
        _stage_settings(bundle, config, folder, read_secrets(secrets) if secrets else {}, writable)
        _stage(bundle, config, folder)
        with tarfile.open(partial, "w:gz", compresslevel=1) as archive:
            archive.add(folder, folder.name, filter=_owned_by_root)
        partial.chmod(0o600)  # the configuration may hold passwords
        partial.replace(path)
