"""The one rule by which class names match: exactly, or else apart from letter case, spaces, _ and -."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from targets.errors import UserError


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.casefold())


def matching_ids(names: Iterable[str], class_names: Sequence[str]) -> list[list[int]]:
    """For each of `names`, the numbers of the classes that it matches."""
    exact, plain = defaultdict(list), defaultdict(list)
    for index, name in enumerate(class_names):
        exact[name].append(index)
        plain[_plain(name)].append(index)
    return [exact[name] or plain[_plain(name)] for name in names]


def renumbering(names: Sequence[str], class_names: Sequence[str]) -> list[int]:
    """The number in `class_names` of each of `names`, or -1. Among namesakes, a class keeps its own number."""
    matches = enumerate(matching_ids(names, class_names))
    return [index if index in ids else max(ids, default=-1) for index, ids in matches]


def class_ids_of(classes: Iterable[int | str], class_names: Sequence[str]) -> tuple[int, ...]:
    """Look classes up by name or by number."""
    ids, names = list[int](), list(map(str, classes))
    for wanted, named in zip(names, matching_ids(names, class_names), strict=True):
        if not named and not (wanted.isdecimal() and int(wanted) < len(class_names)):
            raise UserError(f"the model has no class {wanted!r}; choose from: {', '.join(class_names)}")
        ids += named or [int(wanted)]
    return tuple(ids)
