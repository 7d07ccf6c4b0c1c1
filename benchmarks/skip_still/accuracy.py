"""What regions find, beside whole frames. No figure here depends on the machine's load."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks import tracking
from benchmarks.skip_still.scenes import CARS, FIRST, PASTED_AT, PEOPLE, SCENES, STREET, scene
from edge import Runner
from edge.act.matching import best_pairs
from edge.detection.boxes import Detections, box_iou

SURE = 0.5
_NEW_AFTER = 10  # frames without it, after which a box is a new object
Clip = Sequence[Detections]


class Runs(NamedTuple):
    whole: Clip
    regions: Clip
    share: float  # of the pixels


def _runs(clip: Path, bundle: Path, **settings: Any) -> Runs:
    whole = [result.detections for result in Runner(clip, model=bundle, **settings)]
    results = [(r.detections, r.frame.pixel_share) for r in Runner(clip, model=bundle, skip_still=True, **settings)]
    return Runs(whole, [found for found, _ in results], float(np.mean([share for _, share in results])))


def _pairs(wanted: Detections, among: Detections, any_class: bool) -> int:
    """Each box counts once, so a doubled one is wrong."""
    iou = box_iou(wanted.xyxy, among.xyxy) * (any_class | (wanted.class_ids[:, None] == among.class_ids))
    return len(best_pairs([(row, column, float(iou[row, column])) for row, column in np.argwhere(iou >= 0.5).tolist()]))


def found_share(wanted: Clip, among: Clip, *, any_class: bool = False) -> float:
    """In percent."""
    pairs = sum(_pairs(*pair, any_class) for pair in zip(wanted, among, strict=False))
    return 100 * pairs / max(sum(map(len, wanted[: len(among)])), 1)


def _only(clip: Clip, chosen: Callable[[Detections], Any]) -> Clip:
    return [found[chosen(found)] for found in clip]


def _people(clip: Clip) -> Clip:
    return _only(clip, lambda found: found.class_ids == 0)


def _labels(first: int = 0, corner: tuple[int, int] = (0, 0)) -> Clip:
    rows = tracking.read_labels()
    xyxy = np.hstack([rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]]).astype(np.float32) + np.tile(corner, 2)
    people = Detections(xyxy, np.ones(len(rows), np.float32), np.zeros(len(rows), np.int64))
    return [people[rows[:, 0] == frame + 1] for frame in range(first, int(rows[-1, 0]))]


def _new_objects(runs: Runs) -> str:
    """A box is new if whole frames had nothing there lately, of any class."""
    caught: list[bool] = []
    for number, found in enumerate(_only(runs.whole, lambda found: found.scores > SURE)):
        before, after = runs.whole[max(0, number - _NEW_AFTER) : number], runs.regions[number : number + 3]
        is_old, is_found = ((box_iou(found.xyxy, Detections.join(c).xyxy) >= 0.3).any(axis=1) for c in (before, after))
        caught += np.asarray(is_found)[~is_old].tolist()
    return f"{sum(caught)} of {len(caught)} new objects within two frames"


def _kept(runs: Runs) -> str:
    sure = _only(runs.whole, lambda found: found.scores > SURE)
    kept, placed = (found_share(sure, runs.regions, any_class=any_class) for any_class in (False, True))
    return (
        f"{runs.share:.0%} of the pixels; {kept:.1f}% of {sum(map(len, sure))} boxes over {SURE} kept "
        f"({placed:.1f}% under any class); {_new_objects(runs)}"
    )


def _against(truth: Clip, clip: Clip) -> str:
    return f"recall {found_share(truth, _people(clip)):.1f}, precision {found_share(_people(clip), truth):.1f}"


def _figures(bundle: Path) -> Iterator[str]:
    for clip in (STREET, PEOPLE):
        runs = _runs(clip, bundle)
        yield f"{clip.name}: person against whole frames, {_against(_people(runs.whole), runs.regions)}; {_kept(runs)}"
        if clip == STREET:
            yield f"  labels: whole {_against(_labels(), runs.whole)}; regions {_against(_labels(), runs.regions)}"
            whole, regions = (tracking.score(tracking.street_results(bundle, skip_still=on)) for on in (False, True))
            counts = ", ".join(f"{name} {whole.counts[name]} / {regions.counts[name]}" for name in sorted(whole.counts))
            yield f"  whole / regions: IDF1 {whole.idf1:.1f} / {regions.idf1:.1f}; crossings and stays: {counts}"
    for name, clip in {CARS.name: CARS, **{name: scene(name) for name in SCENES}}.items():
        yield f"{name}: {_kept(_runs(clip, bundle))}"
    runs, labels = _runs(scene("4K"), bundle, input_size=1920), _labels(FIRST, PASTED_AT)
    yield (
        f"4K at 1920: labelled people found, whole {found_share(labels, runs.whole):.1f}%, "
        f"regions {found_share(labels, runs.regions):.1f}%; {runs.share:.0%} of the pixels"
    )


def report(bundles: Mapping[str, Path]) -> None:
    for name, bundle in bundles.items():
        print(f"\n{name}")
        for line in _figures(bundle):
            print(f"  {line}", flush=True)
