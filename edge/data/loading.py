"""Recognising a dataset's format from the path given."""

import os
from pathlib import Path

from edge.data import coco, voc, yolo
from edge.data.dataset import Dataset
from edge.data.files import ImageFinder, absolute, walk, with_suffix
from edge.detection.images import is_image
from targets.errors import UserError

DESCRIPTION_SUFFIXES = (".json", ".txt", ".yaml", ".yml")
_VOC_FOLDERS = ("annotations", "imagesets", "jpegimages")


def load_dataset(path: str | os.PathLike[str]) -> Dataset:
    """Read a data.yaml, a COCO JSON file, a list of images, or a folder in YOLO, Pascal VOC or COCO form."""
    path = absolute(Path(path).expanduser())
    if not path.exists():
        raise UserError(f"there is no dataset {path}; give a data.yaml, a COCO .json or a dataset's folder")
    if path.is_dir():
        return _read_folder(path)
    match path.suffix.lower():
        case ".yaml" | ".yml":
            return yolo.read_description(path)
        case ".json":
            return _read_json(path)
        case ".txt":
            return yolo.read_list(path)
        case ".zip" | ".tar" | ".gz" | ".tgz":
            raise UserError(f"{path} is an archive; unpack it and give the folder")
    raise UserError(f"{path} is not a dataset; give a data.yaml, a COCO .json or a dataset's folder")


def _read_json(path: Path) -> Dataset:
    if not (document := coco.read_document(path)):
        raise UserError(f"{path} is not COCO JSON, which has images, annotations and categories; export it as COCO")
    finder = ImageFinder(path.parent, walk(path.parent))
    if not finder.images:  # annotations/ beside the images' folders
        finder = ImageFinder(path.parent.parent, walk(path.parent.parent))
    return coco.read_coco({path: document}, finder)


def _read_folder(root: Path) -> Dataset:
    if descriptions := yolo.descriptions_in(root):
        if len(descriptions) > 1:
            raise UserError(f"{root} holds several datasets; give one of: {', '.join(map(str, descriptions))}")
        return yolo.read_description(descriptions[0])
    files = walk(root)
    if root.name.lower() in _VOC_FOLDERS and not any(map(is_image, files)):
        return _read_folder(root.parent)
    tops = {file.parts[len(root.parts)] for file in files}
    if len(tops) == 1 and (inner := root / tops.pop()).is_dir() and inner.name.lower() != "images":
        return _read_folder(inner)  # unpacked into a folder of its own
    finder = ImageFinder(root, files)
    if not finder.images:
        raise UserError(f"{root} has no images; give the folder that holds both the images and their labels")
    if documents := coco.documents_among(files, finder):
        return coco.read_coco(documents, finder)
    xml, text = ([file for file in with_suffix(files, end) if finder.has_stem(file.stem)] for end in (".xml", ".txt"))
    if with_suffix(files, ".xml") and len(xml) >= len(text):
        return voc.read_voc(root, files)
    return yolo.read_folders(root, files)
