"""One module per board. Each has `open_session(SessionOptions) -> Session` and is imported only on request."""

import importlib
import os
from typing import TYPE_CHECKING

from targets.errors import UserError

if TYPE_CHECKING:  # it loads NumPy, which commands put off
    from targets.runtime import Session, SessionOptions

# Both libraries report usage on import unless these are set first.
os.environ.setdefault("OPENVINO_TELEMETRY_OPTOUT", "1")
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

TARGETS = ("rpi", "intel", "jetson", "onnx")


def open_session(runtime: str, options: "SessionOptions") -> "Session":
    """Load a model into the runtime of the target named `runtime`."""
    try:
        session: Session = importlib.import_module(f"targets.{runtime}").open_session(options)
    except ModuleNotFoundError as error:
        raise UserError(
            f"the {runtime} runtime needs {error.name}; in the edge-yolo folder run: pip install '.[{runtime}]'"
        ) from error
    return session
