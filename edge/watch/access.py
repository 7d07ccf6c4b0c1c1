"""Who may read from the runner's web server."""

import hmac
from email.message import Message
from http import HTTPStatus
from urllib.parse import urlsplit

from edge.act.settings import Web, is_loopback
from edge.config.secrets import fill_secrets
from targets.errors import UserError

LEAST_TOKEN_LENGTH = 16


def read_token(settings: Web) -> str | None:
    if settings.token is None:
        return None
    token = fill_secrets(settings.token).strip()
    if len(token) < LEAST_TOKEN_LENGTH or not (token.isascii() and token.isprintable()):
        raise UserError(f"web.token needs {LEAST_TOKEN_LENGTH} or more ASCII characters; try: openssl rand -hex 16")
    return token


def refusal(headers: Message, token: str | None, *, is_page: bool) -> tuple[HTTPStatus, str] | None:
    host = headers.get("Host", "")
    from_elsewhere = headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
    by_link = is_page and headers.get("Sec-Fetch-Dest") == "document"
    if (from_elsewhere and not by_link) or headers.get("Origin") not in (None, f"http://{host}", f"https://{host}"):
        return HTTPStatus.FORBIDDEN, "other web sites may not use this server"
    if token is None:
        # Another site can point its own name at 127.0.0.1, but cannot change the Host that the browser then sends.
        if not is_loopback(urlsplit(f"//{host}").hostname or ""):
            return HTTPStatus.FORBIDDEN, "without a token this server answers only as localhost; set web.token"
        return None
    scheme, _, given = headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not hmac.compare_digest(given.strip().encode(), token.encode()):
        return HTTPStatus.UNAUTHORIZED, "send the header Authorization: Bearer TOKEN"
    return None
