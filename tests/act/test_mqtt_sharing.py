"""Several runners on one real broker. Publishers stand in for whole runners."""

import json
import socket
import ssl
from contextlib import ExitStack, closing

import pytest
from paho.mqtt.publish import single

from benchmarks.mosquitto import PROGRAM, Mosquitto
from edge.act.settings import Mqtt
from edge.outputs import claim
from edge.outputs.mqtt import Publisher
from edge.sources.frames import SourceStats
from targets.errors import UserError
from tests.act.test_mqtt import listening
from tests.certificates import certificate
from tests.stream.rigs import wait_for

pytestmark = pytest.mark.skipif(not PROGRAM, reason="needs mosquitto")
ROOT = "edge-yolo/raspberrypi"


class Site:
    def __init__(self, broker, stack):
        self.broker, self.stack, self.messages = broker, stack, stack.enter_context(listening(broker))

    def start(self, source, **settings):
        publisher = Publisher(Mqtt("127.0.0.1", self.broker.port, **settings), {SourceStats(source): []})
        self.stack.enter_context(closing(publisher)).start()
        return publisher

    def online(self):
        latest = dict(self.messages)
        return {topic.removesuffix("/status") for topic in latest if latest[topic] == "online"}

    def roots_of(self, source):
        return {topic.partition("/sources/")[0] for topic, _ in self.messages if topic.endswith(f"/sources/{source}")}

    def publish(self, topic, text):
        single(topic, text, 1, True, "127.0.0.1", self.broker.port)


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "raspberrypi")
    with Mosquitto(tmp_path) as broker, ExitStack() as stack:
        yield Site(broker, stack)


def test_a_lone_runner_keeps_the_released_topics_and_entities(site):
    site.start("door", home_assistant=True)
    wait_for(lambda: site.online() == {ROOT})
    (entity,) = (json.loads(text) for topic, text in site.messages if topic.startswith("homeassistant/"))
    assert entity["unique_id"] == "edge_yolo_raspberrypi_d107d87e_door_camera_b863c79c"


def test_a_second_board_of_the_same_name_gets_its_own_topics_whichever_boots_first(site, monkeypatch, caplog):
    monkeypatch.setattr(claim, "ANSWER_SECONDS", 30)
    first = site.start("door")
    wait_for(site.online)
    second = site.start("yard")
    (spare,) = wait_for(lambda: site.online() - {ROOT})
    assert first.connected and "is down" not in caplog.text and (f"{ROOT}/status", "offline") not in site.messages
    first.close(), second.close()
    wait_for(lambda: not site.online())
    site.start("yard")
    assert wait_for(site.online) == {spare}
    site.start("door")
    wait_for(lambda: len(site.online()) == 2)
    assert (site.roots_of("door"), site.roots_of("yard")) == ({ROOT}, {spare})


def test_twins_that_start_together_part_and_a_lone_one_returns_to_the_root(site):
    twins = [site.start("door") for _ in range(3)]
    wait_for(lambda: len(site.online()) == 3)
    for twin in twins:
        twin.close()
    wait_for(lambda: not site.online())
    site.start("door")
    assert wait_for(site.online) == {ROOT}


def test_what_a_power_cut_left_behind_is_taken_over_and_its_late_will_is_corrected(site):
    site.publish(f"{ROOT}/runner", '{"setup": "other", "rank": [false, 1, "dead"]}')
    site.publish(f"{ROOT}/status", "online")
    site.start("door")
    assert wait_for(lambda: site.roots_of("door")) == {ROOT}
    site.publish(f"{ROOT}/runner", "[]")
    site.publish(f"{ROOT}/status", "offline")
    wait_for(lambda: (f"{ROOT}/status", "offline") in site.messages and site.online() == {ROOT})


def test_a_chosen_topic_is_kept_and_both_runners_report_the_clash(site, caplog):
    both = [site.start(name, topic="home/cam") for name in ("door", "yard")]
    wait_for(lambda: all("give each its own mqtt.topic" in each.problem for each in both))
    assert all(each.connected for each in both) and "is down" not in caplog.text
    both[0].close()
    wait_for(lambda: not both[1].problem and site.online() == {"home/cam"})


def test_a_topic_takes_variables(site, monkeypatch):
    monkeypatch.setenv("PLACE", "barn")
    site.start("door", topic="farm/${PLACE}")
    assert wait_for(site.online) == {"farm/barn"}
    monkeypatch.setenv("PLACE", "#")
    with pytest.raises(UserError, match="is no topic once"):
        site.start("door", topic="farm/${PLACE}")


@pytest.mark.parametrize("trusted", ["ca.pem", "cert.pem"])
def test_a_home_made_authority_or_its_certificate_is_trusted_under_python_3_13s_default(tmp_path, monkeypatch, trusted):
    certificate(tmp_path / "cert.pem", certificate(tmp_path / "ca.pem"))  # as usual, without a key usage

    def strict_context(create=ssl.create_default_context, **options):
        (context := create(**options)).verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", strict_context)
    with (
        Mosquitto(tmp_path, "certfile cert.pem\nkeyfile cert.key\nallow_anonymous true") as broker,
        closing(Publisher(Mqtt("127.0.0.1", broker.port, ca_file=tmp_path / trusted), {})) as publisher,
    ):
        publisher.start()
        wait_for(lambda: publisher.connected or publisher.problem)
        assert publisher.problem == ""
