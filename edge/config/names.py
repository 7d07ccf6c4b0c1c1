"""Filling in ${NAME} in sources' names, so that one configuration can serve several boards."""

from dataclasses import replace
from typing import TypeVar

from edge.act.settings import Line, Mask, Zone
from edge.config.choices import Clips, Webhook
from edge.config.secrets import fill_secrets
from edge.config.settings import Config

AnyShape = TypeVar("AnyShape", Mask, Zone, Line)
AnyChoice = TypeVar("AnyChoice", Clips, Webhook)


def with_filled_names(config: Config) -> Config:
    """Every table that names a source follows it."""
    names: dict[int | str, str] = {source.name: fill_secrets(source.name) for source in config.sources if source.name}

    def filled_shape(shape: AnyShape) -> AnyShape:
        return replace(shape, source=names[shape.source]) if shape.source in names else shape

    def filled_choice(choice: AnyChoice) -> AnyChoice:
        return replace(choice, sources=choice.sources and tuple(names.get(name, name) for name in choice.sources))

    return replace(
        config,
        sources=tuple(replace(source, name=source.name and names[source.name]) for source in config.sources),
        masks=tuple(map(filled_shape, config.masks)),
        zones=tuple(map(filled_shape, config.zones)),
        lines=tuple(map(filled_shape, config.lines)),
        clips=config.clips and filled_choice(config.clips),
        webhooks=tuple(map(filled_choice, config.webhooks)),
    )
