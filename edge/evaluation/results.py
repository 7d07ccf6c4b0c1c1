"""What `edge-yolo evaluate` prints, as JSON and as a table."""

from collections.abc import Mapping, Sequence
from typing import Any

from edge.detection.boxes import Detections
from edge.evaluation.metrics import score
from edge.evaluation.mistakes import LEGEND
from edge.evaluation.scoring import EvaluationSet, scores_as_json
from edge.evaluation.thresholds import Curve, Matched, curves


def _figures(curve: Curve, conf: float) -> dict[str, Any]:
    point, best = curve.at(conf), curve.best()
    return {"precision": point.precision, "recall": point.recall, "f1": point.f1, "best": best and best._asdict()}


def result_of(
    evaluation: EvaluationSet,
    found: Sequence[Detections],
    matched: Sequence[Matched],
    class_names: Sequence[str],
    conf: float,
) -> dict[str, Any]:
    scores, (overall, by_class) = score(evaluation.samples, found), curves(matched)
    result: dict[str, Any] = scores_as_json(scores, class_names) | {"conf": conf} | _figures(overall, conf)
    for entry, own in zip(result["classes"], scores.classes, strict=True):
        entry |= _figures(by_class[own.class_id], conf)
    return result | evaluation.as_json()


def _row(item: Mapping[str, Any]) -> str:
    best = f"{item['best']['conf']:9.2f}  {100 * item['best']['f1']:6.1f}" if item["best"] else f"{'-':>9}  {'-':>6}"
    ap, ap50, precision, recall = (100 * item[key] for key in ("ap", "ap50", "precision", "recall"))
    return f"{item['boxes']:>7}  {ap:7.1f}  {ap50:6.1f}  {precision:9.1f}  {recall:6.1f}  {best}  {item['name']}"


def _point(point: Mapping[str, Any]) -> str:
    return f"precision {point['precision']:.1%}, recall {point['recall']:.1%}, F1 {point['f1']:.1%}"


def as_table(result: Mapping[str, Any]) -> str:
    lines = [
        f"{result['dataset']} ({result['format']})",
        "  boxes  AP50-95    AP50  precision  recall  best conf  its F1  class",
        *map(_row, result["classes"]),
        f"\n{result['images']} images: mAP50-95 {100 * result['map']:.1f}, mAP50 {100 * result['map50']:.1f}",
        f"At score {result['conf']}: {_point(result)}",
    ]
    if best := result["best"]:
        lines.append(f"The best F1 is with --conf {best['conf']}: {_point(best)}")
    if "worst" in result:
        written = f"The {len(result['worst'])} worst images are in {result['pictures']}: {LEGEND}"
        lines.append(written if result["worst"] else "No image has a mistake, so there are no pictures")
    return "\n".join(lines)
