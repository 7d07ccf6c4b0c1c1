"""The age of results from a 30 FPS stream and a 200 ms model: `python -m benchmarks.result_age BUNDLE`."""

import argparse
import time
from itertools import islice
from unittest.mock import patch

import numpy as np

from benchmarks.mjpeg_server import MjpegServer
from edge.detection.detector import Detector
from edge.stream.runner import Runner
from targets.runtime import Outputs, Pixels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle")
    parser.add_argument("--results", type=int, default=200)
    arguments = parser.parse_args()
    infer = Detector.infer

    def slow_infer(detector: Detector, canvas: Pixels) -> Outputs:
        done = time.monotonic() + 0.2
        outputs = infer(detector, canvas)
        time.sleep(max(0, done - time.monotonic()))
        return outputs

    server = MjpegServer(np.full((720, 1280, 3), 114, np.uint8)).start()
    with patch.object(Detector, "infer", slow_infer), Runner(server.url, model=arguments.bundle) as runner:
        # The server's clock, so that time in the socket and the decoder counts too.
        ages = [time.time() - server.sent[result.frame.number] for result in islice(runner, arguments.results)]
    median, p99, worst = np.percentile(ages, [50, 99, 100]) * 1000
    print(f"age of {len(ages)} results: median {median:.0f} ms, 99th percentile {p99:.0f} ms, worst {worst:.0f} ms")


if __name__ == "__main__":
    main()
