"""Publishing events and counts. Detection only adds to a queue, so no broker can hold it up."""

import logging
import secrets
import ssl
import sys
import threading
import time
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from edge.act.counters import PlaceCounter
from edge.act.events import Event
from edge.act.results import Result
from edge.act.settings import Mqtt
from edge.config.secrets import fill_secrets
from edge.outputs.claim import Claim
from edge.outputs.topics import OFFLINE, Topics
from edge.sources.frames import SourceStats
from edge.sources.tls import new_context
from edge.threads import start_thread
from targets.errors import UserError, first_line

log = logging.getLogger(__name__)
_KEEPALIVE_SECONDS, _LONGEST_RETRY_SECONDS, _CLOSE_SECONDS = 15, 4, 2
_BATCH = 100


def _tls_context(settings: Mqtt) -> ssl.SSLContext:
    try:
        context = new_context(settings.ca_file)
        if settings.cert_file:
            context.load_cert_chain(settings.cert_file, settings.key_file, password="")  # never prompt
    except OSError as error:
        raise UserError(
            f"cannot load mqtt.ca_file, cert_file or key_file ({error.strerror}); give readable, unencrypted PEM files"
        ) from error
    return context


class Publisher:
    """An output. Everything goes at QoS 1, in batches: the next leaves once the broker has acknowledged the last.

    So paho holds one batch at most, and what it sends again after an outage cannot overtake a newer count.
    """

    name, stopped = "MQTT", ""  # a broker that is down has a state of its own

    def __init__(self, settings: Mqtt, counters: Mapping[SourceStats, Sequence[PlaceCounter]]) -> None:
        self._settings, self._counters, self._moves, self._run = settings, counters, 0, secrets.token_hex(4)
        self._topics = topics = Topics(settings, counters)
        self._claim = Claim(topics, self._run)
        self.lost = 0  # events that newer ones pushed out of the queue
        self.waiting: deque[Event] = deque(maxlen=settings.queue)
        self.connected, self.problem = False, ""
        self._address = settings.host, settings.port or (8883 if settings.uses_tls else 1883)
        self._retained: dict[str, str] = {}  # what this connection has published
        self._sent = self._acknowledged = self._batch_events = 0
        self._lock, self._wake = threading.Lock(), threading.Event()
        self._deadline: float | None = None  # for closing
        self._thread: threading.Thread | None = None
        # A broker throws a client off when another comes with its id.
        self._client = client = Client(CallbackAPIVersion.VERSION2, f"{topics.device}_{self._run}")
        if settings.username:
            client.username_pw_set(fill_secrets(settings.username), fill_secrets(settings.password or "") or None)
        if settings.uses_tls:
            client.tls_set_context(_tls_context(settings))
        client.reconnect_delay_set(1, _LONGEST_RETRY_SECONDS)
        client.max_inflight_messages_set(0)
        client.on_connect, client.on_publish = self._on_connect, self._on_publish
        # paho calls this one while it handles the error.
        client.on_connect_fail = lambda *_: self._report(first_line(sys.exc_info()[1] or OSError("no connection")))
        client.on_disconnect, client.on_message = self._on_disconnect, self._on_message
        client.on_unsubscribe = self._on_caught_up

    def start(self) -> None:
        self._connect()
        self._thread = start_thread(self._publish)

    def _connect(self) -> None:
        self._client.will_set(self._topics.status, OFFLINE, qos=1, retain=True)
        self._client.connect_async(*self._address, keepalive=_KEEPALIVE_SECONDS)
        self._client.loop_start()

    def _move(self) -> None:
        """Leave the root to another runner. Only a new connection can have a new will."""
        taken, self.connected = self._topics.root, False
        self._client.on_disconnect = None
        self._client.disconnect()
        self._client.loop_stop()
        self._client.on_disconnect, self._moves = self._on_disconnect, self._moves + 1
        self._topics = Topics(self._settings, self._counters, self._moves)
        self._claim, self.connected = Claim(self._topics, self._run), False
        log.warning("%s is another runner's, so this one uses %s; set mqtt.topic to choose", taken, self._topics.root)
        self._connect()

    def write(self, result: Result) -> None:
        if not result.events:
            return
        with self._lock:
            before = self.lost
            self.lost += max(0, len(self.waiting) + len(result.events) - (self.waiting.maxlen or 0))
            self.waiting.extend(result.events)
        if self.lost and not before:
            log.warning("MQTT's queue is full, so the oldest events are lost; detection goes on")
        self._wake.set()

    def close(self) -> None:
        if not self._thread:
            return
        self._deadline = time.monotonic() + _CLOSE_SECONDS
        self._wake.set()
        self._thread.join()
        if undelivered := len(self.waiting) + min(self._batch_events, self._sent - self._acknowledged):
            log.warning("%d events did not reach the MQTT broker", undelivered)
        self._sign_off()

    def _sign_off(self) -> None:
        """This ends paho's thread, which is not joined, since it may be waiting to connect."""
        if self._claim.is_held:
            self._client.publish(self._topics.status, OFFLINE, qos=1, retain=True)  # a clean disconnect sends no will
        self._client.disconnect()

    def _publish(self) -> None:
        while self._deadline is None or (time.monotonic() < self._deadline and (self.connected or not self.problem)):
            self._wake.clear()
            is_closing, is_ready = self._deadline is not None, self.connected and self._acknowledged == self._sent
            if is_ready and self._claim.gives_way:
                self._move()
            elif is_ready and self._claim.is_decided and not self._send_batch() and is_closing and self._claim.is_held:
                return
            self._wake.wait(0.5)

    def _send_batch(self) -> bool:
        self._claim.take_if_free()
        events, known, wanted = [], self._retained, {self._topics.claim: self._claim.message()}
        if self._claim.is_held:
            with self._lock:
                events = [self.waiting.popleft() for _ in range(min(_BATCH, len(self.waiting)))]
            wanted |= self._topics.retained()
        self._batch_events = len(events)
        changed = {topic: payload for topic, payload in wanted.items() if known.get(topic) != payload}
        known |= changed
        self._sent += len(events) + len(changed)
        for event in events:
            self._client.publish(self._topics.of_event(event), event.to_json(), qos=1)
        for topic, payload in changed.items():
            self._client.publish(topic, payload, qos=1, retain=True)
        return bool(events or changed)

    def _on_publish(self, *_: object) -> None:
        self._acknowledged += 1
        if self._acknowledged == self._sent:
            self._wake.set()

    def _on_connect(self, client: Client, _data: Any, _flags: Any, reason: ReasonCode, _properties: Any) -> None:
        if reason.is_failure:
            self._report(f"the broker answered: {reason}")
            return
        if self._deadline and self._thread and not self._thread.is_alive():  # the answer came after closing
            self._sign_off()
            return
        log.info("MQTT is connected to %s:%d, under %s", *self._address, self._topics.root)
        self._retained, self.connected, self.problem = {}, True, ""  # a restarted broker may have forgotten it all
        topics = self._topics
        client.subscribe([(topic, 0) for topic in (topics.claim, topics.status, topics.spare_status) if topic])
        client.unsubscribe(topics.root)  # the answer comes after the retained messages
        self._wake.set()

    def _on_caught_up(self, *_: object) -> None:
        self._claim.decide()
        self._wake.set()

    def _on_message(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        text, topics = message.payload.decode(errors="replace"), self._topics
        if message.retain:
            self._claim.remember(message.topic, text)
        elif message.topic == topics.status and text == OFFLINE:  # from a rival, or the will of an earlier life
            self._retained, self.problem = {}, ""
        elif message.topic == topics.claim and (outranks := self._claim.outranks(text)) is not None:
            if outranks:
                self._retained = {}  # which answers it, and mends what it overwrote
            self._claim.gives_way |= topics.may_move and not outranks
            if not topics.may_move and not self.problem:
                self.problem = f"another runner publishes under {topics.root} too; give each its own mqtt.topic"
                log.warning("MQTT: %s", self.problem)
        self._wake.set()

    def _on_disconnect(self, *_: object) -> None:
        if self._deadline is None and (self.connected or not self.problem):
            self._report("the connection was closed")
        self.connected = False

    def _report(self, problem: str) -> None:
        if problem != self.problem:
            log.warning("MQTT at %s:%d is down, retrying: %s; check the broker and [mqtt]", *self._address, problem)
        self.problem = problem
        self._wake.set()
