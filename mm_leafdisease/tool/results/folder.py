"""A results folder: new, resumed or overwritten, and never at the cost of a user's file."""

import json
from collections.abc import Sequence
from pathlib import Path

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.own_output import OUTPUT_FOLDERS, REPORT_HTML, RUN_SETTINGS, TABLES
from mm_leafdisease.tool.results.journal import Journal, JournalEntry, Status, file_stamp
from mm_leafdisease.tool.results.outputs import PhotoOutputs, output_names
from mm_leafdisease.tool.results.settings import Settings
from mm_leafdisease.tool.results.shards import Shard
from mm_leafdisease.tool.results.tables import write_tables
from mm_leafdisease.utils.files import PARTIAL_SUFFIX, digest, write_whole
from mm_leafdisease.utils.output_dir import check_output_dir

NamedPhoto = tuple[str, Path]

_FORMAT = 1
_WRITTEN = RUN_SETTINGS.with_name("tables.json")  # their digests, to tell an edit
_OPTIONS = {"save": "--save", "px_per_mm": "pixels per mm", "grade_bounds": "--grades"}


class ResultsFolder:
    """`out`, for one set of photos and settings."""

    def __init__(self, out: Path, photos: Sequence[NamedPhoto], settings: Settings) -> None:
        self._out = out
        self._photos = photos
        self._settings = settings
        self.journal = Journal(out / RUN_SETTINGS.parent)
        self._output_names = output_names(dict(photos))

    def prepare(self, shard: Shard, *, overwrite: bool) -> list[NamedPhoto]:
        """Make the folder ready, and return the photos of `shard` that are still to measure."""
        # Listed first: another shard may start writing meanwhile, but only after its settings.
        taken = [name for name in self._names_written() if (self._out / name).exists()]
        earlier = self._earlier_settings()
        check_output_dir(self._out, taken, overwrite=overwrite or earlier is not None)
        entries = self.journal.entries()
        conflict = earlier and (self._other_settings(earlier) or self._other_photos(entries))
        if conflict and shard.count > 1:
            # A shard that starts late would wipe the work of the others.
            raise InputError(
                f"{self._out} {conflict}. Choose a new --out; shards do not overwrite."
            )
        if conflict and not overwrite:
            raise InputError(
                f"{self._out} {conflict}. Choose a new --out, or add --overwrite to replace it."
            )
        if (edited := self._edited_table()) and not (overwrite and shard.count == 1):
            raise InputError(
                f"{edited} has been edited, and would be written afresh. "
                "Rename it to keep your changes, or choose a new --out."
            )
        if earlier and shard.count == 1:
            self._remove_partial_files()
            if overwrite:
                self._clear(entries, earlier)
                entries = {}
        write_whole(
            self._out / RUN_SETTINGS,
            json.dumps({"format": _FORMAT, **vars(self._settings)}, indent=1),
        )
        return self._to_measure(shard.of(self._photos), entries)

    def entries(self, shard: Shard) -> list[JournalEntry]:
        """The entries of the photos that any shard has measured as they are now, in name order."""
        entries = self.journal.entries()
        # Nobody else will measure ours again if one changed a moment ago; the next run will.
        ours = dict(shard.of(self._photos))
        return [
            entry
            for name, path in self._photos
            if (entry := entries.get(name)) and (name in ours or entry.stamp == file_stamp(path))
        ]

    def write_tables(self, entries: Sequence[JournalEntry]) -> None:
        (self._out / _WRITTEN).unlink(missing_ok=True)  # or a kill here would pass for an edit
        write_tables(self._out, entries, self._settings)
        digests = {name: digest((self._out / name).read_bytes()) for name in TABLES}
        write_whole(self._out / _WRITTEN, json.dumps(digests))

    def outputs(self, name: str) -> PhotoOutputs:
        return PhotoOutputs(self._out, self._output_names[name], self._settings.save)

    def _to_measure(
        self, photos: Sequence[NamedPhoto], entries: dict[str, JournalEntry]
    ) -> list[NamedPhoto]:
        pending = []
        for name, path in photos:
            entry = entries.get(name)
            if entry is None or entry.status == Status.ERROR:
                pending.append((name, path))
            elif entry.stamp != file_stamp(path) or not self.outputs(name).exist():
                self.outputs(name).remove()
                pending.append((name, path))
        return pending

    def _edited_table(self) -> Path | None:
        try:
            digests = json.loads((self._out / _WRITTEN).read_bytes())
        except FileNotFoundError:
            return None
        tables = (self._out / name for name in TABLES if (self._out / name).exists())
        return next((t for t in tables if digest(t.read_bytes()) != digests[t.name]), None)

    def _names_written(self) -> list[str]:
        saved = [REPORT_HTML if name == "report" else name for name in self._settings.save]
        return [*TABLES, *saved]

    def _earlier_settings(self) -> Settings | None:
        path = self._out / RUN_SETTINGS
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

    def _other_photos(self, entries: dict[str, JournalEntry]) -> str | None:
        paths = dict(self._photos)
        for name, entry in entries.items():
            if entry.status == Status.ERROR:
                continue
            if name not in paths:
                return f"holds results for {name}, which is not among the photos given"
            # A moved photo keeps its stamp and an edited one its path. With neither, it is another.
            if entry.path != str(paths[name].absolute()) and entry.stamp != file_stamp(paths[name]):
                return f"holds results for {entry.path}, which {paths[name]} would replace"
        return None

    def _clear(self, entries: dict[str, JournalEntry], earlier: Settings) -> None:
        for name in (*TABLES, *([REPORT_HTML] if "report" in earlier.save else [])):
            (self._out / name).unlink(missing_ok=True)
        for name, output_name in output_names(entries).items():
            if entries[name].status != Status.ERROR:
                PhotoOutputs(self._out, output_name, earlier.save).remove()
        self.journal.clear()

    def _remove_partial_files(self) -> None:
        """A kill leaves behind the scratch files of `files.replacing`."""
        pattern = f".{'[0-9a-f]' * 32}{PARTIAL_SUFFIX}"
        for folder in OUTPUT_FOLDERS:
            for path in (self._out / folder).rglob(pattern):
                path.unlink()
        for path in self._out.glob(pattern):
            path.unlink()


def _shown(value: object) -> str:
    return ",".join(map(str, value)) or "none" if isinstance(value, list) else str(value or "none")
