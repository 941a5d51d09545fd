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

RowValues = dict[str, Any]


class Status(StrEnum):
    OK = "ok"
    NO_LEAF = "no_leaf"
    ERROR = "error"


@dataclass(frozen=True, kw_only=True)
class Measurements:
    """All that was measured in one photo."""

    photo: str
    path: str
    stamp: str  # of the file when it was read
    status: Status
    message: str | None = None
    severity_pct: float | None = None
    leaves: list[RowValues] = field(default_factory=list)
    lesions: list[RowValues] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class JournalEntry:
    """Where a photo's measurements lie, and enough of it to tell whether they still hold."""

    path: str
    stamp: str
    status: Status
    file: Path
    offset: int

    def read(self) -> Measurements:
        with self.file.open("rb") as lines:
            lines.seek(self.offset)
            return Measurements(**json.loads(lines.readline()))


def file_stamp(path: Path) -> str:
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
    def appending(self) -> Iterator[Callable[[Measurements], None]]:
        """Yield a function that records a photo's measurements."""
        path = self._folder / f"{time.time_ns()}-{uuid4().hex[:8]}.jsonl"
        with path.open("x", encoding="ascii") as file:
            yield lambda measured: print(json.dumps(vars(measured)), file=file, flush=True)

    def entries(self) -> dict[str, JournalEntry]:
        """The latest entry of each photo, by name."""
        entries = {}
        for file in self._files():
            with file.open("rb") as lines:
                offset = 0
                for line in lines:
                    if measured := _parse(line):
                        status = Status(measured.status)
                        entries[measured.photo] = JournalEntry(
                            measured.path, measured.stamp, status, file, offset
                        )
                    offset += len(line)
        return entries

    def clear(self) -> None:
        for file in self._files():
            file.unlink()

    def _files(self) -> list[Path]:
        return sorted(self._folder.glob("*.jsonl"))


def _parse(line: bytes) -> Measurements | None:
    """None for a line cut short by a kill or a full disk: that photo is measured again."""
    try:
        return Measurements(**json.loads(line))
    except (ValueError, TypeError):
        return None
