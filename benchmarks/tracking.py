"""Identities and counts on the labelled street: `python -m benchmarks.tracking BUNDLE [--skip-still]`.

It uses only the documented API, so it can score another release: `PYTHONPATH=RELEASE python benchmarks/tracking.py`.
"""

import argparse
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import motmetrics
import numpy as np
from numpy.typing import NDArray

from edge.act.settings import Line, Zone
from edge.stream.runner import Runner

if TYPE_CHECKING:
    from edge.act.results import Result

CLIPS = Path(__file__).resolve().parents[2] / "shared" / "data" / "video"
FPS, SIZE, STAY_SECONDS = 10, (768, 576), 5
LINES = (Line("upright", ((0.5, 0), (0.5, 1))), Line("level", ((0, 0.5), (1, 0.5))))
ZONES = tuple(
    Zone(name, ((left, 0), (right, 0), (right, 1), (left, 1)), delay=STAY_SECONDS)
    for name, left, right in (("left half", 0, 0.5), ("right half", 0.5, 1), ("middle third", 1 / 3, 2 / 3))
)


class Scores(NamedTuple):
    idf1: float
    mota: float
    switches: int
    ids: int
    counts: Counter[str]  # crossings of each line, and stays in each zone


def read_labels() -> NDArray[np.float64]:
    """Rows of frame (from 1), id, left, top, width and height, in frame order."""
    rows = np.loadtxt(CLIPS / "street-tracks.txt", delimiter=",", usecols=range(6))
    return rows[np.argsort(rows[:, 0], kind="stable")]


def labelled_counts(labels: NDArray[np.float64]) -> Counter[str]:
    """By plain geometry on each person's centre, with none of the runner's code."""
    counts = Counter[str]()
    for person in np.unique(labels[:, 1]):
        boxes = labels[labels[:, 1] == person, 2:]
        x, y = ((boxes[:, :2] + boxes[:, 2:] / 2) / SIZE).clip(0, 1).T
        for line in LINES:
            (x1, y1), (x2, y2) = line.points
            counts[line.name] += sum(a != b for a, b in pairwise((x2 - x1) * (y - y1) > (y2 - y1) * (x - x1)))
        for zone in ZONES:
            spells = groupby((zone.points[0][0] <= x) & (x <= zone.points[1][0]))
            counts[zone.name] += sum(len(list(spell)) > STAY_SECONDS * FPS for inside, spell in spells if inside)
    return counts


def street_results(bundle: str | Path, **settings: Any) -> Iterator["Result"]:
    """`settings` are the runner's."""
    with Runner(CLIPS / "street.avi", model=bundle, classes=["person"], zones=ZONES, lines=LINES, **settings) as runner:
        yield from runner


def score(results: Iterable["Result"]) -> Scores:
    """Boxes match at an IoU of 0.5. One that has no id yet is left out, so its person counts as missed."""
    labels, matches = read_labels(), motmetrics.MOTAccumulator(auto_id=True)
    ids, counts = set[int](), Counter[str]()
    for result in results:
        assert result.track_ids is not None
        people, confirmed = labels[labels[:, 0] == result.frame.number + 1], result.track_ids > 0
        corners, shown = result.detections.xyxy[confirmed], result.track_ids[confirmed].tolist()
        boxes = np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]])
        iou = motmetrics.distances.boxiou(people[:, None, 2:], boxes[None])
        matches.update(people[:, 1].astype(int), shown, np.where(iou >= 0.5, 1 - iou, np.nan))
        ids.update(shown)
        counts.update(event.place for event in result.events if event.type != "leave")
    found = motmetrics.metrics.create().compute(matches, metrics=["idf1", "mota", "num_switches"]).iloc[0]
    return Scores(100 * found.idf1, 100 * found.mota, int(found.num_switches), len(ids), counts)


def report(scores: Scores) -> str:
    labels = read_labels()
    wanted = labelled_counts(labels)
    lines = [
        f"IDF1 {scores.idf1:.1f}, MOTA {scores.mota:.1f}, {scores.switches} switches",
        f"{scores.ids} ids for {len(np.unique(labels[:, 1]))} people",
    ]
    for what, places in (("crossings", LINES), (f"stays of {STAY_SECONDS} s", ZONES)):
        lines += [f"{each.name}: {scores.counts[each.name]} {what}; labelled {wanted[each.name]}" for each in places]
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle")
    parser.add_argument("--skip-still", action="store_true")
    arguments = parser.parse_args()
    print(report(score(street_results(arguments.bundle, skip_still=arguments.skip_still))))


if __name__ == "__main__":
    main()
