"""One line for each photo that is done. The tables and the report are made from these lines."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any
from uuid import uuid4

Row = dict[str, Any]


class Status(StrEnum):
    OK = "ok"
    NO_LEAF = "no_leaf"
    ERROR = "error"


@dataclass(frozen=True, kw_only=True)
class Entry:
    """All that was measured in one photo."""

    photo: str
    path: str
    stamp: str  # of the file when it was read
    status: Status
    message: str | None = None
    severity_pct: float | None = None
    leaves: list[Row] = field(default_factory=list)
    lesions: list[Row] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Mark:
    """Where a photo's entry lies, and enough of it to tell whether it still holds."""

    path: str
    stamp: str
    status: Status
    file: Path
    offset: int

    def read(self) -> Entry:
        with self.file.open("rb") as lines:
            lines.seek(self.offset)
            return Entry(**json.loads(lines.readline()))


def stamp_of(path: Path) -> str:
    """Changes when the file does; empty for a file that is not there."""
    try:
        stat = path.stat()
    except OSError:
        return ""
    return f"{stat.st_size}@{stat.st_mtime_ns}"


class Journal:
    """Each process appends to a file of its own, so none needs a lock, on any file system."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @contextmanager
    def appending(self) -> Iterator[Callable[[Entry], None]]:
        """Yield a function that records an entry."""
        path = self._folder / f"{time.time_ns()}-{uuid4().hex[:8]}.jsonl"
        with path.open("x", encoding="ascii") as file:
            yield lambda entry: print(json.dumps(vars(entry)), file=file, flush=True)

    def marks(self) -> dict[str, Mark]:
        """The latest entry of each photo, by name."""
        marks = {}
        for file in self._files():
            with file.open("rb") as lines:
                offset = 0
                for line in lines:
                    if entry := _parse(line):
                        status = Status(entry.status)
                        marks[entry.photo] = Mark(entry.path, entry.stamp, status, file, offset)
                    offset += len(line)
        return marks

    def clear(self) -> None:
        for file in self._files():
            file.unlink()

    def _files(self) -> list[Path]:
        return sorted(self._folder.glob("*.jsonl"))


def _parse(line: bytes) -> Entry | None:
    """None for a line cut short by a kill or a full disk: that photo is measured again."""
    try:
        return Entry(**json.loads(line))
    except (ValueError, TypeError):
        return None
