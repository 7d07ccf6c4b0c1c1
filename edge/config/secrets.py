"""Keeping passwords out of the configuration file, and out of everything that the runner shows."""

import os
import re
from pathlib import Path
from urllib.parse import quote

from targets.errors import UserError

PLACEHOLDER = re.compile(r"\$\{([A-Za-z_]\w*)\}")
# A password may hold any character, so the login reaches to the last @.
_URL = re.compile(r"(?P<scheme>[A-Za-z][\w+]*:/+)(?:(?P<login>.*)@)?(?P<rest>.*)", re.DOTALL)
_PRIVATE_TAIL = re.compile(r"[?#].*|[^/]*(?:pass|pwd|token|key|secret|auth)\w*=.*", re.IGNORECASE | re.DOTALL)


def read_secret(name: str) -> str:
    """From a systemd credential of that name, or else from the environment."""
    folder = os.environ.get("CREDENTIALS_DIRECTORY")
    if folder and Path(folder, name).is_file():
        return Path(folder, name).read_text(encoding="utf-8-sig").rstrip("\r\n")
    if name not in os.environ:
        raise UserError(f"${{{name}}} has no value; set the environment variable or systemd credential {name}")
    return os.environ[name]


def fill_secrets(text: str) -> str:
    """Replace each ${NAME}. In a URL's login, values are percent-encoded, so that a password can hold @, / or #."""
    url = _URL.fullmatch(text)
    login_end = url.end("login") if url else -1

    def value(match: re.Match[str]) -> str:
        return quote(read_secret(match[1]), safe="") if match.start() < login_end else read_secret(match[1])

    return PLACEHOLDER.sub(value, text)


def public_url(text: str) -> str:
    """`text` without the login, query or password-like path part of a URL in it."""
    url = _URL.search(text)
    if not url:
        return text
    # With an @ after a ? or =, either side of it could be the secret.
    unclear = re.search(r"/.*[?=]", url["login"] or "")
    return text[: url.start()] + url["scheme"] + ("..." if unclear else _PRIVATE_TAIL.sub("", url["rest"]))
