"""The TOML file that holds the runner's settings."""

import json
import sys
from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, TypeVar

from edge.act.settings import Line, Mask, Mqtt, Threshold, Web, Zone
from edge.cli import user_path
from edge.config.choices import Clips, Webhook
from edge.config.secrets import PLACEHOLDER
from edge.config.settings import Config, Source
from targets.errors import UserError

VERSION = 1
MAX_FILE_BYTES = 1 << 20
_TABLES = {"sources": Source, "thresholds": Threshold, "masks": Mask, "zones": Zone, "lines": Line, "webhooks": Webhook}
_SINGLE_TABLES = {"mqtt": Mqtt, "web": Web, "clips": Clips}
_KINDS = {
    "bool_type": "true or false",
    "int_type": "a whole number",
    "float_type": "a number",
    "dict_type": 'a table, as in { Name = "value" }',
    "tuple_type": "a list in [ ]",
}
_INPUTS = ("model", "ca_file", "cert_file", "key_file")
T = TypeVar("T", Config, Mqtt, Source, Webhook)


def read_config(path: Path) -> Config:
    """Read and check a file. Secrets stay as ${NAME} until a source is opened.

    Inputs lie relative to the file. Outputs do not, since a service cannot write beside its configuration.
    """
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib

    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise UserError(f"it is over {MAX_FILE_BYTES >> 20} MB; give the runner's TOML file")
        table = tomllib.loads(data.decode("utf-8-sig"))
        if table.pop("version", None) != VERSION:
            raise UserError(f"this release reads configuration version {VERSION}; start with `version = {VERSION}`")
        config = _with_paths(config_of(table), path.parent)
        sources = tuple(_anchor(_with_paths(source, path.parent), path.parent) for source in config.sources)
        config = replace(config, webhooks=tuple(_with_paths(hook, path.parent) for hook in config.webhooks))
        return replace(config, sources=sources, mqtt=config.mqtt and _with_paths(config.mqtt, path.parent))
    except OSError as error:
        raise UserError(f"cannot read the configuration {path} ({error.strerror}); check the path") from error
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not valid TOML in UTF-8 ({error}); correct it") from error
    except UserError as error:
        raise UserError(f"{path}: {error}") from error


def config_of(table: Mapping[str, Any]) -> Config:
    from pydantic import TypeAdapter, ValidationError  # a run without a file does not wait for it to load

    try:
        # As JSON, strict validation takes lists for tuples and text for paths, and converts nothing else.
        return TypeAdapter(Config).validate_json(json.dumps(table, default=str), strict=True, extra="forbid")
    except ValidationError as error:
        raise UserError(_explain(error.errors()[0])) from None  # its own message shows values, which may be secret


def _explain(fault: Mapping[str, Any]) -> str:
    from difflib import get_close_matches

    # The location of a value that may have several types ends with the one that was tried.
    place = [part for part in fault["loc"] if part not in ("int", "str", "bool") and "[" not in str(part)]
    name = "".join(f"[{part}]" if isinstance(part, int) else f".{part[:60]}" for part in place).lstrip(".")
    if fault["type"] == "json_invalid":
        return "its values are nested too deeply; correct it"
    if fault["type"].startswith("missing"):
        return f"{name} is missing; add it"
    if fault["type"] == "unexpected_keyword_argument":
        owner = (_TABLES | _SINGLE_TABLES)[place[0]] if len(place) > 1 else Config
        keys = [field.name for field in fields(owner)]
        close = get_close_matches(fault["loc"][-1].lower(), keys, 1)
        cure = f"did you mean {close[0]}?" if close else f"here there are only {', '.join(keys)}"
        return f"{name or fault['loc'][-1]} is not a setting; {cure}"
    if place[0] in _TABLES and len(place) <= 2:
        return f"{place[0]} must be tables headed [[{place[0]}]]"
    if name in _SINGLE_TABLES:
        return f"{name} must be a table headed [{name}]"
    if name == "history":
        return "history must be a folder in quotes, or false"
    also = " or text in quotes" if len(place) < len(fault["loc"]) else ""
    return f"{name} must be {_KINDS.get(fault['type'], 'text in quotes')}{also}"


def _with_paths(settings: T, folder: Path) -> T:
    paths: dict[str, Any] = {}
    for key, path in vars(settings).items():
        if isinstance(path, Path):
            if "\0" in str(path):
                raise UserError(f"{key} is not a path; remove the \\u0000")
            paths[key] = Path(folder if key in _INPUTS else "", user_path(str(path)))
    return replace(settings, **paths)


def _anchor(source: Source, folder: Path) -> Source:
    text = source.source
    if not text or ":/" in text or text.isdecimal() or PLACEHOLDER.match(text):
        return source
    return replace(source, source=str(folder / user_path(text)))
