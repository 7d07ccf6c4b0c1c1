"""The dataset on disk. Files are only ever added to it, so whatever a person has edited stays as it is."""

import fcntl
import json
import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path
from typing import Any

from edge.collection import label_studio
from edge.collection.pool import Candidate, thumbnail_of
from edge.collection.splits import choose_splits
from edge.detection.boxes import Detections
from edge.detection.folders import walk
from edge.detection.images import is_image, read_image
from edge.scratch import scratch_folder
from edge.threads import usable_cores
from targets.errors import UserError, install_command
from targets.runtime import Pixels

FORMAT_VERSION = 1
RECORD, DESCRIPTION = "collected.json", "data.yaml"
SPLITS = ("train", "val")
_UNCHECKED = f"# Model-labelled, and yet to be checked by a person. {RECORD} says which model labelled each image.\n"

log = logging.getLogger(__name__)


def _description(class_names: Sequence[str], is_labelled: bool) -> str:
    # The mark is a comment, as CVAT takes any unknown key for a split. A JSON string is a YAML string too.
    names = "".join(f"\n  {index}: {json.dumps(name, ensure_ascii=False)}" for index, name in enumerate(class_names))
    return f"{_UNCHECKED if is_labelled else ''}train: images/train\nval: images/val\nnames:{names or ' {}'}\n"


def _label_text(labels: Detections) -> str:
    rows = zip(labels.class_ids.tolist(), labels.xyxy.tolist(), strict=True)
    return "".join(
        f"{index} {(x1 + x2) / 2:.6f} {(y1 + y2) / 2:.6f} {x2 - x1:.6f} {y2 - y1:.6f}\n"
        for index, (x1, y1, x2, y2) in rows
    )


def _thumbnail(image: Path) -> Pixels | None:
    try:
        return thumbnail_of(read_image(image))
    except UserError as error:
        log.warning("%s", error)
        return None


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


