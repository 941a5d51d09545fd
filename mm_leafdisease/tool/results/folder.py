"""Taking up a results folder: new, carried on or overwritten, and never at the cost of a file."""

import json
from collections.abc import Sequence, Set
from functools import cache
from pathlib import Path

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.report.results_page import REPORT_HTML
from mm_leafdisease.tool.results.journal import Journal, Mark, Status, stamp_of
from mm_leafdisease.tool.results.outputs import OUTPUT_FOLDERS, PhotoOutputs
from mm_leafdisease.tool.results.settings import Settings
from mm_leafdisease.tool.results.shares import Share
from mm_leafdisease.tool.results.tables import LEAVES_CSV, LESIONS_CSV, PHOTOS_CSV, write_tables
from mm_leafdisease.utils.files import PARTIAL_SUFFIX, digest, write_whole
from mm_leafdisease.utils.progress import console

NamedPhoto = tuple[str, Path]

_FORMAT = 1
_JOURNAL = ".journal"
_SETTINGS = Path(_JOURNAL, "settings.json")
_WRITTEN = Path(_JOURNAL, "tables.json")  # their digests, to tell when they have been edited
_TABLES = (LEAVES_CSV, LESIONS_CSV, PHOTOS_CSV)
_OPTIONS = {"save": "--save", "px_per_mm": "pixels per mm", "grade_bounds": "--grades"}


