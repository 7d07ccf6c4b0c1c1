"""Who may read from the runner's web server, and who may save."""

import hmac
import re
from email.message import Message
from http import HTTPStatus
from urllib.parse import urlsplit

from edge.act.settings import Web, is_loopback
from edge.config.secrets import fill_secrets
from targets.errors import UserError

LEAST_TOKEN_LENGTH = 16
_PROXY_HEADER = re.compile(
    r"via|.*forwarded.*|.*(real|client|connecting)-ip|x-original-.*|(cf|tailscale|ngrok|x-envoy|x-ingress)-.*", re.I
)


def read_token(settings: Web) -> str | None:
    if settings.token is None:
        return None
    token = fill_secrets(settings.token).strip()
    if len(token) < LEAST_TOKEN_LENGTH or not (token.isascii() and token.isprintable()):
        raise UserError(f"web.token needs {LEAST_TOKEN_LENGTH} or more ASCII characters; try: openssl rand -hex 16")
    return token


def _is_forwarded(headers: Message, path: str, version: str) -> bool:
    # By default nginx adds no header, but it speaks HTTP/1.0. No browser does, though some health checkers do.
    is_nginx = version == "HTTP/1.0" and path not in ("/health", "/metrics")
    return is_nginx or any(map(_PROXY_HEADER.fullmatch, headers.keys()))


def refusal(headers: Message, token: str | None, path: str, version: str) -> tuple[HTTPStatus, str] | None:
    host = headers.get("Host", "")
    from_elsewhere = headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
    by_link = path == "/" and headers.get("Sec-Fetch-Dest") == "document"
    if (from_elsewhere and not by_link) or headers.get("Origin") not in (None, f"http://{host}", f"https://{host}"):
        return HTTPStatus.FORBIDDEN, "other web sites may not use this server"
    if token is None:
        # Another site can point its own name at 127.0.0.1, but cannot change the Host that the browser then sends.
        if not is_loopback(urlsplit(f"//{host}").hostname or ""):
            return HTTPStatus.FORBIDDEN, "without a token this server answers only as localhost; set web.token"
        if _is_forwarded(headers, path, version):
            return HTTPStatus.FORBIDDEN, "without a token this server does not answer through a proxy; set web.token"
        return None
    return token_refusal(headers, token)


def token_refusal(headers: Message, token: str) -> tuple[HTTPStatus, str] | None:
    scheme, _, given = headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not hmac.compare_digest(given.strip().encode(), token.encode()):
        return HTTPStatus.UNAUTHORIZED, "send the header Authorization: Bearer TOKEN"
    return None
