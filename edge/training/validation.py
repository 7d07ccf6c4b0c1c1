"""Detecting in the validation images, a batch at a time, with the letterbox, decoding and NMS that bundles use."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import torch

from edge.data import Sample
from edge.detection.boxes import Detections, Floats
from edge.detection.decoding import Selection, decode_grid, select
from edge.detection.heads import Head
from edge.detection.images import ArrayPicture
from edge.detection.letterbox import Letterbox
from edge.detection.shapes import Size
from edge.evaluation.metrics import scoring_selection
from edge.model.network import Network
from edge.threads import usable_cores
from edge.training.image_store import ImageStore


def _detections(heads: Sequence[Head], selection: Selection, letterbox: Letterbox, *grids: Floats) -> Detections:
    candidates = [decode_grid(head, grid, selection) for head, grid in zip(heads, grids, strict=True)]
    return select(candidates, selection, letterbox)


@torch.inference_mode()
def detect_all(network: Network, store: ImageStore, batch_size: int) -> list[Detections]:
    by_canvas: dict[Size, list[Sample]] = defaultdict(list)
    for sample in store.samples:
        by_canvas[store.letterbox(sample).canvas].append(sample)
    batches = [alike[at : at + batch_size] for alike in by_canvas.values() for at in range(0, len(alike), batch_size)]
    device = next(network.parameters()).device
    detect = partial(_detections, network.architecture.heads, scoring_selection(store.samples))
    found: dict[Sample, Detections] = {}
    with ThreadPoolExecutor(usable_cores()) as pool:  # at so low a threshold, NMS rivals the network
        for batch in batches:
            canvases = np.stack([store.letterbox(sample).apply(ArrayPicture(store.pixels(sample))) for sample in batch])
            outputs = network(network.prepare(torch.from_numpy(canvases).to(device)))
            grids = [output.permute(0, 2, 3, 1).float().cpu().numpy() for output in outputs]
            found.update(zip(batch, pool.map(detect, map(store.letterbox, batch), *grids), strict=True))
    return [found[sample] for sample in store.samples]
