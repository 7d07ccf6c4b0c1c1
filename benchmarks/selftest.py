"""How far sound and faulty runs of a bundle deviate from its self-test: the basis of the self-test's tolerance."""

import argparse
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx

from edge.detection.bundle import Bundle, read_bundle
from edge.detection.detector import Detector
from edge.detection.selftest import draw_pattern
from edge.detection.selftest_record import deviation
from targets.runtime import Outputs, Pixels

_FLOAT_OPERATORS = ("Conv", "Sigmoid", "Mul", "Add")


def _infer(bundle: Bundle, pixels: Pixels) -> Outputs:
    outputs = Detector(bundle, runtime="onnx" if bundle.target == "jetson" else None, threads=1).infer(pixels)
    return {name: output.copy() for name, output in outputs.items()}


def _round_to_half(path: Path) -> None:
    """Round every float layer's result to FP16, as TensorRT may."""
    model, nodes = onnx.load(path), []
    for node in model.graph.node:
        nodes.append(node)
        if node.op_type in _FLOAT_OPERATORS:
            name, node.output[0] = node.output[0], f"{node.output[0]}_full"
            nodes.append(onnx.helper.make_node("Cast", node.output, [f"{name}_half"], to=onnx.TensorProto.FLOAT16))
            nodes.append(onnx.helper.make_node("Cast", [f"{name}_half"], [name], to=onnx.TensorProto.FLOAT))
    graph = model.graph
    graph.CopyFrom(onnx.helper.make_graph(nodes, graph.name, graph.input, graph.output, graph.initializer))
    onnx.save(model, path)


def _damage_middle_layer(path: Path) -> None:
    model = onnx.load(path)
    kernels = [tensor for tensor in model.graph.initializer if len(tensor.dims) == 4 and tensor.dims[1] > 1]
    kernel = kernels[len(kernels) // 2]
    kernel.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(kernel)[:, ::-1].copy(), kernel.name))
    onnx.save(model, path)


def measure(bundle: Bundle) -> dict[str, float]:
    pattern = draw_pattern(bundle.sizes[0])
    runs = {
        "lowest bit of each byte flipped": _infer(bundle, pattern ^ np.uint8(1)),
        "red and blue swapped": _infer(bundle, np.ascontiguousarray(pattern[..., ::-1])),
        "picture moved 8 pixels": _infer(bundle, np.roll(pattern, 8, axis=1)),
    }
    if bundle.target == "jetson":
        for name, change in (("FP16 between layers", _round_to_half), ("one layer scrambled", _damage_middle_layer)):
            with tempfile.TemporaryDirectory() as scratch:
                change(Path(shutil.copy(bundle.folder / bundle.model_file, scratch)))
                runs[name] = _infer(replace(bundle, folder=Path(scratch), companion_files=()), pattern)
    expected = _infer(bundle, pattern)
    return {name: max(deviation(found[key], expected[key]) for key in expected) for name, found in runs.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundles", nargs="+", type=Path)
    for folder in parser.parse_args().bundles:
        for run, worst in measure(read_bundle(folder)).items():
            print(f"{folder}  {run:34}{worst:.3f}")
