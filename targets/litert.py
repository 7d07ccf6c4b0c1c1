"""LiteRT, or tflite-runtime where only that installs."""

import sys
from typing import Any

import numpy as np

from targets.runtime import Outputs, Pixels, Session, SessionOptions


def _interpreter_class() -> Any:
    try:
        from ai_edge_litert.interpreter import Interpreter
    except ModuleNotFoundError as missing:
        try:
            from tflite_runtime.interpreter import Interpreter
        except ModuleNotFoundError:
            raise missing from None
    return Interpreter


def describe() -> str:
    package = _interpreter_class().__module__.partition(".")[0]
    return f"{package} {sys.modules[package].__version__}"


def load_interpreter(options: SessionOptions) -> Any:
    interpreter = _interpreter_class()(model_content=options.model.read(), num_threads=options.threads)
    interpreter.resize_tensor_input(interpreter.get_input_details()[0]["index"], options.shape)
    interpreter.allocate_tensors()
    return interpreter


def open_session(options: SessionOptions) -> Session:
    interpreter = load_interpreter(options)
    source = interpreter.tensor(interpreter.get_input_details()[0]["index"])
    outputs = {detail["name"]: detail["index"] for detail in interpreter.get_output_details()}

    def run(pixels: Pixels) -> Outputs:
        # Flipping the top bit turns a byte into the int8 of zero point -128.
        np.bitwise_xor(pixels, 128, out=source().view(np.uint8))
        interpreter.invoke()
        return {name: interpreter.get_tensor(index) for name, index in outputs.items()}

    return run
