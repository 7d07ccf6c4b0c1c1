"""A conversion's report: a terminal summary, JSON and one self-contained page."""

import base64
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import cv2
import jinja2

from converters.comparison import Fidelity
from edge.detection.boxes import Detections
from edge.detection.shapes import Size
from edge.evaluation.metrics import DEPLOYED
from targets import TARGETS
from targets.runtime import Pixels

FORMAT_VERSION = 1
PAGE, DATA = "report.html", "report.json"
PICTURES = 6
WORST_LAYERS = 10
DOUBTFUL_AGREEMENT = 80


@dataclass(frozen=True)
class Measured:
    runtime: str
    file_bytes: int
    latency_ms: float
    scores: Mapping[str, Any] | None  # against labels, as edge.evaluate gives them


@dataclass(frozen=True)
class Report:
    folder: Path
    target: str
    origin: Mapping[str, Any]
    sizes: Sequence[Size]
    timed_size: Size
    timed_threads: int
    models: Mapping[str, Measured]  # "float", then "int8" unless the target is onnx
    fidelity: Fidelity | None
    scored_on: Mapping[str, Any] | None
    int8_share: float
    float_layers: Sequence[str]
    undelegated_operators: Sequence[str] | None
    layer_losses: Mapping[str, float]  # the worst first

    @property
    def page(self) -> Path:
        return self.folder / PAGE

    def rows(self) -> list[list[str]]:
        """The figures that every model has: a title, then a cell for each."""
        models = self.models.values()
        threads = f"{self.timed_threads} thread{'s' * (self.timed_threads > 1)}"
        rows = [
            ["Runtime", *(model.runtime for model in models)],
            ["Model file", *(f"{model.file_bytes / 1e6:.2f} MB" for model in models)],
            [f"Latency here, {self.timed_size}, {threads}", *(f"{model.latency_ms:.1f} ms" for model in models)],
        ]
        titles = {"map": "mAP50-95", "map50": "mAP50"}
        titles |= {key: f"{key.title()} at score {DEPLOYED.conf}" for key in ("recall", "precision")}
        for key, title in titles.items() if self.scored_on else ():
            rows.append([title, *(f"{100 * model.scores[key]:.1f}" for model in models if model.scores)])
        return rows

    def notes(self) -> list[str]:
        notes = []
        if self.fidelity and self.fidelity.agreement is None:
            notes.append(
                "Float finds nothing in the held-out images, so INT8 is unchecked. "
                "Calibrate on images with objects, or train longer."
            )
        elif self.fidelity and (self.fidelity.agreement or 0) < DOUBTFUL_AGREEMENT:
            notes.append(
                "Agreement is low. Calibrate on more images like the camera's, and see the layers that lose most."
            )
        if TARGETS[self.target].stand_in:
            notes.append(
                "Scores and latency are onnxruntime's, simulating INT8 on this CPU. The latency is not TensorRT's."
            )
        elif "int8" in self.models and self.models["int8"].latency_ms >= self.models["float"].latency_ms:
            notes.append("INT8 is no faster than float on this machine. Time it on the device.")
        return notes

    def summary(self) -> str:
        header = ["", *({"float": "Float", "int8": "INT8"}[name] for name in self.models)]
        lines = [f"{title:<36}" + "".join(f"{cell:>13}" for cell in cells) for title, *cells in [header, *self.rows()]]
        if (fidelity := self.fidelity) and fidelity.agreement is not None:
            lines += [
                f"\nAgreement with float: {fidelity.agreement:.1f} of 100, on {fidelity.images} held-out images",
                f"Recall of float's {fidelity.float_boxes} boxes at score {DEPLOYED.conf}: {fidelity.recall:.1%}",
            ]
        if "int8" in self.models:
            lines.append(f"In INT8: {self.int8_share:.1%} of the model file's multiply-adds")
            lines.append(f"Float layers: {', '.join(self.float_layers) or 'none'}")
        if self.undelegated_operators is not None:
            lines.append(f"Outside XNNPACK: {', '.join(self.undelegated_operators) or 'none'}")
        if worst := [f"{name} {share:.0%}" for name, share in self.layer_losses.items()][:3]:
            lines.append(f"Layers that lose most: {', '.join(worst)}")
        return "\n".join([*lines, *self.notes(), f"\nBundle: {self.folder}", f"Report: {self.page}"])


def _picture(image: Pixels, sides: Sequence[Detections], class_names: Sequence[str]) -> dict[str, Any]:
    jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
    shown = [found[found.scores > DEPLOYED.conf] for found in sides]
    return {
        "jpeg": base64.b64encode(jpeg.tobytes()).decode(),
        "size": Size(image.shape[1], image.shape[0]),
        "sides": [
            [
                {"xyxy": xyxy, "text": f"{class_names[class_id]} {score:.2f}", "hue": (class_id * 137 + 50) % 360}
                for xyxy, score, class_id in zip(found.xyxy.tolist(), found.scores, found.class_ids, strict=True)
            ]
            for found in shown
        ],
    }


def _telling_images(found: Sequence[Sequence[Detections]]) -> list[int]:
    """Half are where the models' counts of boxes differ most, and the others are the first that have any."""
    counts = [[int((side.scores > DEPLOYED.conf).sum()) for side in sides] for sides in zip(*found, strict=True)]
    typical = sorted(range(len(counts)), key=lambda index: not any(counts[index]))
    differing = sorted(typical, key=lambda index: min(counts[index]) - max(counts[index]))
    return list(dict.fromkeys([*typical[: PICTURES // 2], *differing]))[:PICTURES]


def write_report(
    report: Report,
    folder: Path,
    images: Sequence[Pixels],
    found: Sequence[Sequence[Detections]],
    class_names: Sequence[str],
) -> None:
    """`found` holds, for each of the report's models, its detections in each of `images`."""
    data = {"format_version": FORMAT_VERSION, **asdict(report), "notes": report.notes()}
    del data["folder"]
    (folder / DATA).write_text(json.dumps(data, indent=1, ensure_ascii=False), encoding="utf-8")
    pictures = [_picture(images[n], [side[n] for side in found], class_names) for n in _telling_images(found)]
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=jinja2.StrictUndefined
    )
    page = templates.get_template("report.html.jinja").render(
        report=report, pictures=pictures, conf=DEPLOYED.conf, worst_layers=WORST_LAYERS
    )
    (folder / PAGE).write_text(page, encoding="utf-8")