class DatasetFolder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._frames: list[dict[str, Any]] = []
        self._earlier: list[tuple[str, float, str]] = []
        self._written_names: tuple[str, ...] = ()
        self._record = _content(root / RECORD)
        if self._record is not None:
            self._parse_record(self._record)
        elif root.exists() and (not root.is_dir() or any(root.glob("[!.]*"))):
            raise UserError(
                f"{root} is not a dataset that was collected, so nothing is added to it; give another --out"
            )
        as_written = [_description(self._written_names, is_labelled).encode() for is_labelled in (False, True)]
        self._is_edited = _content(root / DESCRIPTION) not in (None, *as_written)
        self.class_names = self._edited_names() if self._is_edited else self._written_names

    def _parse_record(self, content: bytes) -> None:
        path = self.root / RECORD
        try:
            record = json.loads(content)
            if (version := record["format_version"]) != FORMAT_VERSION:
                raise UserError(f"{path} has format {version}, and this release reads format 1; upgrade edge-yolo")
            self._frames, self._written_names = list(record["frames"]), tuple(map(str, record["class_names"]))
            self._earlier = [
                (str(f["source"]), float(f["seconds"]), SPLITS[SPLITS.index(f["split"])]) for f in self._frames
            ]
        except (ValueError, KeyError, TypeError, RecursionError):
            raise UserError(f"{path} is damaged; restore it, or give another --out") from None

    def _edited_names(self) -> tuple[str, ...]:
        try:
            from edge.data.descriptions import class_names_in, read_settings
        except ModuleNotFoundError as error:  # a board has no YAML reader
            cure = f"run: {install_command('evaluate')}"
            raise UserError(
                f"{self.root / DESCRIPTION} was edited, and reading it needs {error.name}; {cure}"
            ) from None
        settings = read_settings(path := self.root / DESCRIPTION)
        if any(Path(str(settings.get(split))).parts[-2:] != ("images", split) for split in SPLITS):
            raise UserError(f"{path} would not list new frames; set train: images/train and val: images/val in it")
        return class_names_in(path, settings)

    def check_names(self, class_names: Sequence[str]) -> None:
        """A set with no names can be given some only while nobody has numbered its classes or edited its data.yaml."""
        if tuple(class_names) != self.class_names and (self._is_edited or self._labelled()):
            raise UserError(
                f"{self.root / DESCRIPTION} names no classes; write names: [...] in it, in the labels' order"
            )

    def _files(self) -> list[Path]:
        return [*walk(self.root / "images"), *walk(self.root / "labels")]

    def _labelled(self) -> set[str]:
        """The stems of the label files, which some tools save beside the images."""
        return {path.stem for path in self._files() if path.suffix == ".txt"}

    def _images(self) -> list[Path]:
        return list(filter(is_image, walk(self.root / "images")))

    def thumbnails(self) -> list[Pixels]:
        with ThreadPoolExecutor(min(4, usable_cores())) as pool:
            return [each for each in pool.map(_thumbnail, self._images()) if each is not None]

    def unlabelled(self) -> int:
        labelled = self._labelled()
        return sum(image.stem not in labelled for image in self._images())

    @contextmanager
    def opened(self) -> Iterator[Path]:
        """Gives a place for the frames that are still candidates."""
        self.root.mkdir(parents=True, exist_ok=True)
        busy = UserError(f"another run is adding to {self.root}; give one run all the sources")
        descriptor = os.open(self.root, os.O_RDONLY)
        try:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise busy from None
            if _content(self.root / RECORD) != self._record:  # it ended after this one had read the classes
                raise busy
            with scratch_folder(self.root) as self._scratch:
                yield self._scratch
        finally:
            os.close(descriptor)

    def _write(self, name: str, text: str) -> None:
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (aside := self._scratch / "text").write_text(text, encoding="utf-8", errors="replace")
        aside.replace(self.root / name)

    def add(
        self, files: Mapping[Candidate, Path], class_names: Sequence[str], model: str | None, conf: float
    ) -> list[str]:
        """Move these frames in, with their boxes over `conf` as labels. Gives their splits."""
        splits, stems = choose_splits(list(files), self._earlier), {}
        taken = {path.stem.casefold() for path in self._files()}
        taken |= {str(frame.get("name")).casefold() for frame in self._frames}
        for frame, split in splits.items():
            names = chain([frame.name], (f"{frame.name}-{number}" for number in count(2)))
            stems[frame] = stem = next(name for name in names if name.casefold() not in taken)
            taken.add(stem.casefold())
            origin = {"source": frame.source, "seconds": round(frame.seconds, 3), "model_labelled_by": model}
            self._frames.append({"name": stem, "split": split, **origin})
        # In this order, a set that a power cut interrupts can be added to, and has no image without its label.
        names_written = self._written_names if self._is_edited else class_names
        record = {"format_version": FORMAT_VERSION, "class_names": names_written, "frames": self._frames}
        self._write(RECORD, json.dumps(record, indent=1))
        if not self._is_edited:
            self._write(DESCRIPTION, _description(class_names, any(f.get("model_labelled_by") for f in self._frames)))
        for split in SPLITS:
            (self.root / "images" / split).mkdir(parents=True, exist_ok=True)
        tasks = []
        for frame, split in splits.items():
            labels = None if frame.found is None else frame.found[frame.found.scores > conf]
            if labels is not None:
                self._write(f"labels/{split}/{stems[frame]}.txt", _label_text(labels))
            files[frame].rename(self.root / (image := f"images/{split}/{stems[frame]}.jpg"))
            tasks.append(label_studio.task(image, frame.size, labels, class_names, model or ""))
        self._write_for_label_studio(tasks, class_names)
        return list(splits.values())

    def _write_for_label_studio(self, tasks: Sequence[Mapping[str, Any]], class_names: Sequence[str]) -> None:
        """A file for each run, so that importing it adds only the new frames to a project."""
        names = (f"label-studio/tasks-{number}.json" for number in count(1))
        self._write(next(name for name in names if not (self.root / name).exists()), json.dumps(tasks))
        if class_names and not (self.root / (name := "label-studio/interface.xml")).exists():
            self._write(name, label_studio.interface(class_names))
