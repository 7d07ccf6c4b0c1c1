"""A conversion's report: a terminal summary, JSON and one self-contained page."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from converters.other_sizes import MOST_SCORED
from converters.pictures import telling_pictures
from converters.verdict import CONFIDENT, Fidelity
from converters.writers.float_check import TOLERANCE
from edge.detection.boxes import Detections
from edge.detection.bundle import SizeAccuracy
from edge.detection.shapes import Size
from edge.evaluation.metrics import DEPLOYED
from targets import TARGETS
from targets.runtime import Pixels

FORMAT_VERSION = 1
PAGE, DATA = "report.html", "report.json"
WORST_LAYERS = 10
_SCORES = {
    "map": ("mAP50-95", "accuracy against the labels out of 100, with more credit for tighter boxes"),
    "map50": ("mAP50", "the same, where an overlap of a half is enough"),
    "recall": ("Recall", f"percent of the labelled objects that are found at score {DEPLOYED.conf}"),
    "precision": ("Precision", f"percent of the boxes at score {DEPLOYED.conf} that are right"),
}


class Row(NamedTuple):
    title: str
    cells: Sequence[str]
    meaning: str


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
    by_size: tuple[SizeAccuracy, ...]
    int8_share: float
    float_layers: Sequence[str]
    undelegated_operators: Sequence[str] | None
    layer_losses: Mapping[str, float]  # the worst first
    model_notes: Sequence[str]

    @property
    def page(self) -> Path:
        return self.folder / PAGE

    def verdict(self) -> str:
        """A model that fails gets no report."""
        if not self.fidelity:
            return (
                "Passed: this float model gives the checkpoint's outputs "
                f"(pass mark: none differs by over {TOLERANCE:.1%} of the largest)."
            )
        return f"Passed: {self.fidelity.summary()}."

    def rows(self) -> list[Row]:
        """The figures that every model has."""
        models = self.models.values()
        rows = [
            Row("Runtime", [model.runtime for model in models], "what ran the file for this report"),
            Row("Model file", [f"{model.file_bytes / 1e6:.2f} MB" for model in models], "its size on disk"),
            Row(
                "Latency",
                [f"{model.latency_ms:.1f} ms" for model in models],
                f"from a {self.timed_size} image to its boxes, on this machine with "
                f"{self.timed_threads} thread{'s' if self.timed_threads > 1 else ''}",
            ),
        ]
        if scores := [model.scores for model in models if model.scores]:
            for key, (title, meaning) in _SCORES.items():
                rows.append(Row(title, [f"{100 * each[key]:.1f}" for each in scores], meaning))
        return rows

    def int8_rows(self) -> list[Row]:
        """The figures of INT8 alone."""
        if not (fidelity := self.fidelity):
            return []
        rows = []
        if fidelity.agreement is not None:
            matching = "how closely INT8's boxes match float's in place, class and rank; 100 is the same"
            recalled = f"of float's {fidelity.float_boxes} boxes are also INT8's, at score {DEPLOYED.conf}"
            matched = f"of INT8's {fidelity.int8_boxes} boxes are also float's, at score {DEPLOYED.conf}"
            rows += [
                Row("Agreement with float", [f"{fidelity.agreement:.1f}"], matching),
                Row("Recall of float", [f"{fidelity.recall:.1%}"], recalled),
                Row("Precision against float", [f"{fidelity.precision:.1%}"], matched),
            ]
        return [*rows, Row("In INT8", [f"{self.int8_share:.1%}"], "of the model file's multiply-adds use integers")]

    def size_rows(self) -> list[Row]:
        """The converted model at several inputs, which the first row names."""
        if not self.by_size:
            return []
        sizes, agreements, scores = zip(*self.by_size, strict=True)
        rows = [Row("At --input-size", sizes, "time them on the board with edge-yolo bench --input-sizes")]
        for title, figures, meaning in (
            ("Agreement", agreements, f"with float at {sizes[-1]}, so it also counts what a smaller input loses"),
            ("mAP50-95", scores, f"against the labels of up to {MOST_SCORED} images"),
        ):
            if None not in figures:
                rows.append(Row(title, [f"{figure:.1f}" for figure in figures], meaning))
        return rows

    def terms(self) -> str:
        """What the verdict's words mean."""
        terms = (
            f"Held-out images took no part in calibration. A box is confident from a score of {CONFIDENT}, and such a "
            f"box is lost if INT8 does not report that object at the runner's default score of {DEPLOYED.conf}."
        )
        if self.fidelity and self.fidelity.output_error is not None:
            terms += " Raw outputs are what boxes are decoded from, and the scale of one is about how much it varies."
        return terms

    def notes(self) -> list[str]:
        notes = list(self.model_notes)
        if self.fidelity and self.fidelity.output_error is not None:
            notes.append(
                "These images show the model few objects, and it may do worse on real ones. "
                "Calibrate on images with objects, or train longer."
            )
        elif self.fidelity and self.fidelity.is_doubtful:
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
        header = Row("", [{"float": "Float", "int8": "INT8"}[name] for name in self.models], "")
        lines = [self.verdict(), *([self.terms()] if self.fidelity else []), *self.notes(), ""]
        for title, cells, meaning in [header, *self.rows(), *self.int8_rows()]:
            figures = "".join(f"{cell:>13}" for cell in cells)
            lines.append(f"{title:<23}{figures:>{13 * len(self.models)}}  {meaning}".rstrip())
        lines += [""] if self.by_size else []
        for title, cells, meaning in self.size_rows():
            lines.append(f"{title:<17}{''.join(f'{cell:>8}' for cell in cells)}  {meaning}")
        if self.fidelity:
            lines += ["", f"Float layers, which run slower: {', '.join(self.float_layers) or 'none'}"]
        if self.undelegated_operators is not None:
            lines.append(f"Outside XNNPACK, LiteRT's fast kernels: {', '.join(self.undelegated_operators) or 'none'}")
        if worst := [f"{name} {share:.0%}" for name, share in self.layer_losses.items()][:3]:
            lines.append(f"Layers that lose most: {', '.join(worst)} of INT8's error")
        return "\n".join([*lines, f"\nBundle: {self.folder}", f"Report: {self.page}"])


def write_report(
    report: Report,
    folder: Path,
    images: Sequence[Pixels],
    found: Sequence[Sequence[Detections]],
    class_names: Sequence[str],
) -> None:
    """`found` holds, for each of the report's models, its detections in each of `images`."""
    data = {"format_version": FORMAT_VERSION, "verdict": report.verdict(), **asdict(report), "notes": report.notes()}
    data["by_size"] = [each._asdict() for each in report.by_size]
    del data["folder"], data["model_notes"]
    (folder / DATA).write_text(json.dumps(data, indent=1, ensure_ascii=False), encoding="utf-8")
    pictures = telling_pictures(images, found, class_names)
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=jinja2.StrictUndefined
    )
    page = templates.get_template("report.html.jinja").render(
        report=report, pictures=pictures, worst_layers=WORST_LAYERS
    )
    (folder / PAGE).write_text(page, encoding="utf-8")
