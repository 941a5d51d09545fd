"""The time that a fit has, and the parts of it that its steps are given."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import inf
from typing import TypeVar

Item = TypeVar("Item")


class Clock:
    """The seconds that count against a fit: an earlier attempt's do, and pauses do not."""

    def __init__(self) -> None:
        self._zero = time.monotonic()

    def now(self) -> float:
        return time.monotonic() - self._zero

    def add(self, seconds: float) -> None:
        self._zero -= seconds


@dataclass(frozen=True)
class Deadline:
    clock: Clock
    at: float = inf

    @property
    def seconds_left(self) -> float:
        return self.at - self.clock.now()

    def earlier(self, seconds: float) -> "Deadline":
        return Deadline(self.clock, self.at - seconds)

    def share(self, fraction: float) -> "Deadline":
        """The end of that fraction of the time that is left."""
        return Deadline(self.clock, self.clock.now() + fraction * self.seconds_left)

    def limit(self, items: Iterable[Item], *, at_least: int) -> Iterator[Item]:
        """`items`, for as long as there is time."""
        for number, item in enumerate(items):
            if number >= at_least and self.seconds_left <= 0:
                return
            yield item


NO_DEADLINE = Deadline(Clock())
