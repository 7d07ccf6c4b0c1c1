"""The official YOLOv5 weights and COCO128, fetched once into a cache that can also be filled by hand."""

import logging
import os
import shutil
import urllib.request
import zipfile
import zlib
from http.client import HTTPException
from pathlib import Path
from urllib.error import URLError

from tqdm import tqdm

from edge.scratch import scratch_folder
from targets.cache import cache_folder
from targets.errors import UserError

OFFICIAL_MODELS = tuple(f"yolov5{scale}" for scale in "nsmlx")
WEIGHTS_RELEASE = "https://github.com/ultralytics/yolov5/releases/download/v7.0"
COCO128_RELEASE = "https://github.com/ultralytics/assets/releases/download/v0.0.0"
TIMEOUT_SECONDS = 20
MAX_BYTES = 1 << 30  # the largest weights take 170 MB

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
    # Weights are zip archives too, so their checksums catch a cut transfer or a proxy's sign-in page.
    with zipfile.ZipFile(path) as archive:
        if damaged := archive.testzip():
            raise ValueError(f"{damaged} arrived damaged")


def fetch(release: str, name: str) -> Path:
    """EDGE_YOLO_MIRROR, if set, is the address of a folder to fetch from instead."""
    path = cache_folder() / name
    if path.is_file():
        return path
    url = f"{(os.environ.get('EDGE_YOLO_MIRROR') or release).rstrip('/')}/{name}"
    log.info("Downloading %s", url)
    path.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder(path.parent) as aside:
        try:
            _download(url, Path(aside, name))
        except (OSError, HTTPException, ValueError, zipfile.BadZipFile, zlib.error) as error:
            reason = error.reason if isinstance(error, URLError) else error
            cause = "it arrived incomplete" if isinstance(error, zipfile.BadZipFile) else reason
            raise UserError(f"cannot download {name} ({cause}); fetch {url} and put it at {path}") from error
        return Path(aside, name).replace(path)


def official_weights(model: str = "yolov5n") -> Path:
    """`model` is one of OFFICIAL_MODELS. The weights are Ultralytics', under AGPL-3.0."""
    return fetch(WEIGHTS_RELEASE, f"{model}.pt")


def coco128() -> Path:
    """The unpacked folder."""
    folder = cache_folder() / "coco128"
    if not folder.is_dir():
        archive = fetch(COCO128_RELEASE, "coco128.zip")
        with scratch_folder(folder.parent) as aside:
            try:
                shutil.unpack_archive(archive, Path(aside, "unpacked"))
            except (shutil.ReadError, zipfile.BadZipFile, zlib.error) as error:
                raise UserError(f"{archive} is damaged; delete it, and it is downloaded again") from error
            if not folder.is_dir():  # a conversion for another target may have been quicker
                Path(aside, "unpacked").rename(folder)
    return folder
