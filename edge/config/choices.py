"""The tables that act on chosen events: clips and webhooks."""

from dataclasses import dataclass, field
from pathlib import Path

from targets.errors import UserError, require_range

EVENT_TYPES = ("enter", "leave", "cross")
MAX_WEBHOOKS = 16


@dataclass(frozen=True, kw_only=True)
class Choice:
    """An event must match every list that is given."""

    types: tuple[str, ...] | None = None
    sources: tuple[int | str, ...] | None = None
    places: tuple[str, ...] | None = None
    classes: tuple[int | str, ...] | None = None

    def __post_init__(self) -> None:
        for key in ("types", "sources", "places", "classes"):
            if (names := getattr(self, key)) is not None and (isinstance(names, str | int) or not names):
                raise UserError(f"{key} chooses events by a list of names; give some in [ ], or leave it out for all")
        if not set(self.types or ()) <= set(EVENT_TYPES):
            raise UserError(f"types names an event that does not exist; choose from {', '.join(EVENT_TYPES)}")


@dataclass(frozen=True)
class Clips(Choice):
    before: float = 5  # seconds
    after: float = 5

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range("clips.before", self.before, 0, 30)
        require_range("clips.after", self.after, 0, 30)


@dataclass(frozen=True)
class Webhook(Choice):
    url: str = field(repr=False)
    headers: dict[str, str] = field(default_factory=dict, repr=False, hash=False)
    ca_file: Path | None = None
    timeout: float = 10  # seconds for one attempt
    queue: int = 1000

    def __post_init__(self) -> None:
        super().__post_init__()
        require_range("a webhook's timeout", self.timeout, 0.1, 300)
        require_range("a webhook's queue", self.queue, 1, 100_000)
