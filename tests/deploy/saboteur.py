"""Loaded by a .pth file on the test board.

The service's inference hangs while /run/hang exists, and crashes after READY if the configuration asks for it.
"""

import itertools
import os
import time
from pathlib import Path

if "NOTIFY_SOCKET" in os.environ:
    from edge.detection.detector import Detector

    infer, calls = Detector.infer, itertools.count()
    crashes = "# crash" in Path("/etc/edge-yolo/config.toml").read_text()

    def unreliable_infer(*arguments):
        if Path("/run/hang").exists():
            time.sleep(3600)
        if crashes and next(calls) > 8:
            os._exit(1)
        return infer(*arguments)

    Detector.infer = unreliable_infer
