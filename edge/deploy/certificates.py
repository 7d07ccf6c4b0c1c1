"""Packing the authority and certificate files that a configuration names."""

import hashlib
import json
import os
import re
from pathlib import Path

from edge.config import Config, read_config
from targets.errors import UserError
from targets.installer.layout import CERTIFICATES

KEYS = ("ca_file", "cert_file", "key_file")
MAX_BYTES = 4 << 20
_SETTING = re.compile(rf"""(\b(?:{"|".join(KEYS)})["']?\s*=\s*)(?:"((?:[^"\\\n]|\\.)+)"|'([^'\n]+)')""")


def named_files(config: Config) -> set[Path]:
    tables = *config.sources, *config.webhooks, config.mqtt
    return {path for table in tables for key in KEYS if (path := getattr(table, key, None))}


def _pack(path: Path, folder: Path) -> str:
    """Named by its contents, so that it never replaces a file that an earlier release needs."""
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is over {MAX_BYTES >> 20} MB; name a PEM file")
    content = path.read_bytes()
    name = f"{CERTIFICATES.name}/{hashlib.sha256(content).hexdigest()[:16]}.pem"
    (folder / CERTIFICATES.name).mkdir(exist_ok=True)
    (folder / name).touch(0o600)
    (folder / name).write_bytes(content)
    return name


def copy_config(source: Path, copy: Path) -> Config:
    """Copy a configuration, with its certificates beside it, and read the copy.

    An absolute path that this machine lacks is taken to be on the board.
    """
    named, folder = named_files(read_config(source)), source.parent

    def moved(setting: re.Match[str]) -> str:
        text = setting[3] or re.sub(r'\\(["\\])', r"\1", setting[2])
        path = folder / os.path.expanduser(text)  # noqa: PTH111
        is_packed = path in named and path.is_file()
        return setting[1] + json.dumps(_pack(path, copy.parent)) if is_packed else setting[0]

    copy.touch(0o600)
    copy.write_text(_SETTING.sub(moved, source.read_text("utf-8-sig")), "utf-8")
    for path in named_files(config := read_config(copy)):
        if path.is_relative_to(copy.parent) and not path.is_file():
            wanted = folder / path.relative_to(copy.parent)
            raise UserError(f"cannot pack {wanted}; put the file there, or give its absolute path on the board")
    return config