class ResultsFolder:
    """`out`, for one set of photos and settings."""

    def __init__(self, out: Path, photos: Sequence[NamedPhoto], settings: Settings) -> None:
        self._out = out
        self._photos = photos
        self._settings = settings
        self.journal = Journal(out / _JOURNAL)

    def claim(self, share: Share, *, overwrite: bool) -> list[NamedPhoto]:
        """Make the folder ready, and return the photos of `share` that are still to measure."""
        if self._out.exists() and not self._out.is_dir():
            raise InputError(f"{self._out} is a file. Give --out a folder.")
        # Listed first: another share may start writing meanwhile, but only after its settings.
        taken = [name for name in self._names_written() if (self._out / name).exists()]
        earlier = self._earlier_settings()
        marks = self.journal.marks()
        if earlier is None and taken and not overwrite:
            raise InputError(
                f"{self._out} already holds {', '.join(taken)}, not from a run that can carry on. "
                "Choose a new --out, or add --overwrite."
            )
        conflict = earlier and (self._other_settings(earlier) or self._other_photos(marks))
        if conflict and share.count > 1:
            # A share that starts late would wipe the work of the others.
            raise InputError(
                f"{self._out} {conflict}. Choose a new --out; shares do not overwrite."
            )
        if conflict and not overwrite:
            raise InputError(
                f"{self._out} {conflict}. Choose a new --out, or add --overwrite to replace it."
            )
        if (edited := self._edited_table()) and not (overwrite and share.count == 1):
            raise InputError(
                f"{edited} has been edited, and would be written afresh. "
                "Rename it to keep your changes, or choose a new --out."
            )
        if earlier and share.count == 1:
            self._remove_partial_files()
            if overwrite:
                self._clear(marks, earlier)
                marks = {}
        write_whole(
            self._out / _SETTINGS, json.dumps({"format": _FORMAT, **vars(self._settings)}, indent=1)
        )
        return self._to_measure(share.of(self._photos), marks)

    def marks(self, share: Share) -> list[Mark]:
        """The marks of the photos that any share has measured as they are now, in name order."""
        marks = self.journal.marks()
        # Nobody else will measure ours again if one changed a moment ago; the next run will.
        ours = dict(share.of(self._photos))
        return [
            mark
            for name, path in self._photos
            if (mark := marks.get(name)) and (name in ours or mark.stamp == stamp_of(path))
        ]

    def write_tables(self, marks: Sequence[Mark]) -> None:
        (self._out / _WRITTEN).unlink(missing_ok=True)  # or a kill here would pass for an edit
        write_tables(self._out, marks, self._settings)
        digests = {name: digest((self._out / name).read_bytes()) for name in _TABLES}
        write_whole(self._out / _WRITTEN, json.dumps(digests))

    def outputs(self, name: str) -> PhotoOutputs:
        return PhotoOutputs(self._out, name, self._settings.save)

    def _to_measure(self, photos: Sequence[NamedPhoto], marks: dict[str, Mark]) -> list[NamedPhoto]:
        pending = []
        for name, path in photos:
            mark = marks.get(name)
            if mark is None or mark.status == Status.ERROR:
                pending.append((name, path))
            elif mark.stamp != stamp_of(path) or not self.outputs(name).exist():
                self.outputs(name).remove()
                pending.append((name, path))
        return pending

    def _edited_table(self) -> Path | None:
        try:
            digests = json.loads((self._out / _WRITTEN).read_bytes())
        except FileNotFoundError:
            return None
        tables = (self._out / name for name in _TABLES if (self._out / name).exists())
        return next((t for t in tables if digest(t.read_bytes()) != digests[t.name]), None)

    def _names_written(self) -> list[str]:
        saved = [REPORT_HTML if name == "report" else name for name in self._settings.save]
        return [*_TABLES, *saved]

    def _earlier_settings(self) -> Settings | None:
        path = self._out / _SETTINGS
        if not path.exists():
            return None
        try:
            stored = json.loads(path.read_bytes())
            if stored.pop("format") == _FORMAT:
                return Settings(**stored)
        except (ValueError, TypeError, KeyError, AttributeError):
            pass
        raise InputError(f"{path} is damaged or from a newer release. Choose a new --out.")

    def _other_settings(self, earlier: Settings) -> str | None:
        for name, now in vars(self._settings).items():
            if (before := getattr(earlier, name)) != now:
                option = _OPTIONS.get(name, name)
                return f"holds results with {option} {_shown(before)}, not {_shown(now)}"
        return None

    def _other_photos(self, marks: dict[str, Mark]) -> str | None:
        paths = dict(self._photos)
        for name, mark in marks.items():
            if mark.status == Status.ERROR:
                continue
            if name not in paths:
                return f"holds results for {name}, which is not among the photos given"
            # A moved photo keeps its stamp and an edited one its path. With neither, it is another.
            if mark.path != str(paths[name].absolute()) and mark.stamp != stamp_of(paths[name]):
                return f"holds results for {mark.path}, which {paths[name]} would replace"
        return None

    def _clear(self, marks: dict[str, Mark], earlier: Settings) -> None:
        for name in (*_TABLES, *([REPORT_HTML] if "report" in earlier.save else [])):
            (self._out / name).unlink(missing_ok=True)
        for name, mark in marks.items():
            if mark.status != Status.ERROR:
                PhotoOutputs(self._out, name, earlier.save).remove()
        self.journal.clear()

    def _remove_partial_files(self) -> None:
        """A kill leaves behind the scratch files of `files.replacing`."""
        pattern = f".{'[0-9a-f]' * 32}{PARTIAL_SUFFIX}"
        for folder in OUTPUT_FOLDERS:
            for path in (self._out / folder).rglob(pattern):
                path.unlink()
        for path in self._out.glob(pattern):
            path.unlink()


def without_results(photos: Sequence[NamedPhoto], given: Set[Path]) -> list[NamedPhoto]:
    """Leave out the pictures of results folders that lie inside the folders `given`."""

    @cache
    def is_output(folder: Path) -> bool:
        if folder in given or folder == folder.parent:
            return False
        ours = folder.name in OUTPUT_FOLDERS and (folder.parent / _SETTINGS).exists()
        return ours or is_output(folder.parent)

    kept = [(name, path) for name, path in photos if path in given or not is_output(path.parent)]
    if len(kept) < len(photos):
        console.print(f"Leaving out {len(photos) - len(kept)} pictures that predict itself wrote.")
    return kept


def _shown(value: object) -> str:
    return ",".join(map(str, value)) or "none" if isinstance(value, list) else str(value or "none")
