"""OpenVINO on the CPU."""

import openvino

from targets.runtime import Outputs, Pixels, Session, SessionOptions


def open_session(options: SessionOptions) -> Session:
    core = openvino.Core()
    model = core.read_model(options.model)
    model.reshape(list(options.shape))
    settings = {
        "INFERENCE_PRECISION_HINT": "f32",  # the default is bf16 on some CPUs, which would change results
        "INFERENCE_NUM_THREADS": options.threads,
        "NUM_STREAMS": 1,
        "ENABLE_CPU_PINNING": False,  # several sessions would all be pinned to the first core
    }
    compiled = core.compile_model(model, "CPU", settings)
    request = compiled.create_infer_request()
    source = request.get_input_tensor().data
    outputs = {name: request.get_tensor(port).data for port in compiled.outputs for name in port.get_names()}

    def run(pixels: Pixels) -> Outputs:
        source[...] = pixels
        request.infer(share_outputs=True)
        return outputs

    return run
