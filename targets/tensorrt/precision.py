"""INT8 or FP16. Where TensorRT cannot fuse a Q/DQ graph, FP16 is the faster, and only the board can tell."""

import logging
import statistics
import time
from collections.abc import Callable, Mapping

from targets.engine_cache import EngineCache
from targets.errors import UserError
from targets.held_file import HeldFile
from targets.runtime import Pixels, SelfTest, Session, SessionOptions
from targets.tensorrt.cuda import CPU_HINT, CudaError
from targets.tensorrt.engines import cache_key

_TIMED_RUNS = 30

log = logging.getLogger(__name__)
_provisional: dict[str, str] = {}  # choices made while an engine lacked memory, which the next start makes again


def _milliseconds(sessions: Mapping[str, Session], pixels: Pixels) -> dict[str, float]:
    """The sessions take turns, so that rising clocks and other users of the GPU affect them alike."""
    runs: dict[str, list[float]] = {precision: [] for precision in sessions}
    for _ in range(_TIMED_RUNS):
        for precision, session in sessions.items():
            started = time.perf_counter()
            session(pixels)
            runs[precision].append(1000 * (time.perf_counter() - started))
    return {precision: statistics.median(times) for precision, times in runs.items()}


def _sound_sessions(
    models: Mapping[str, HeldFile], selftest: SelfTest, open_model: Callable[[HeldFile], Session]
) -> tuple[dict[str, Session], bool]:
    """Those that build and pass, and whether another might at a later start."""
    sessions, failures = {}, []
    for precision, model in models.items():
        try:
            session = open_model(model)
            if not selftest.passes(session(selftest.pixels)):
                raise UserError(f"it fails its self-test; convert it again, and run `edge-yolo doctor`; {CPU_HINT}")
            sessions[precision] = session
        except (UserError, CudaError) as error:
            log.warning("the %s engine cannot be used: %s", precision, str(error).partition("; ")[0])
            failures.append(error)
    transient = next((error for error in failures if isinstance(error, CudaError)), None)
    if not sessions:
        raise transient or UserError(f"neither the INT8 nor the FP16 engine works: {failures[0]}")
    return sessions, transient is not None


def choose_model(options: SessionOptions, open_session: Callable[[SessionOptions], Session]) -> HeldFile:
    """The faster of the engines that pass the self-test. One trial decides for every input size."""
    if not options.companions:
        return options.model
    models = {"INT8": options.model, "FP16": options.companions[0]}
    store, name = EngineCache("tensorrt"), f"{cache_key(*(model.sha256 for model in models.values()))}.choice"
    if chosen := (store.read(name) or b"").decode() or _provisional.get(name):
        return models[chosen]
    if not (selftest := options.read_selftest()):
        return options.model
    trial = options._replace(shape=selftest.shape)
    sessions, is_provisional = _sound_sessions(
        models, selftest, lambda model: open_session(trial._replace(model=model))
    )
    with store.building():  # another process's build would spoil the timing
        times = _milliseconds(sessions, selftest.pixels)
        chosen = min(times, key=times.__getitem__)
        if is_provisional:
            _provisional[name] = chosen
        else:
            store.write(name, chosen.encode())
    log.info("keeping the %s engine: %s", chosen, ", ".join(f"{each} takes {ms:.2f} ms" for each, ms in times.items()))
    return models[chosen]
