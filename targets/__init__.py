"""One record for each target. Its runtime is imported only on request."""

import importlib
import os
from typing import TYPE_CHECKING, NamedTuple

from targets.errors import UserError, install_command

if TYPE_CHECKING:  # it loads NumPy, which commands put off
    from targets.runtime import Session, SessionOptions

# Both libraries report usage on import unless these are set first.
os.environ.setdefault("OPENVINO_TELEMETRY_OPTOUT", "1")
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


class Scheme(NamedTuple):
    """A runtime's integer arithmetic, as far as calibration must know it."""

    symmetric: bool = False  # zero is always the middle code
    integer_only: bool = False  # what other runtimes keep in float inside a fused layer is rounded too
    saturates: bool = False  # the products of two neighbouring channels are summed in 16 bits
    equalised_share: float = 1.0  # how much of equalisation's benefit to buy, where it costs an operator


class Target(NamedTuple):
    name: str  # also that of its extra, and of its writer in `converters.writers`
    runtime: str
    module: str  # has open_session(SessionOptions), and describe() for the runtime's version
    scheme: Scheme | None  # None is float
    gpu_workers: int = 0  # on a GPU: one prepares a frame while another's is being inferred
    stand_in: str | None = None  # the target whose runtime runs this one's bundles on a workstation
    canvases: tuple[tuple[float, float], ...] = ()  # for changed regions, as shares of the input's long side

    @property
    def checked_on(self) -> "Target":
        return TARGETS[self.stand_in or self.name]

    def open_session(self, options: "SessionOptions") -> "Session":
        try:
            session: Session = importlib.import_module(self.module).open_session(options)
        except ModuleNotFoundError as error:
            raise UserError(f"the {self.name} runtime needs {error.name}; run: {install_command(self.name)}") from error
        return session


# Each canvas is another copy of the model: 10 MB in LiteRT, up to 35 MB in OpenVINO, and an engine in TensorRT.
# None is tiny, as a model with attention then misses more of the smallest objects.
_FEW = ((0.3, 0.55), (0.5, 0.6))
_MANY = (*_FEW, (0.45, 0.25), (0.25, 0.55), (0.6, 0.3), (0.35, 0.6))
# XNNPACK fuses a whole activation into one look-up table, unless it has a gain per channel. OpenVINO fuses gains too.
RPI = Target("rpi", "LiteRT", "targets.litert", Scheme(integer_only=True, equalised_share=0.45), canvases=_MANY)
INTEL = Target("intel", "OpenVINO", "targets.openvino", Scheme(saturates=True), canvases=_FEW)
JETSON = Target(
    "jetson", "TensorRT", "targets.tensorrt.session", Scheme(symmetric=True, equalised_share=0.92), 2, "onnx"
)
FLOAT = Target("onnx", "onnxruntime", "targets.onnxruntime", None, canvases=_FEW)
TARGETS = {target.name: target for target in (RPI, INTEL, JETSON, FLOAT)}
