"""Which of the photos this process measures, when several write to one results folder."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from mm_leafdisease.errors import InputError

Item = TypeVar("Item")


@dataclass(frozen=True)
class Share:
    """Every `count`-th photo in name order, starting at `index` (from 0)."""

    index: int = 0
    count: int = 1

    def of(self, items: Sequence[Item]) -> Sequence[Item]:
        return items[self.index :: self.count]

    def __str__(self) -> str:
        return f"{self.index + 1}/{self.count}"


def find_share(text: str | None = None) -> Share:
    """The share written as "K/N", or else the one that torchrun and a Slurm array imply."""
    if text is not None:
        match = re.fullmatch(r"(\d+)/(\d+)", text.strip())
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise InputError(f"--share {text} is not a share. Give K/N with K from 1 to N, as 2/8.")
        return Share(int(match[1]) - 1, int(match[2]))
    task, process = _slurm_task(), _torchrun_process()
    return Share(task.index * process.count + process.index, task.count * process.count)


def _torchrun_process() -> Share:
    if not {"RANK", "WORLD_SIZE"} <= os.environ.keys():
        return Share()
    return Share(int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"]))


def _slurm_task() -> Share:
    if not {"SLURM_ARRAY_TASK_ID", "SLURM_ARRAY_TASK_COUNT"} <= os.environ.keys():
        return Share()
    task, count = int(os.environ["SLURM_ARRAY_TASK_ID"]), int(os.environ["SLURM_ARRAY_TASK_COUNT"])
    first = int(os.environ.get("SLURM_ARRAY_TASK_MIN", 0))
    step = int(os.environ.get("SLURM_ARRAY_TASK_STEP", 1))
    tasks = range(first, first + count * step, step)
    if task not in tasks or tasks[-1] != int(os.environ.get("SLURM_ARRAY_TASK_MAX", tasks[-1])):
        raise InputError(
            "The Slurm array's task numbers have gaps, so the photos cannot be shared out. "
            "Use a range such as --array=0-7, or give each task its --share K/N."
        )
    return Share(tasks.index(task), count)
