"""What the server's parts answer with."""

import json
from http import HTTPStatus
from typing import BinaryIO, NamedTuple


class Reply(NamedTuple):
    status: HTTPStatus
    body: bytes | BinaryIO = b""  # a file is closed once it is sent
    content_type: str = "text/plain; charset=utf-8"
    headers: tuple[tuple[str, str], ...] = ()


def as_json(data: object, status: HTTPStatus = HTTPStatus.OK) -> Reply:
    return Reply(status, json.dumps(data).encode(), "application/json")


def as_text(status: HTTPStatus, text: str) -> Reply:
    return Reply(status, f"{text}\n".encode(errors="replace"))


NOT_FOUND = as_text(HTTPStatus.NOT_FOUND, "there is no such page; try /health or /metrics")
