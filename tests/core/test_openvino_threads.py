import subprocess
import sys
from pathlib import Path

ALL_AT_ONCE = """
import sys, threading
from targets.openvino import openvino

sys.setswitchinterval(1e-6)
model = openvino.Core().read_model(sys.argv[1])
model.reshape([1, 64, 64, 3])
tensor, go = openvino.Core().compile_model(model, "CPU").create_infer_request().get_input_tensor(), []


def take():
    while not go:
        pass
    return tensor.data


threads = [threading.Thread(target=take) for _ in range(4)]
for thread in threads:
    thread.start()
go.append(True)
for thread in threads:
    thread.join()
"""


def test_workers_can_take_their_first_arrays_at_once():
    command = [sys.executable, "-c", ALL_AT_ONCE, Path(__file__).with_name("format1") / "intel/model.xml"]
    for _ in range(5):
        assert subprocess.run(command, timeout=60).returncode == 0
