"""Refusing, on the workstation, a configuration that would not run as a service on the board."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, TypeVar

from edge.act.settings import Mqtt
from edge.config import Config, Source
from edge.config.choices import Webhook
from edge.config.secrets import PLACEHOLDER
from edge.deploy.certificates import KEYS, named_files
from edge.detection.bundle import Bundle
from edge.outputs.jsonl import STDOUT
from edge.scratch import scratch_folder
from edge.stream.opening import source_names
from edge.stream.runner import Runner
from edge.watch.access import read_token
from targets.errors import UserError
from targets.installer.layout import CACHE, HIDDEN, STATE

T = TypeVar("T", Source, Mqtt, Webhook)
_STAND_IN = "rtsp://camera.invalid"  # a stream is not contacted until the runner is iterated


def variables_of(config: Config) -> set[str]:
    return set(PLACEHOLDER.findall(json.dumps(asdict(config), default=str)))


def _outputs(config: Config) -> dict[str, Path]:
    """Where each leads on the board."""
    paths = {key: path for key, path in vars(config).items() if isinstance(path, Path) and key != "model"}
    return {key: Path(os.path.normpath(STATE / path)) for key, path in paths.items() if path != STDOUT}


def _is_file(source: Source) -> bool:
    return not (source.is_camera or ":/" in (text := str(source.source)) or PLACEHOLDER.match(text))


def _check_sandbox(config: Config, staged: Path, writable: Sequence[Path]) -> None:
    for key, path in _outputs(config).items():
        if not any(map(path.is_relative_to, (STATE, CACHE, Path(os.devnull), *writable))):
            raise UserError(
                f"the service cannot write {key} to {path}; give a relative path, which leads to {STATE}, "
                "or pass --writable with a folder that the board's unit opens with ReadWritePaths"
            )
    files = [Path(str(source.source)) for source in config.sources if _is_file(source)]
    for path in files:
        if path.is_relative_to(staged) or not path.is_absolute():
            raise UserError(
                f"the source {path.name} is not packed; give its absolute path on the board, a URL or `camera = 0`"
            )
    for path in (*files, *named_files(config)):
        if not path.is_relative_to(staged) and any(map(path.is_relative_to, HIDDEN)):
            raise UserError(f"the service cannot read {path}, as home folders are hidden from it; use /srv instead")
    if config.show:
        raise UserError("a service has no display; remove `show`, and watch it with a [web] table")
    if config.web and 0 < config.web.port < 1024:
        raise UserError(f"the service may not open web.port {config.web.port}; give 1024 or more")


@contextmanager
def _environment(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            del os.environ[name]
        os.environ.update(before)


def _without_board_files(table: T) -> T:
    absent: dict[str, Any] = {key: None for key in KEYS if (path := getattr(table, key, None)) and not path.is_file()}
    if absent.keys() & {"cert_file", "key_file"}:  # neither loads without the other
        absent |= {"cert_file": None, "key_file": None}
    return replace(table, **absent)


def _stand_in(source: Source, name: str) -> Source:
    """Opening a file would look on this machine, and opening a web address would contact it."""
    is_opened = _is_file(source) or re.match(r"\s*(https?:|\$\{)", source.source or "", re.IGNORECASE)
    return replace(_without_board_files(source), name=name, source=_STAND_IN if is_opened else source.source)


def _stand_in_hook(hook: Webhook) -> Webhook:
    """A secret that is only on the board may be its scheme or port. Nothing is posted until there is an event."""
    return replace(_without_board_files(hook), url="https://hook.invalid" if PLACEHOLDER.search(hook.url) else hook.url)


def rehearse(
    config: Config, staged: Path, bundle: Bundle, secrets: Mapping[str, str], writable: Sequence[Path]
) -> None:
    """Build the runner that the board would build, and never start it. `staged` is the configuration's folder."""
    if not config.sources:
        raise UserError("it names no camera or stream; add a [[sources]] table with `camera = 0` or a `source`")
    if config.history is None:  # as the service's unit does
        config = replace(config, history=Path("history"))
    _check_sandbox(config, staged, writable)
    config = replace(config, webhooks=tuple(map(_stand_in_hook, config.webhooks)))
    # A stand-in is named after its URL, and messages show names, so a URL's secrets stay out.
    in_urls = {name for source in config.sources for name in PLACEHOLDER.findall(source.source or "")}
    known = {name: value for name, value in secrets.items() if name not in in_urls}
    values = {name: known.get(name, f"{name}-on-the-board-itself") for name in variables_of(config)}
    # As systemd does, name the state's folder, or the runner would take this machine's own.
    with scratch_folder() as root, _environment(values | {"STATE_DIRECTORY": str(Path(root, *STATE.parts[1:]))}):
        outputs: dict[str, Any] = {key: Path(root, *path.parts[1:]) for key, path in _outputs(config).items()}
        sources = map(_stand_in, config.sources, source_names(config.sources))
        mqtt = config.mqtt and _without_board_files(config.mqtt)
        Runner(*sources, config=config, model=bundle.folder, mqtt=mqtt, **outputs).close()
        if config.web:
            read_token(config.web)
