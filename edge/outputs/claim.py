"""How runners that share a broker find out that they want the same topics, and which of them keeps those."""

import json
import time
from contextlib import suppress

from edge.outputs.topics import ONLINE, Topics

ANSWER_SECONDS = 1.5


class Claim:
    """A runner announces its rank under its root. One that outranks it answers, and the other gives way.

    Only a live answer counts, since what is retained may be left over from this runner's last life.
    """

    def __init__(self, topics: Topics, run: str) -> None:
        self._topics, self._run = topics, run
        self._retained: dict[str, str] = {}
        self._free_at: float | None = None  # on the monotonic clock
        self._held_since: float | None = None
        self.gives_way = False

    @property
    def is_decided(self) -> bool:
        """Whether the broker has told what it retains."""
        return self._free_at is not None

    @property
    def is_held(self) -> bool:
        return self._held_since is not None

    def _rank(self) -> list[object]:
        return [not self.is_held, self._held_since or 0, self._run]

    def message(self) -> str:
        return json.dumps({"setup": self._topics.setup, "rank": self._rank()})

    def remember(self, topic: str, text: str) -> None:
        self._retained[topic] = text

    def decide(self) -> None:
        if self.is_decided:
            return
        topics, last_claim = self._topics, self._retained.get(self._topics.claim, "")
        # One that gave way before does so again, or the order in which boards boot would swap their topics.
        self.gives_way |= topics.spare_status in self._retained and topics.setup not in last_claim
        in_use = topics.may_move and bool(last_claim) and self._retained.get(topics.status) == ONLINE
        self._free_at = time.monotonic() + (ANSWER_SECONDS if in_use else 0)

    def take_if_free(self) -> None:
        if not self.is_held and self._free_at is not None and time.monotonic() >= self._free_at:
            self._held_since = time.time()

    def outranks(self, text: str) -> bool | None:
        """None if the message is no other runner's claim."""
        with suppress(ValueError, TypeError, LookupError, RecursionError):
            if (rank := json.loads(text)["rank"])[2] != self._run:
                return bool(self._rank() < rank)
        return None
