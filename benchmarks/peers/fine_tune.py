"""Ultralytics' default fine-tuning, for the peers' environment: fine_tune.py WEIGHTS DATA SIZE EPOCHS SEED OUT"""

import os
import sys
from pathlib import Path

os.environ |= {"YOLO_OFFLINE": "true"}

import torch
from ultralytics import YOLO

weights, data, size, epochs, seed, out = sys.argv[1:]
model, threads = YOLO(weights), int(os.environ["OMP_NUM_THREADS"])
# Left to itself it would keep a core idle.
model.add_callback("on_train_start", lambda _trainer: torch.set_num_threads(threads))
place = {"project": Path(out).parent, "name": Path(out).name, "exist_ok": True}
# Its plots need a font from the internet, so it is spared that work.
model.train(data=data, imgsz=int(size), epochs=int(epochs), seed=int(seed), device="cpu", plots=False, **place)
