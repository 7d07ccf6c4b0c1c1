import subprocess
import sys

BOTH_AT_ONCE = """
import threading
from targets.openvino import openvino

start, tensors = threading.Barrier(4), [openvino.Tensor(openvino.Type.u8, [1]) for _ in range(4)]
threads = [threading.Thread(target=lambda each=each: (start.wait(), each.data)) for each in tensors]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
"""


def test_workers_can_take_their_first_arrays_at_once():
    for _ in range(5):
        assert subprocess.run([sys.executable, "-c", BOTH_AT_ONCE], timeout=60).returncode == 0
