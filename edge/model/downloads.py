"""The official weights and COCO128, fetched once into a cache that can also be filled by hand."""

import hashlib
import logging
import os
import shutil
import urllib.request
from http.client import HTTPException
from pathlib import Path
from urllib.error import URLError

from tqdm import tqdm

from edge.model.releases import DEFAULT_WEIGHTS, FILES, OFFICIAL_MODELS
from edge.scratch import scratch_folder
from targets.cache import cache_folder
from targets.errors import UserError

TIMEOUT_SECONDS = 20
MAX_BYTES = 1 << 30  # the largest weights take 400 MB

log = logging.getLogger(__name__)


def _download(url: str, path: Path) -> None:
    with (
        urllib.request.urlopen(url, timeout=TIMEOUT_SECONDS) as response,
        path.open("wb") as file,
        tqdm(desc=path.name, total=response.length, unit="B", unit_scale=True, leave=False, disable=None) as bar,
    ):
        while block := response.read(1 << 16):
            bar.update(file.write(block))
            if file.tell() > MAX_BYTES:
                raise ValueError(f"it is over {MAX_BYTES >> 20} MB")


def _sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def is_official(path: Path) -> bool:
    """Whether it is one of the published files, whatever its name."""
    return _sha256(path) in {published.sha256 for published in FILES.values()}


def fetch(name: str) -> Path:
    """One of FILES. EDGE_YOLO_MIRROR, if set, is the address of a folder to fetch from instead."""
    path, (folder, sha256) = cache_folder() / name, FILES[name]
    if path.is_file():
        if sha256 and _sha256(path) != sha256:
            raise UserError(f"{path} is not the official {name}, as its SHA-256 differs; delete it, and try again")
        return path
    url = f"{(os.environ.get('EDGE_YOLO_MIRROR') or folder).rstrip('/')}/{name}"
    by_hand = f"fetch {url} and put it at {path}"
    path.parent.mkdir(parents=True, exist_ok=True)
    if not sha256:
        raise UserError(f"{name} is not downloaded for you, as there is no hash to check it by; {by_hand}")
    log.info("Downloading %s", url)
    with scratch_folder(path.parent) as aside:
        try:
            _download(url, Path(aside, name))
            if _sha256(Path(aside, name)) != sha256:
                raise ValueError("what arrived is cut short or is another file, as its SHA-256 differs")
        except (OSError, HTTPException, ValueError) as error:
            reason = error.reason if isinstance(error, URLError) else error
            raise UserError(f"cannot download {name} ({reason}); {by_hand}") from error
        return Path(aside, name).replace(path)


def official_weights(model: str = DEFAULT_WEIGHTS) -> Path:
    """`model` is one of OFFICIAL_MODELS."""
    return fetch(OFFICIAL_MODELS[model])


def coco128() -> Path:
    """The unpacked folder."""
    folder = cache_folder() / "coco128"
    if not folder.is_dir():
        archive = fetch("coco128.zip")
        with scratch_folder(folder.parent) as aside:
            shutil.unpack_archive(archive, Path(aside, "unpacked"))
            if not folder.is_dir():  # a conversion for another target may have been quicker
                Path(aside, "unpacked").rename(folder)
    return folder
