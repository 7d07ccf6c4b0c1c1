"""Hyper-parameters: one typed, validated file. docs/hyperparameters.md explains each."""

import difflib
from pathlib import Path
from typing import Annotated, Literal

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from targets.errors import UserError, first_line

MAX_FILE_BYTES = 64 << 10

Share = Annotated[float, Field(ge=0, le=1)]
Gain = Annotated[float, Field(ge=0, le=100)]
Count = Annotated[int, Field(ge=1, le=100_000)]


class Hyperparameters(BaseModel):
    """Values left as None follow the dataset's size; see `recipe_for`."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    format_version: Literal[1] = 1

    optimiser: Literal["adamw", "sgd"] | None = None
    learning_rate: Annotated[float, Field(gt=0, le=1)] | None = None
    output_rate: Annotated[float, Field(gt=0)] | None = None
    final_rate: Share = 0.01
    momentum: Annotated[float, Field(gt=0, lt=1)] | None = None
    weight_decay: Share | None = None
    warmup: Annotated[float, Field(ge=0, lt=1)] | None = None
    images_per_step: Count | None = None
    ema_decay: Annotated[float, Field(ge=0, lt=1)] = 0.9999
    precision: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    validate_every: Count | None = None
    patience: Count = 50

    box_gain: Gain = 0.05
    objectness_gain: Gain = 1.0
    class_gain: Gain = 0.5
    least_classes: Count | None = None
    anchor_ratio: Annotated[float, Field(gt=1, le=4)] = 4.0  # decoding cannot reach beyond 4
    auto_anchor: bool = True

    mosaic: Share = 1.0
    copy_paste: Share = 0.0
    mixup: Share = 0.0
    plain_finish: Share = 0.2
    rotation: Annotated[float, Field(ge=0, le=180)] = 0.0
    scale: Annotated[float, Field(ge=0, le=0.9)] = 0.5
    translation: Annotated[float, Field(ge=0, le=0.5)] = 0.1
    shear: Annotated[float, Field(ge=0, le=30)] = 0.0
    hue: Share = 0.015
    saturation: Share = 0.7
    value: Share = 0.4
    flip: Share = 0.5
    albumentations: Share = 0.0
    multi_scale: bool = False

    def over_default(self, name: str) -> float:
        return float(getattr(self, name) / type(self).model_fields[name].default)

    def to_yaml(self) -> str:
        return yaml.safe_dump(self.model_dump(), sort_keys=False)


def read_hyperparameters(path: Path) -> Hyperparameters:
    """Read a YAML or JSON file that names only the values to change."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UserError(f"{path} is over {MAX_FILE_BYTES >> 10} kB; give a YAML file of hyper-parameters")
    try:
        # Composing leaves values as text, for pydantic to type: YAML would take 1e-3 for a string and `on` for 1.
        root = yaml.compose(path.read_text(encoding="utf-8-sig"), yaml.SafeLoader)
    except (yaml.YAMLError, UnicodeError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = f"line {mark.line + 1}: {getattr(error, 'problem', '')}" if mark else first_line(error)
        raise UserError(f"{path} is not UTF-8 YAML ({cause}); write lines such as `mosaic: 0.5`") from error
    if root is not None and not isinstance(root, yaml.MappingNode):
        raise UserError(f"{path} holds no settings; write lines such as `mosaic: 0.5`")

    values: dict[str, str | None] = {}
    lines: dict[str, str] = {}
    for key, value in root.value if root else ():
        place = f"{path}:{key.start_mark.line + 1}"
        if not isinstance(key, yaml.ScalarNode) or not isinstance(value, yaml.ScalarNode):
            raise UserError(f"{place}: lists and sections are not used; write lines such as `mosaic: 0.5`")
        name = key.value.lower().replace("-", "_")
        if name in values:
            raise UserError(f"{place}: {name} is set twice; remove one")
        if name not in Hyperparameters.model_fields:
            known = difflib.get_close_matches(name, Hyperparameters.model_fields, 1) or Hyperparameters.model_fields
            raise UserError(f"{place}: there is no hyper-parameter {name!r}; use {', '.join(known)}")
        values[name], lines[name] = None if value.tag.endswith(":null") else value.value.lower(), place
    if values.pop("format_version", "1") != "1":
        raise UserError(f"{lines['format_version']}: this release reads format_version 1; upgrade edge-yolo")
    try:
        return Hyperparameters.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        name = str(fault["loc"][0])
        raise UserError(f"{lines[name]}: {name} is {values[name]!r}; {fault['msg'].lower()}") from error
