"""What the formats that give each object's class by name have in common."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edge.data.checking import Collector, Label, bounds
from edge.data.class_names import listed_names
from edge.data.dataset import Dataset
from edge.data.files import split_named_in, split_word_in, with_progress
from edge.data.image_finder import ImageFinder
from targets.errors import UserError, first_line

_NO_CLASSES = ("__ignore__", "_background_")  # LabelMe's lists start with these
_CIRCLE = np.column_stack([turn(np.linspace(0, 2 * np.pi, 64, endpoint=False)) for turn in (np.cos, np.sin)])
_composed = partial(unicodedata.normalize, "NFC")  # a Mac and Windows may store one accented name differently


class Annotation(NamedTuple):
    declared: tuple[float, float]  # the image's size when it was labelled
    objects: Sequence[tuple[str, Label]]  # class ids follow once every name is known
    filename: str = ""


Member = tuple[str, Path, Annotation | None]  # split, image and labels; None where they are damaged


@contextmanager
def following(name: str, path: Path) -> Iterator[None]:
    """Turns the errors that come of a file with another structure into a message."""
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        cause = f"an entry lacks {error}" if isinstance(error, KeyError) else first_line(error)
        raise UserError(f"{path} does not follow the {name} format ({cause}); export it again") from error


def shape(place: str, points: ArrayLike) -> Label:
    """Two points are a box's opposite corners, and more are an outline."""
    points = np.array(points, np.float64).reshape(-1, 2)
    return Label(place, 0, bounds(points), points if len(points) > 2 else None)


def ellipse(centre: Sequence[float], radii: Sequence[float]) -> NDArray[np.float64]:
    return np.asarray(_CIRCLE * radii + centre, np.float64)


def rectangle(left: float, top: float, right: float, bottom: float, *, is_turned: bool) -> NDArray[np.float64]:
    """One that will be turned needs its whole outline."""
    if is_turned:
        return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
    return np.array([(left, top), (right, bottom)])


def turned(points: NDArray[np.float64], degrees: float, pivot: NDArray[np.float64]) -> NDArray[np.float64]:
    """Clockwise, as the picture is seen."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.asarray((points - pivot) @ [[cos, sin], [-sin, cos]] + pivot)


def splits_of(paths: Sequence[Path], root: Path) -> dict[Path, str | None]:
    """The split of each annotation file. Among several, a mere word as in bees_val.json needs a partner."""
    words = {path: split_word_in(path.stem) for path in paths}
    trusted = len(paths) == 1 or len(set(words.values()) - {None}) > 1
    return {path: (words[path] if trusted else None) or split_named_in(path.with_suffix(""), root) for path in paths}


def read_sidecars(
    paths: Sequence[Path], read: Callable[[Path], Annotation], finder: ImageFinder, collector: Collector
) -> dict[Path, Annotation | None]:
    """By image, from a file for each. None marks an image whose file is damaged, and which so is no background."""
    found: dict[Path, Annotation | None] = {}
    # The name written inside goes stale when files are renamed, so it counts only after every file's own name.
    pairs = zip(paths, finder.find_each([(str(path), path) for path in paths]), strict=True)
    for path, image in with_progress(sorted(pairs, key=lambda pair: pair[1] is None)):
        collector.seen.add(path)
        try:
            annotation = read(path)
        except UserError as error:
            collector.problems.append(str(error))
            if image:
                found[image] = None
            continue
        if not (image or finder.has_namesake(path)):
            image = finder.find(annotation.filename, path)
        if image and image not in found:
            found[image] = annotation
        else:
            cause = f"{image} has labels of its own" if image else "no image has its name"
            collector.problems.append(f"{path}: {cause}; skipped")
    return found


def by_folder(annotations: Mapping[Path, Annotation | None], finder: ImageFinder) -> list[tuple[str, Path]]:
    """Labelling tools write no file for an image without objects, so those beside labelled ones are backgrounds."""
    folders = {image.parent for image in annotations}
    images = (image for image in finder.images if image.parent in folders)
    return [(split_named_in(image.parent, finder.root) or "train", image) for image in images]


def with_labels(members: Iterable[tuple[str, Path]], annotations: Mapping[Path, Annotation | None]) -> list[Member]:
    return [(split, image, annotations.get(image, Annotation((0, 0), ()))) for split, image in members]


def with_images(
    entries: Sequence[tuple[Path, str | None, Annotation]], finder: ImageFinder, collector: Collector
) -> list[Member]:
    """For entries of files that label many images: the file, the split if it gives one, and the labels."""
    images = finder.find_each([(annotation.filename, path) for path, _, annotation in entries])
    members: list[Member] = []
    for (path, split, annotation), image in zip(entries, images, strict=True):
        collector.seen.add(path)
        if image:
            members.append((split or split_named_in(image.parent, finder.root) or "train", image, annotation))
        else:
            collector.problems.append(
                f"{path}: there is no image {annotation.filename[:200]} below {finder.root}; skipped"
            )
    return members


def add_members(members: Sequence[Member], names: Iterable[str], collector: Collector) -> list[str]:
    """Gives the class names. An image that is entered twice in a split gets the labels of both entries."""
    classes: dict[str, tuple[int, str]] = {}
    for name in names:
        classes.setdefault(_composed(name), (len(classes), name))
    merged: dict[tuple[str, Path], tuple[tuple[float, float], list[Label]]] = {}
    for split, image, annotation in members:
        collector.seen.add(image)
        if annotation:
            labels = merged.setdefault((split, image), (annotation.declared, []))[1]
            for name, label in annotation.objects:
                if name:
                    labels.append(label._replace(class_id=classes[_composed(name)][0]))
                else:
                    collector.problems.append(f"{label.place}: the object has no name; skipped")
    for (split, image), (declared, labels) in with_progress(merged.items()):
        collector.add_declared(split, image, declared, labels)
    return [name for _, name in classes.values()]


def dataset_of(members: Sequence[Member], collector: Collector, root: Path, listed: Iterable[str] = ()) -> Dataset:
    """Classes are in alphabetical order, after those that are `listed` or that a file in `root` lists."""
    used = {name for *_, annotation in members if annotation for name, _ in annotation.objects if name}
    first = [name for name in listed or listed_names([root]) if name not in _NO_CLASSES]
    dataset = collector.dataset(
        add_members(members, [*first, *sorted(used, key=lambda name: (_composed(name), name))], collector)
    )
    if not used:
        cause = next(iter(dataset.problems), "draw boxes or polygons, and export it again")
        raise UserError(f"the {dataset.format} labels in {collector.path} hold no box: {cause}")
    return dataset
