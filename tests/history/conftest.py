import time

import pytest

from edge.outputs.history import clock, recorder
from tests.act.conftest import model  # noqa: F401
from tests.history.rigs import Clocks
from tests.stream.conftest import mjpeg  # noqa: F401


@pytest.fixture
def clocks(monkeypatch):
    fake = Clocks()
    monkeypatch.setattr(time, "time", lambda: fake.wall)
    for module in (clock, recorder):
        monkeypatch.setattr(module, "tick", lambda: fake.tick)
    monkeypatch.setattr(recorder, "SAVE_SECONDS", 0.01)
    monkeypatch.setattr(recorder, "_RETRY_SECONDS", 0.01)
    return fake
