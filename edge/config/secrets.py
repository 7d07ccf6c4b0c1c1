"""Keeping passwords out of the configuration file, and out of everything that the runner shows."""

import os
import re
from itertools import pairwise
from pathlib import Path
from urllib.parse import quote

from targets.errors import UserError

PLACEHOLDER = re.compile(r"\$\{([A-Za-z_]\w*)\}")
# A password may hold any character, so the login reaches to the last @.
_URL = re.compile(r"(?P<scheme>[A-Za-z][\w+]*:/+)(?:(?P<login>.*)@)?(?P<rest>.*)", re.DOTALL)
_PRIVATE_TAIL = re.compile(r"[?#].*|[^/]*(?:pass|pwd|token|key|secret|auth)\w*=.*", re.IGNORECASE | re.DOTALL)
_NAMES_A_KEY = re.compile(r"(access|api|auth|stream)?[-_]?(token|key|secret|password)|auth|pass|pwd", re.IGNORECASE)
_KEY = re.compile(r"([a-z\d]{4}-){3}[a-z\d]{4}|(?=\d*[a-f])[a-f\d]{12}|\d{18}", re.IGNORECASE)  # in groups, or hex
_SPEAKABLE = re.compile(r"(?=.*[aeiouy])(?!.*[^aeiouy]{5})[a-z]+", re.IGNORECASE)


def read_secret(name: str) -> str:
    """From a systemd credential of that name, or else from the environment."""
    folder = os.environ.get("CREDENTIALS_DIRECTORY")
    if folder and Path(folder, name).is_file():
        return Path(folder, name).read_text(encoding="utf-8-sig").rstrip("\r\n")
    if name == "HOSTNAME" and name not in os.environ:  # shells have it, but neither they nor systemd export it
        return os.uname().nodename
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


def _looks_random(run: str) -> bool:
    """Whether a run of letters and digits is made up by a machine, unlike `h264Preview` or `20240501T123000`."""
    pieces = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", run)
    letters = sum(map(str.isalpha, run))
    in_words = sum(len(piece) for piece in pieces if len(piece) > 2 and _SPEAKABLE.fullmatch(piece))
    is_jumble = letters - in_words >= max(4, in_words) and (len(run) >= 10 or len(pieces) >= 4)
    return len(run) >= 24 or (len(run) >= 8 and (is_jumble or len(pieces) >= 6))


def _is_key(part: str, before: str) -> bool:
    text = PLACEHOLDER.sub("", part)
    named = text and _NAMES_A_KEY.fullmatch(before)
    return bool(named or _KEY.search(text) or any(map(_looks_random, re.findall(r"[A-Za-z0-9]+", text))))


def public_url(text: str) -> str:
    """`text` without the login, the query, or any password, stream key or token in the path of a URL in it."""
    url = _URL.search(text)
    if not url:
        return text
    # With an @ after a ? or =, either side of it could be the secret.
    unclear = re.search(r"/.*[?=]", url["login"] or "")
    parts = ("..." if unclear else _PRIVATE_TAIL.sub("", url["rest"])).split("/")
    shown = [parts[0], *("..." if _is_key(part, before) else part for before, part in pairwise(parts))]
    if url["scheme"].lower().startswith("rtmp"):  # what follows the application's name is the stream key
        shown[2:] = ["..." if PLACEHOLDER.sub("", part) else part for part in parts[2:]]
    return text[: url.start()] + url["scheme"] + "/".join(shown)


def without_urls(text: str) -> str:
    """For a library's error, in which a URL has its secrets filled in, and any part of it may be one."""
    url = _URL.search(text)
    return f"{text[: url.start()]}{url['scheme']}..." if url else text
