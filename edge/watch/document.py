"""The page as one document with no data in it, so that it can be shown before the token is known."""

import base64
import hashlib
from http import HTTPStatus
from importlib.resources import files

from edge.watch.replies import Reply

_SCRIPTS = (
    "dom",
    "api",
    "words",
    "overlay",
    "draft",
    "pointer",
    "editor",
    "card",
    "chart",
    "events",
    "history",
    "main",
)
_POLICY = (
    "default-src 'none'; script-src 'sha256-{}'; style-src 'sha256-{}'; img-src blob: data:; media-src blob:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


def page() -> Reply:
    folder = files("edge.watch") / "page"
    script = b'"use strict";\n' + b"".join((folder / f"{name}.js").read_bytes() for name in _SCRIPTS)
    style = (folder / "page.css").read_bytes()
    policy = _POLICY.format(*(base64.b64encode(hashlib.sha256(part).digest()).decode() for part in (script, style)))
    body = (folder / "page.html").read_bytes().replace(b"/*style*/", style).replace(b"/*script*/", script)
    return Reply(HTTPStatus.OK, body, "text/html; charset=utf-8", (("Content-Security-Policy", policy),))
