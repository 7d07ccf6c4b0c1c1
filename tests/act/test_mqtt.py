import json
import re
import signal
import subprocess
from contextlib import contextmanager

import jinja2
import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from benchmarks.mosquitto import PROGRAM, Mosquitto
from edge.act.settings import Line, Mqtt, Web, Zone
from edge.config import Source
from edge.outputs.topics import level
from edge.stream.runner import Runner
from tests.act.rigs import ALL_THREE, EMPTY, MIDDLE, NAMES, events_of, get, running, save, wait_for_more, write_crossing
from tests.certificates import certificate
from tests.stream.rigs import Service, wait_for

pytestmark = pytest.mark.skipif(not PROGRAM, reason="needs mosquitto")


@contextmanager
def listening(broker, prepare=lambda client: None):
    """Each message's topic and text. The session outlives a restart of a broker that persists."""
    messages, subscribed = [], []
    client = Client(CallbackAPIVersion.VERSION2, "listener", clean_session=False)
    client.on_message = lambda _client, _data, message: messages.append((message.topic, message.payload.decode()))
    client.on_subscribe = lambda *_: subscribed.append(True)
    prepare(client)
    client.connect("127.0.0.1", broker.port)
    client.subscribe("#", qos=1)
    client.loop_start()
    try:
        wait_for(lambda: subscribed)
        yield messages
    finally:
        client.disconnect()


def events_in(messages):
    return [json.loads(text) for topic, text in list(messages) if "/events/" in topic]


def test_a_name_is_one_level_of_a_topic():
    assert [level(name) for name in ("a/+/#", "%2F", "Tür 1", "\0\n", "")] == [
        "a%2F%2B%2F%23",
        "%252F",
        "Tür 1",
        "%00%0A",
        "%",
    ]


def test_events_counts_and_discovery(model, tmp_path):
    source = Source(source=str(write_crossing(tmp_path / "v.mp4")), name="yard/#")
    places = {"lines": [Line("{{ gate }}", MIDDLE)], "zones": [Zone("all", classes=NAMES[:2])]}
    with Mosquitto(tmp_path) as broker, listening(broker) as messages:
        mqtt = Mqtt("127.0.0.1", broker.port, topic="home/cam", home_assistant=True)
        with Runner(source, model=model, mqtt=mqtt, **places) as runner:
            events = events_of(runner)
        wait_for(lambda: dict(messages).get("home/cam/status") == "offline")
    latest = dict(messages)
    assert events_in(messages) == [json.loads(event.to_json()) for event in events]
    assert json.loads(latest["home/cam/events/yard%2F%23/{{ gate }}/a%2F%2B%2F%23"])["label"] == "a/+/#"
    assert json.loads(latest["home/cam/counts/yard%2F%23/all/<b>x<%2Fb>"]) == {"present": 1, "entered": 1, "left": 0}

    entities = {topic: json.loads(text) for topic, text in latest.items() if topic.startswith("homeassistant/")}
    assert len({entity["unique_id"] for entity in entities.values()}) == len(entities) == 15
    states = {}
    for topic, entity in entities.items():
        assert re.fullmatch(r"homeassistant/(binary_)?sensor/[\w-]+/[\w-]+/config", topic, re.ASCII)
        assert all(each["topic"] in latest for each in [*entity["availability"], {"topic": entity["state_topic"]}])
        if template := entity.get("value_template"):
            states[entity["name"]] = jinja2.Template(template).render(
                value_json=json.loads(latest[entity["state_topic"]])
            )
    assert {"{{ gate }} left": "1", "all present": "2", "all a/+/# occupied": "ON"}.items() <= states.items()


