"""Telling a label file's format from its first lines, whether or not it is one that is read."""

import json
import mmap
import re
from pathlib import Path

from targets.errors import UserError

YOLO, VOC, COCO, CVAT, LABELME, LABEL_STUDIO = "YOLO", "Pascal VOC", "COCO", "CVAT XML", "LabelMe", "Label Studio JSON"
READ = (COCO, VOC, CVAT, LABELME, LABEL_STUDIO, YOLO)  # of two that label as many images, the earlier is taken

_HEAD_BYTES = 64 << 10
_SIGNS = {  # by suffix; the first that is found decides
    ".json": {
        LABELME: r'"(?:shapes"\s*:\s*\[|imageData"\s*:)',
        LABEL_STUDIO: r'\A[^[{]*\[(?=.*"(?:annotations|completions)"\s*:)(?=.*"(?:result|data)"\s*:)',
        "Label Studio JSON-MIN": r'\A(?!.*"predictions"\s*:).*"(?:rectangle|polygon)labels"',  # not tasks to import
        "VGG Image Annotator": r'"shape_attributes"|"_via_',
        "Create ML": r'\A[^[{]*\[(?=.*"annotations")(?=.*"coordinates")',
        "Supervisely": r'"classTitle"',
        "BDD100K": r'"box2d"',
        "Datumaro": r'"categories"\s*:\s*\{\s*"label"',
        "VoTT": r'"boundingBox"',
        COCO: r'\A[^[{]*\{.*"(?:images|annotations|categories|licenses)"\s*:',
    },
    ".xml": {
        "CVAT for video": r"<track\s[^<]*label=",
        CVAT: r"<annotations>",
        "LabelMe XML": r"<pt>",
        "dlib XML": r"<box top=",
        VOC: r"<annotation[\s>]",
    },
    ".txt": {
        "MOT": r"\A\d+,-?\d+(?:,-?[\d.]+){7,8}\s",
        "KITTI": r"\A[A-Za-z]\w*(?: [-\d.]+){14}",
        "DOTA": r"\A(?:imagesource:|(?:[-\d.]+ ){8}[A-Za-z])",
        "Keras YOLO": r"\A\S+\.\w+ (?:\d+,){4}\d",
        YOLO: r"(?m)^[ \t]*[-+.\deE]+(?:[ \t,;]+[-+.\deE]+){4}",
    },
    ".csv": {"CSV": r"\A[^\n]*(?:x_?min|bbox|region_shape|rectanglelabels|\.(?:jpe?g|png)(?:,[\d.]+){4})"},
    ".tfrecord": {"TFRecord": ""},
    ".record": {"TFRecord": ""},
    ".ndjson": {"NDJSON": r'"(?:boxes|bounding_box|bbox)"'},
    ".jsonl": {"JSON Lines": r'"(?:bounding_box|bbox|suffix)"'},
    ".parquet": {"Parquet": ""},
}


def _has_coco_keys(path: Path, head: str) -> bool:
    """They may lie far apart, and much else has one of them."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as whole:
        return all(key in head or whole.find(key.encode()) >= 0 for key in ('"images"', '"annotations"'))


def format_of(path: Path) -> str | None:
    """None for a file that does not look like labels."""
    if not (signs := _SIGNS.get(path.suffix.lower())):
        return None
    try:
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
    except OSError:
        return None
    text = head.decode(json.detect_encoding(head), "replace")
    name = next((name for name, sign in signs.items() if re.search(sign, text, re.DOTALL | re.IGNORECASE)), None)
    return None if name == COCO and not _has_coco_keys(path, text) else name


def not_read(path: Path, name: str) -> UserError:
    way = {"CVAT for video": "CVAT for images", "Label Studio JSON-MIN": "JSON"}.get(name, "YOLO, Pascal VOC or COCO")
    return UserError(f"{path} holds labels in {name} format, which is not read; export them as {way}")
