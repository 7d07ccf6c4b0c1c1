import json
import re
import socket

import pytest

import edge
from edge import UserError
from edge.act.settings import Web, Zone
from edge.config import Source
from edge.config.choices import Clips, Webhook
from edge.stream.runner import Runner
from tests.act.rigs import events_of, get, running, write_crossing
from tests.stream.rigs import wait_for


def test_health_metrics_and_events_name_the_version_and_the_model(model, mjpeg):
    with running(mjpeg().start().url, model=model, web=Web(port=0), zones=[Zone("all")]) as (runner, results):
        event = json.loads(wait_for(lambda: events_of(list(results)))[0].to_json())
        health, metrics = json.loads(get(runner, "/health")[1]), get(runner, "/metrics")[1].decode()
    assert event["version"] == health["version"] == edge.__version__
    assert event["model"] == health["model"] and re.fullmatch(r"model@[0-9a-f]{8}", health["model"])
    assert f'edge_yolo_info{{model="{health["model"]}",version="{edge.__version__}"}} 1.0' in metrics


def test_a_sources_name_takes_variables_and_its_zones_follow(model, tmp_path, monkeypatch):
    monkeypatch.delenv("HOSTNAME", raising=False)
    source = Source(source=str(write_crossing(tmp_path / "v.mp4")), name="${HOSTNAME} ${DOOR}")
    with pytest.raises(UserError, match=r"\$\{DOOR\} has no value"):
        Runner(source, model=model)
    monkeypatch.setenv("DOOR", "north")
    with Runner(source, model=model, zones=[Zone("all", source=source.name)]) as runner:
        assert {event.source for event in events_of(runner)} == {f"{socket.gethostname()} north"}


def test_clips_and_webhooks_follow_a_sources_name(model, tmp_path, monkeypatch):
    monkeypatch.setenv("DOOR", "north")
    source = Source(source=str(write_crossing(tmp_path / "v.mp4")), name="${DOOR}")
    tables = {"clips": Clips(sources=["${DOOR}"]), "webhooks": [Webhook("http://127.0.0.1", sources=["${DOOR}"])]}
    config = Runner(source, model=model, history=tmp_path / "history", **tables).config
    assert config.clips.sources == config.webhooks[0].sources == ("north",)