def test_events_wait_for_a_killed_broker_and_overflow_is_counted(model, mjpeg, tmp_path):
    camera = mjpeg(EMPTY).start()
    with Mosquitto(tmp_path, "allow_anonymous true\npersistence true") as broker, listening(broker) as messages:
        mqtt = Mqtt("127.0.0.1", broker.port, topic="cam", queue=4)
        settings = {"model": model, "mqtt": mqtt, "track_memory": 0.1, "web": Web(port=0)}
        with running(Source(source=camera.url, name="door"), **settings) as (runner, results):
            wait_for(lambda: dict(messages).get("cam/sources/door") == "online")
            broker.process.send_signal(signal.SIGUSR1)  # save the listener's session
            wait_for((tmp_path / "mosquitto.db").exists)
            broker.kill()
            wait_for(lambda: not runner.state().broker.connected)
            for image, count in ((ALL_THREE, 3), (EMPTY, 6)):
                camera.show(image)
                wait_for(lambda count=count: len(events_of(list(results))) == count)
            status, metrics = get(runner, "/metrics")
            assert b'edge_yolo_output_lost_total{output="mqtt"} 2.0' in metrics
            assert b"edge_yolo_mqtt_waiting_events 4.0" in metrics
            status, health = get(runner, "/health")
            assert (status, b"MQTT is down" in health) == (200, True)

            broker.start()
            wait_for(lambda: json.loads(dict(messages)["cam/counts/door/picture"])["left"] == 3)
            assert events_in(messages) == [json.loads(event.to_json()) for event in events_of(list(results))[2:]]

            broker.process.send_signal(signal.SIGSTOP)
            camera.show(ALL_THREE)
            wait_for(lambda: len(events_of(list(results))) == 9)
            wait_for_more(results)
            broker.process.send_signal(signal.SIGCONT)
            wait_for(lambda: len(events_in(messages)) == 7)
            camera.mode = "cut"
            wait_for(lambda: dict(messages)["cam/sources/door"] == "offline")


@pytest.fixture
def secure_broker(tmp_path):
    """It wants TLS, a client certificate and a password. One self-signed certificate serves for all."""
    certificate(tmp_path / "cert.pem")
    subprocess.run(["mosquitto_passwd", "-c", "-b", "passwords", "me", "hunter2"], cwd=tmp_path, check=True)
    settings = "cafile cert.pem\ncertfile cert.pem\nkeyfile cert.key\nrequire_certificate true\npassword_file passwords"
    with Mosquitto(tmp_path, settings) as broker:
        yield broker


def test_tls_credentials_and_the_last_will(model, mjpeg, secure_broker, tmp_path):
    def log_in(client):
        client.tls_set(*(str(tmp_path / name) for name in ("cert.pem", "cert.pem", "cert.key")))
        client.username_pw_set("me", "hunter2")

    (tmp_path / "edge.toml").write_text(
        f'version = 1\n[mqtt]\nhost = "127.0.0.1"\nport = {secure_broker.port}\ntopic = "cam"\nusername = "me"\n'
        'password = "${SECRET}"\nca_file = "cert.pem"\ncert_file = "cert.pem"\nkey_file = "cert.key"\n'
    )
    url = mjpeg().start().url.replace("//", "//admin:hunter2@")
    arguments = ["--config", tmp_path / "edge.toml", "--model", model, "--source", url]
    with listening(secure_broker, log_in) as messages, Service(*arguments, SECRET="hunter2") as service:
        wait_for(lambda: events_in(messages) and dict(messages).get("cam/status") == "online")
        service.end(signal.SIGKILL)
        wait_for(lambda: dict(messages)["cam/status"] == "offline")
    assert "hunter2" not in str([messages, service.log])


@pytest.mark.parametrize(("trusted", "reason"), [(True, "Not authorized"), (False, "certificate verify failed")])
def test_a_refusal_is_explained_while_detection_goes_on(model, mjpeg, secure_broker, tmp_path, caplog, trusted, reason):
    files = {"cert_file": tmp_path / "cert.pem", "key_file": tmp_path / "cert.key"}
    files |= {"ca_file": tmp_path / "cert.pem"} if trusted else {}
    mqtt = Mqtt("127.0.0.1", secure_broker.port, "me", "mistyped", **files)
    with running(mjpeg().start().url, model=model, mqtt=mqtt) as (_, results):
        wait_for(lambda: reason in caplog.text)
        wait_for_more(results)
    assert "mistyped" not in caplog.text


def test_topics_and_entities_follow_the_page(model, mjpeg, tmp_path):
    def retained(part):
        return {topic for topic, text in dict(list(messages)).items() if text and part in topic}

    with Mosquitto(tmp_path) as broker, listening(broker) as messages:
        mqtt = Mqtt("127.0.0.1", broker.port, topic="cam", home_assistant=True)
        source = Source(source=mjpeg(ALL_THREE).start().url, name="yard")
        with running(source, model=model, mqtt=mqtt, web=Web(port=0), state=tmp_path) as (runner, _):
            wait_for(lambda: retained("/counts/") == {"cam/counts/yard/picture"})
            save(runner, [{"kind": "zone", "name": "porch", "classes": ["blue"]}])
            wait_for(lambda: retained("/counts/") == {"cam/counts/yard/porch", "cam/counts/yard/porch/blue"})
            wait_for(lambda: len(retained("yard_porch")) == 4 and not retained("yard_picture"))
            wait_for(lambda: "porch" in [event["place"] for event in events_in(messages)])
