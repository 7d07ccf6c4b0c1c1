"""A whole conversion: gather the inputs, write the model, check it beside float, report and publish."""

import hashlib
import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from calibration.images import SEED
from converters.comparison import checked_fidelity, detect_held_out, latencies_ms, workers_for
from converters.inputs import Inputs, gather
from converters.other_sizes import accuracy_by_size
from converters.publishing import publishing
from converters.report import Measured, Report, write_report
from converters.weights import notes_on
from converters.writers.write import Written, write_model
from edge.detection.boxes import Detections
from edge.detection.bundle import Bundle, read_bundle, write_bundle
from edge.detection.selftest import write_selftest
from edge.detection.shapes import Size, best_size
from edge.evaluation.metrics import score
from edge.evaluation.scoring import scores_as_json
from edge.model.checkpoint import weights_bytes
from edge.scratch import scratch_folder
from targets import FLOAT, TARGETS
from targets.errors import UserError
from targets.tensorrt import HALF_MODEL

log = logging.getLogger(__name__)


def _origin(inputs: Inputs) -> dict[str, Any]:
    calibration = {"source": str(inputs.calibrated_on), "images": len(inputs.images.calibration), "seed": SEED}
    return {
        "weights": str(Path(*inputs.weights.parts[-2:]) if inputs.weights.stem == "best" else inputs.weights.name),
        "sha256": hashlib.sha256(weights_bytes(inputs.weights)).hexdigest(),
        "licence": inputs.checkpoint.licence,
        "dataset": inputs.checkpoint.dataset,
        "fingerprint": inputs.checkpoint.fingerprint,
        "calibration": calibration if inputs.calibrated_on else None,
    }


def _commonest_size(inputs: Inputs) -> Size:
    used = Counter(best_size(Size(*image.shape[1::-1]), inputs.sizes) for image in inputs.images.held_out)
    return used.most_common(1)[0][0] if used else inputs.sizes[0]


def _model_bytes(bundle: Bundle) -> int:
    files = {bundle.model_file, *bundle.companion_files} - {HALF_MODEL}
    return sum((bundle.folder / name).stat().st_size for name in files)


def _check_and_report(inputs: Inputs, written: Written, bundles: Mapping[str, Bundle], out: Path) -> Report:
    converted = list(bundles.values())[-1]
    models = list(map(workers_for, bundles.values()))
    images, evaluation, size = inputs.images.held_out, inputs.evaluation, _commonest_size(inputs)
    found = detect_held_out(models, images)
    fidelity = checked_fidelity(models, images, found) if "int8" in bundles else None
    latencies = latencies_ms(models, images, size)
    measured, scored = {}, list[Detections]()
    for (name, bundle), workers, latency in zip(bundles.items(), models, latencies, strict=True):
        scores = None
        if evaluation:
            scored, deployed = evaluation.detect(workers, f"Scoring {name}")
            scores = scores_as_json(score(evaluation.samples, scored, deployed), bundle.class_names)
        measured[name] = Measured(TARGETS[bundle.target].checked_on.runtime, _model_bytes(bundle), latency, scores)
    report = Report(
        folder=out,
        target=converted.target,
        origin=converted.origin,
        sizes=inputs.sizes,
        timed_size=size,
        timed_threads=models[0].threads,
        models=measured,
        fidelity=fidelity,
        scored_on=evaluation.as_json() if evaluation else None,
        by_size=accuracy_by_size(converted, images, found, evaluation, scored),
        int8_share=written.int8_share,
        float_layers=written.float_layers,
        undelegated_operators=written.undelegated_operators,
        layer_losses=dict(Counter(written.layer_losses).most_common()),
        model_notes=notes_on(inputs.checkpoint),
    )
    write_report(report, converted.folder, images, found, converted.class_names)
    return report


def convert(
    target: str,
    weights: Path | None = None,
    calib: Path | None = None,
    val: Path | None = None,
    size: str | None = None,
    out: Path | None = None,
    names: Path | None = None,
) -> Report:
    """Convert with the command's defaults. On any failure, `out` stays as it was."""
    if target not in TARGETS:
        raise UserError(f"there is no target {target!r}; choose from: {', '.join(TARGETS)}")
    out = out or Path("build", target)
    with publishing(out) as folder, scratch_folder() as scratch:
        inputs = gather(TARGETS[target], weights, calib, val, size, names)
        if scored := inputs.evaluation:
            log.info("Scoring: %d images of %s (%s)", len(scored.images), scored.path, scored.format)
        network = inputs.checkpoint.network
        written = write_model(target, network, inputs.sizes, inputs.images.calibration, folder)
        selftest = write_selftest(written.bundle)
        write_bundle(replace(written.bundle, origin=_origin(inputs)), selftest)
        bundle = read_bundle(folder)  # from here on, only what the device will read
        bundles = {"float": bundle}
        if TARGETS[target].scheme:
            bundles = {"float": write_model(FLOAT.name, network, inputs.sizes, [], scratch).bundle, "int8": bundle}
        report = _check_and_report(inputs, written, bundles, out)
        write_bundle(replace(bundle, accuracy=report.by_size), selftest)  # a board gets the manifest, and no report
        return report
