"""onnxruntime on the CPU: runs float bundles, and jetson bundles away from a Jetson."""

import onnxruntime

from targets.runtime import Outputs, Pixels, Session, SessionOptions


def describe() -> str:
    return f"onnxruntime {onnxruntime.__version__}"


def open_session(options: SessionOptions) -> Session:
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = options.threads
    settings.log_severity_level = 3
    # Fused integer kernels would saturate without VNNI, and would quantise what TensorRT leaves in float.
    settings.add_session_config_entry("session.disable_quant_qdq", "1")
    settings.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(options.model.read(), settings, providers=["CPUExecutionProvider"])
    source = session.get_inputs()[0].name
    names = [output.name for output in session.get_outputs()]

    def run(pixels: Pixels) -> Outputs:
        return dict(zip(names, session.run(names, {source: pixels}), strict=True))

    return run
