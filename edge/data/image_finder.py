"""Finding the image that an annotation names, in time that does not grow with the number of its namesakes."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from edge.data.files import folded, split_named_in, written_parts
from edge.detection.images import IMAGE_SUFFIXES, is_image
from targets.errors import UserError

Trait = Callable[[Path, int], Hashable]


def _last_folder(path: Path, depth: int) -> str | None:
    return folded(path.parts[-2 - depth]) if depth + 2 <= len(path.parts) else None


def _first_folder(path: Path, depth: int) -> str | None:
    return path.parts[depth] if depth + 1 < len(path.parts) else None


def _folders_upwards(path: Path) -> tuple[str, ...]:
    return tuple(map(folded, path.parts[-2::-1]))


class _Namesakes:
    """Images that are alike so far. Each way of telling them apart is worked out once."""

    def __init__(self) -> None:
        self.images: list[Path] = []
        self._groups: dict[tuple[Trait, int], dict[Hashable, _Namesakes]] = {}

    def having(self, trait: Trait, value: Hashable, depth: int = 0) -> "_Namesakes | None":
        if len(self.images) == 1:
            return self if trait(self.images[0], depth) == value else None
        if (trait, depth) not in self._groups:
            groups = self._groups[trait, depth] = defaultdict(_Namesakes)
            for image in self.images:
                groups[trait(image, depth)].images.append(image)
        return self._groups[trait, depth].get(value)

    def closest(self, trait: Trait, values: Iterable[Hashable]) -> "tuple[_Namesakes, int]":
        """Those that share the most of the first `values`, and how many they share."""
        group, depth = self, 0
        for value in values:
            if not (closer := group.having(trait, value, depth)):
                break
            group, depth = closer, depth + 1
        return group, depth


class Match(NamedTuple):
    image: Path
    likeness: tuple[int, ...]


def _stem(path: Path, _: int) -> str:
    return path.stem


def _suffix(path: Path, _: int) -> str:
    return path.suffix.lower()


def _is_usual(path: Path, _: int) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES  # not the RAW or HEIC original beside it


def _is_among_photos(path: Path, _: int) -> bool:
    return path.parent.name.lower() in ("images", "jpegimages")  # not the masks beside them


class ImageFinder:
    """Finds images by name, wherever below the dataset's root they lie."""

    def __init__(self, root: Path, files: Sequence[Path]) -> None:
        self.root, self.files = root, files
        self.images = [file for file in files if is_image(file)]
        self._by_stem: dict[str, _Namesakes] = defaultdict(_Namesakes)
        for image in self.images:
            self._by_stem[folded(image.stem)].images.append(image)
        endings = {_folders_upwards(image) for image in {image.parent: image for image in self.images}.values()}
        self._endings = {ending[:length] for ending in endings for length in range(1, len(ending) + 1)}

    def _split(self, path: Path, _: int) -> str | None:
        return split_named_in(path.parent, self.root)

    def _namesakes(self, path: Path) -> _Namesakes | None:
        """Those of a.jpg, for that name, for a bare a, or for a.jpg.xml."""
        stem = folded(path.stem)
        if found := self._by_stem.get(stem) or self._by_stem.get(folded(path.name)):
            return found
        return self._by_stem.get(Path(stem).stem) if is_image(Path(stem)) else None

    def has_namesake(self, path: Path) -> bool:
        return self._namesakes(path) is not None

    def match(self, written: str, annotation: Path) -> Match | None:
        """Among namesakes: the best match of folders, then of split, then the nearest to the annotation."""
        wanted = Path(*written_parts(written))
        if not (group := self._namesakes(wanted)):
            return None
        folders = _folders_upwards(wanted)
        group, shared = group.closest(_last_folder, folders)
        likeness = [shared]
        steps: Sequence[tuple[Trait, Iterable[Hashable]]] = (
            (self._split, [split_named_in(annotation.with_suffix(""), self.root)]),
            (_first_folder, annotation.parts[:-1]),
            (_last_folder, _folders_upwards(annotation)),
            (_stem, [wanted.stem]),
            (_suffix, [_suffix(wanted if is_image(wanted) else Path(wanted.stem), 0)]),
            (_is_usual, [True]),
            (_is_among_photos, [True]),
        )
        for trait, values in steps:
            group, depth = group.closest(trait, values)
            likeness.append(depth)
        image, *others = group.images
        # Folders from another machine mean nothing. But if the one that is named is here, the image belongs in it.
        differing = folders[: shared + 1] if shared < len(folders) else ()
        if differing in self._endings and differing[-1] not in _folders_upwards(image):
            return None
        if others:
            raise UserError(f"{annotation} could describe {image} or {others[0]}; rename or remove one")
        return Match(image, (*likeness, annotation.parent.name.lower() == "annotations"))

    def find(self, written: str, annotation: Path) -> Path | None:
        return match.image if (match := self.match(written, annotation)) else None

    def find_each(self, names: Sequence[tuple[str, Path]]) -> list[Path | None]:
        """For pairs of a written name and its annotation file. A missing image is never taken for its namesake:
        where different names lead to one image, only the likeliest has it.
        """
        matches = [self.match(*name) for name in names]
        claims: dict[Path, dict[tuple[int, ...], set[tuple[str, ...]]]] = defaultdict(lambda: defaultdict(set))
        for (written, _), match in zip(names, matches, strict=True):
            if match:
                claims[match.image][match.likeness].add(written_parts(written))
        won = {Match(image, max(rivals)) for image, rivals in claims.items() if len(rivals[max(rivals)]) == 1}
        return [match.image if match in won and match else None for match in matches]
