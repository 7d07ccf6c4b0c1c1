"""The runner's web server. It answers from threads of its own."""

import errno
import io
import logging
import secrets
import shutil
import socket
import socketserver
import sys
import threading
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any

from edge.act.settings import Web
from edge.config.saved import MAX_BYTES
from edge.threads import start_thread
from edge.watch.access import read_token, refusal, token_refusal
from edge.watch.replies import Reply, as_text
from edge.watch.site import Site
from targets.errors import UserError

log = logging.getLogger(__name__)
MAX_CONNECTIONS = 64
_HEADERS = (
    ("Cache-Control", "no-store"),
    ("Cross-Origin-Resource-Policy", "same-origin"),
    ("Referrer-Policy", "no-referrer"),
    ("X-Content-Type-Options", "nosniff"),
    ("X-Frame-Options", "DENY"),
)


class _Handler(BaseHTTPRequestHandler):
    server: "WebServer"
    protocol_version = "HTTP/1.1"
    timeout = 10  # for a viewer that stops reading or asking
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        self.server.note_request(self.connection)
        self._send(self._reply(body=None))

    do_HEAD = do_GET

    def do_PUT(self) -> None:
        """No form can send this method, and a script on another site would need leave that is never given."""
        self.server.note_request(self.connection)
        length = self.headers.get("Content-Length", "")
        if length.isdecimal() and int(length) <= MAX_BYTES and "Transfer-Encoding" not in self.headers:
            self._send(self._reply(self.rfile.read(int(length))))
        else:
            status = HTTPStatus.REQUEST_ENTITY_TOO_LARGE if length.isdecimal() else HTTPStatus.LENGTH_REQUIRED
            reply = as_text(status, f"send at most {MAX_BYTES >> 20} MB, with a Content-Length")
            self._send(reply._replace(headers=(("Connection", "close"),)))

    def _send(self, reply: Reply) -> None:
        with io.BytesIO(reply.body) if isinstance(reply.body, bytes) else reply.body as body:
            self._send_headers(reply, length=body.seek(0, io.SEEK_END))
            if self.command != "HEAD":
                body.seek(0)
                shutil.copyfileobj(body, self.wfile)

    def _send_headers(self, reply: Reply, length: int) -> None:
        self.send_response_only(reply.status)
        for header in (*_HEADERS, *reply.headers):
            self.send_header(*header)
        if reply.status != HTTPStatus.NO_CONTENT:
            self.send_header("Content-Type", reply.content_type)
            self.send_header("Content-Length", str(length))
        self.end_headers()

    def _reply(self, body: bytes | None) -> Reply:
        site, (path, _, query) = self.server.site, self.path.partition("?")
        refused = refusal(self.headers, self.server.token, path, self.request_version)
        if body is not None and not refused:
            refused = token_refusal(self.headers, self.server.saving_token)
        if not refused:
            accept = self.headers.get("Accept", "")
            return site.answer(path, query, accept) if body is None else site.put(path, query, body)
        status, reply = refused[0], as_text(*refused)
        if status == HTTPStatus.UNAUTHORIZED:
            reply = site.page if path == "/" and site.page else reply  # the page asks for the token
            return reply._replace(status=status, headers=(*reply.headers, ("WWW-Authenticate", "Bearer")))
        return reply

    def log_message(self, *_: Any) -> None:
        """A request line may hold a token that someone put there."""


class WebServer(socketserver.ThreadingTCPServer):
    daemon_threads = allow_reuse_address = True
    request_queue_size = MAX_CONNECTIONS

    def __init__(self, settings: Web, site: Site) -> None:
        self.token, self.site = read_token(settings), site
        self.saving_token = self.token or secrets.token_hex(16)
        self._connections: dict[socket.socket, None] = {}  # the one that has been quiet for longest is first
        self._lock = threading.Lock()
        self.address_family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
        try:
            super().__init__((settings.host, settings.port), _Handler)
        except OSError as error:
            message = f"cannot serve on {settings.host} port {settings.port} ({error.strerror}); choose another"
            # A retry may find the port free, or the network up.
            may_pass = error.errno in (errno.EADDRINUSE, errno.EADDRNOTAVAIL)
            raise (RuntimeError if may_pass else UserError)(message) from error
        host = socket.gethostname() if settings.host in ("0.0.0.0", "::") else settings.host
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self.server_address[1]}"
        start_thread(self.serve_forever, 0.25)
        # A browser sends a link's fragment to no server. A token that the user chose is never shown.
        self.link = self.url if self.token else f"{self.url}/#token={self.saving_token}"
        log.info("serving %s%s", self.url, "" if settings.page else "/metrics")
        if settings.page and not self.token:
            log.info("to save zones, lines and masks on the page, open %s", self.link)

    def verify_request(self, request: Any, _address: Any) -> bool:
        """At the limit the quietest connection goes, so stalled viewers cannot lock out a health check."""
        with self._lock:
            if len(self._connections) >= MAX_CONNECTIONS:
                quietest = next(iter(self._connections))
                del self._connections[quietest]
                _hang_up(quietest)
            self._connections[request] = None
        return True

    def note_request(self, connection: socket.socket) -> None:
        with self._lock:
            if connection in self._connections:
                self._connections[connection] = self._connections.pop(connection)

    def shutdown_request(self, request: Any) -> None:
        with self._lock:
            self._connections.pop(request, None)
        super().shutdown_request(request)

    def handle_error(self, _request: Any, _address: Any) -> None:
        if not isinstance(error := sys.exc_info()[1], OSError | ValueError):  # those are the client's doing
            log.warning("the web server could not answer: %r", error)

    def close(self) -> None:
        self.shutdown()
        with self._lock:
            for connection in self._connections:
                _hang_up(connection)
        self.server_close()


def _hang_up(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
