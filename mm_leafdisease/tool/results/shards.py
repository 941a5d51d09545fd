"""Which of the photos this process measures, when several write to one results folder."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from mm_leafdisease.errors import InputError

Item = TypeVar("Item")


@dataclass(frozen=True)
class Shard:
    """Every `count`-th photo in name order, starting at `index` (from 0)."""

    index: int = 0
    count: int = 1

    def of(self, items: Sequence[Item]) -> Sequence[Item]:
        return items[self.index :: self.count]

    def __str__(self) -> str:
        return f"{self.index + 1}/{self.count}"


def find_shard(text: str | None) -> Shard:
    """The shard written as "K/N", or else this process's own under torchrun."""
    if text is not None:
        match = re.fullmatch(r"(\d+)/(\d+)", text.strip())
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise InputError(f"--shard {text} is not a shard. Give K/N with K from 1 to N, as 2/8.")
        return Shard(int(match[1]) - 1, int(match[2]))
    # Clusters set RANK and WORLD_SIZE for other ends too, and then nobody measures the rest.
    if {"TORCHELASTIC_RUN_ID", "RANK", "WORLD_SIZE"} <= os.environ.keys():
        return Shard(int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"]))
    return Shard()
