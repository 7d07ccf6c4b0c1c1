"""Posting events to a web address. Any part of its URL or headers may be a secret, so neither is ever shown."""

import logging
import re
import secrets
import socket
import ssl
import threading
import time
from base64 import b64encode
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

from edge.act.events import Event
from edge.act.results import Result
from edge.config.choices import Webhook
from edge.config.secrets import fill_secrets
from edge.sources.tls import reason_of, tls_context
from edge.threads import start_thread
from targets.errors import UserError

log = logging.getLogger(__name__)
FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS, _LONGEST_WAIT_SECONDS = 1.0, 30, 600
_CLOSE_SECONDS = 2
_TRIES_FOR_500 = 5  # the event itself may be what the server fails on, and it must not hold up the others for ever
_OWN_HEADERS = ("content-length", "transfer-encoding")


class _Failure(NamedTuple):
    reason: str
    tries: float = float("inf")  # that one event gets
    wait: float = 0  # seconds that the server asked for


class _Receiver:
    """It follows no redirect and uses no proxy, so nothing goes anywhere but to the address that was given."""

    def __init__(self, settings: Webhook, name: str) -> None:
        try:
            url = urlsplit(fill_secrets(settings.url).strip())
            self._host, self._port = (url.hostname or "").encode("idna").decode(), url.port
            if url.scheme not in ("http", "https") or not re.fullmatch(r"[\w.:%-]+", self._host):
                raise ValueError
            target = (url.path or "/") + (f"?{url.query}" if url.query else "")
            self._target = quote(target, safe="/?%:@!$&'()*+,;=[]")
        except ValueError:
            raise UserError(
                f"the url of {name} is not understood; write http:// or https://, a host and a path"
            ) from None
        if settings.ca_file and url.scheme == "http":
            raise UserError(f"{name} has a ca_file, which http:// would ignore; write https://, or leave it out")
        self._tls = tls_context(settings.ca_file, True) if url.scheme == "https" else None
        self._timeout = settings.timeout
        self._headers = {"Content-Type": b"application/json", "User-Agent": b"edge-yolo"}
        if url.username is not None:
            login = f"{unquote(url.username)}:{unquote(url.password or '')}"
            self._headers["Authorization"] = b"Basic " + b64encode(login.encode())
        for key, template in settings.headers.items():
            value = fill_secrets(template).strip()
            if not (re.fullmatch(r"[\w-]+", key, re.ASCII) and value.isprintable()) or key.lower() in _OWN_HEADERS:
                raise UserError(f"{name} has a header that cannot be sent; give a plain name, and one line of text")
            self._headers[key.title()] = value.encode()

    def post(self, body: bytes, key: str) -> _Failure | None:
        if self._tls:
            link: HTTPConnection = HTTPSConnection(
                self._host, self._port or 443, timeout=self._timeout, context=self._tls
            )
        else:
            link = HTTPConnection(self._host, self._port or 80, timeout=self._timeout)
        # The socket's own time-out never ends an answer that trickles in.
        timer = threading.Timer(self._timeout, _cut, [link])
        timer.daemon = True
        timer.start()
        began = time.monotonic()
        try:
            with closing(link):
                link.request("POST", self._target, body, self._headers | {"Idempotency-Key": key.encode()})
                with link.getresponse() as reply:
                    return _judge(reply.status, reply.getheader("Retry-After", ""))
        except ssl.SSLCertVerificationError as error:
            cause = reason_of(error)
            return _Failure(f"its TLS certificate is not trusted ({cause}); give it or its authority as ca_file")
        except (OSError, HTTPException) as error:
            if time.monotonic() - began >= self._timeout:
                return _Failure(f"no answer within {self._timeout:g} s; check the server, or raise timeout")
            return _Failure(f"{getattr(error, 'strerror', None) or 'no HTTP answer'}; check the server and the url")
        finally:
            timer.cancel()


def _cut(link: HTTPConnection) -> None:
    if connection := link.sock:
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)


def _judge(status: int, retry_after: str) -> _Failure | None:
    if 200 <= status < 300:
        return None
    if status in (408, 425, 429) or status >= 500:
        wait = min(float(retry_after), _LONGEST_WAIT_SECONDS) if retry_after.isdecimal() else 0
        failure = _Failure(f"it answers {status}; check the server", wait=wait)
        return failure._replace(tries=_TRIES_FOR_500) if status == 500 else failure
    cure = "redirects are not followed, so give the final url" if status < 400 else "check the url and the headers"
    return _Failure(f"it answers {status}; {cure}", tries=1)


class Poster:
    """An output. Events leave one at a time, in order, each until it is taken or refused."""

    stopped = ""  # a server that fails is only a warning, as its events wait

    def __init__(self, settings: Webhook, name: str, chosen: Callable[[Event], bool], *, live: bool) -> None:
        self.name, self._receiver, self._chosen, self._live = name, _Receiver(settings, name), chosen, live
        self.lost, self.problem = 0, ""
        self._waiting: deque[Event] = deque(maxlen=settings.queue)
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None
        self._is_sending = self._is_closed = False

    def write(self, result: Result) -> None:
        for event in filter(self._chosen, result.events):
            with self._changed:
                self._thread = self._thread or start_thread(self._post_all)
                if not self._live:  # a recording waits for a server that works
                    self._changed.wait_for(lambda: len(self._waiting) != self._waiting.maxlen or self.problem)
                if len(self._waiting) == self._waiting.maxlen:
                    if not self.lost:
                        log.warning("the queue of %s is full, so the oldest events are lost", self.name)
                    self.lost += 1
                self._waiting.append(event)
                self._changed.notify_all()

    def _post_all(self) -> None:
        while True:
            with self._changed:
                self._is_sending = False
                self._changed.notify_all()
                self._changed.wait_for(lambda: self._waiting or self._is_closed)
                if self._is_closed:
                    return
                event, self._is_sending = self._waiting.popleft(), True
            self._post(event.to_json().encode(), secrets.token_hex(16))

    def _post(self, body: bytes, key: str) -> None:
        delay, tries = FIRST_RETRY_SECONDS, 0
        while failure := self._receiver.post(body, key):
            with self._changed:
                if failure.reason != self.problem:
                    log.warning("%s fails: %s", self.name, failure.reason)
                self.problem, tries = failure.reason, tries + 1
                self._changed.notify_all()
                if tries >= failure.tries:
                    self.lost += 1
                    return
                if self._changed.wait_for(lambda: self._is_closed, max(delay, failure.wait)):
                    return
            delay = min(2 * delay, _LONGEST_RETRY_SECONDS)
        if self.problem:
            log.info("%s works again", self.name)
        self.problem = ""

    def close(self) -> None:
        def is_done() -> bool:
            return not (self._waiting or self._is_sending)

        with self._changed:
            if not self._live:
                self._changed.wait_for(lambda: is_done() or self.problem)
            self._changed.wait_for(is_done, _CLOSE_SECONDS)
            if undelivered := self.lost + len(self._waiting) + self._is_sending:
                log.warning("%d events did not reach %s", undelivered, self.name)
            self._is_closed = True
            self._changed.notify_all()
