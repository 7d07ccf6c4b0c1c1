"""Filling in ${NAME} in sources' names, so that one configuration can serve several boards."""

from dataclasses import replace

from edge.config.secrets import fill_secrets
from edge.config.settings import Config


def with_filled_names(config: Config) -> Config:
    """Zones, lines and masks follow their source."""
    names = {source.name: fill_secrets(source.name) for source in config.sources if source.name}
    changes = {
        key: tuple(replace(table, source=names.get(table.source, table.source)) for table in getattr(config, key))
        for key in ("masks", "zones", "lines")
    }
    sources = tuple(replace(source, name=source.name and names[source.name]) for source in config.sources)
    return replace(config, sources=sources, masks=changes["masks"], zones=changes["zones"], lines=changes["lines"])
