"""TLS done by Python: which certificates to trust, saying why one fails, and fetching a playlist's parts."""

import re
import socket
import ssl
from base64 import b64encode
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from http.client import HTTPException
from io import BytesIO
from pathlib import Path
from urllib import request
from urllib.parse import unquote, urlsplit

from targets.errors import UserError

MAX_SEGMENT_BYTES = 256 << 20
_HANDSHAKE_SECONDS = 3
_LOGIN = re.compile(r"^(\w+://)([^/?#]*)@")  # urlsplit refuses some passwords, and quotes them


def new_context(ca_file: Path | None) -> ssl.SSLContext:
    """As FFmpeg does, it trusts a server's own certificate, and the home-made authorities that Python 3.13 rejects."""
    context = ssl.create_default_context(cafile=ca_file)
    context.verify_flags = context.verify_flags & ~ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
    return context


@lru_cache(maxsize=64)
def tls_context(ca_file: Path | None, verify: bool) -> ssl.SSLContext:
    """It is shared, so callers must not change it."""
    try:
        context = new_context(ca_file)
    except OSError as error:
        raise UserError(f"cannot load ca_file {ca_file} ({error.strerror}); give a certificate in PEM form") from error
    if not verify:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def refusal(url: str, default_port: int, ca_file: Path | None) -> str:
    """Why the server's certificate is not trusted, if that is so. Nothing is sent but a handshake."""
    with suppress(OSError, ValueError):
        parts = urlsplit(_without_login(url))
        if not parts.hostname:
            return ""
        with socket.create_connection((parts.hostname, parts.port or default_port), _HANDSHAKE_SECONDS) as link:
            try:
                tls_context(ca_file, True).wrap_socket(link, server_hostname=parts.hostname).close()
            except ssl.SSLCertVerificationError as error:
                return reason_of(error)
    return ""


def reason_of(error: ssl.SSLCertVerificationError) -> str:
    return error.verify_message.partition(",")[0]  # the rest quotes the host, which may be a secret


def _decrypted(segment: bytes, key: str, iv: str) -> bytes:
    """AES-128, which Python lacks and FFmpeg has. What cannot be decrypted is empty."""
    import av  # MQTT and webhooks use this module too, and do not wait for it to load

    options = {"key": key, "iv": iv, "protocol_whitelist": "crypto,data", "raw_packet_size": str(1 << 16)}
    try:
        with av.open(f"crypto+data:a/b;base64,{b64encode(segment).decode()}", "r", "data", options) as container:
            return b"".join(bytes(packet) for packet in container.demux() if packet.size)
    except av.FFmpegError:
        return b""


def _without_login(url: str) -> str:
    return _LOGIN.sub(r"\1", url)


class Fetcher:
    """PyAV's `io_open`, for HTTP and HTTPS alone. The login goes only to the playlist's own server."""

    def __init__(
        self, url: str, ca_file: Path | None, verify: bool, timeout: float, on_refusal: Callable[[str], None]
    ) -> None:
        logins = request.HTTPPasswordMgrWithDefaultRealm()
        if login := _LOGIN.match(url):
            user, _, password = map(unquote, login[2].partition(":"))
            logins.add_password(None, f"{login[1]}{urlsplit(_without_login(url)).netloc}/", user, password)
        self._opener, self._timeout, self._on_refusal = request.OpenerDirector(), timeout, on_refusal
        for handler in (
            request.HTTPSHandler(context=tls_context(ca_file, verify)),
            request.HTTPDigestAuthHandler(logins),
            request.HTTPBasicAuthHandler(logins),
            *(request.HTTPHandler(), request.HTTPRedirectHandler(), request.HTTPCookieProcessor()),
            *(request.HTTPErrorProcessor(), request.HTTPDefaultErrorHandler(), request.UnknownHandler()),
        ):
            self._opener.add_handler(handler)

    def __call__(self, url: str, _flags: int, options: Mapping[str, str]) -> BytesIO:
        """A part that cannot be fetched is empty, which FFmpeg handles as it does any damage."""
        headers = {}
        if "end_offset" in options:
            headers["Range"] = f"bytes={options.get('offset', 0)}-{int(options['end_offset']) - 1}"
        plain = url.removeprefix("crypto+")
        try:
            with self._opener.open(request.Request(_without_login(plain), None, headers), None, self._timeout) as reply:
                part = reply.read(MAX_SEGMENT_BYTES)
            return BytesIO(part if plain == url else _decrypted(part, options["key"], options["iv"]))
        except (OSError, ValueError, HTTPException) as error:
            if isinstance(cause := getattr(error, "reason", None), ssl.SSLCertVerificationError):
                self._on_refusal(reason_of(cause))
            return BytesIO()
