"""TensorRT's messages. Its own logger would print them to standard output, among the results."""

import logging
import re
from collections import deque
from typing import Any

_NO_MEMORY = re.compile(r"out ?of ?memory|insufficient (memory|workspace)|not be allocated|bad_alloc|NvMapMem", re.I)

log = logging.getLogger(__name__)
recent: deque[str] = deque(maxlen=200)  # warnings and errors


def make_logger(api: Any) -> Any:
    class Logger(api.ILogger):  # type: ignore[misc]
        def log(self, severity: Any, message: str) -> None:
            if int(severity) <= int(api.ILogger.Severity.WARNING):
                recent.append(message)
                log.warning("TensorRT: %s", message)

    return Logger()


def ran_out_of_memory() -> bool:
    return any(map(_NO_MEMORY.search, list(recent)))
