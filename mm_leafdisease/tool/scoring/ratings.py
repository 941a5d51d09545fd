"""A table of severities from a rater or another tool, as the truth in place of masks."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.imaging.find import find_photos
from mm_leafdisease.tool.imaging.photo import open_photo
from mm_leafdisease.tool.labels.diseases import DiseaseNames
from mm_leafdisease.tool.scoring.compare import main_leaf, record_of
from mm_leafdisease.tool.scoring.records import Cascade, LeafRecord, PhotoRecord
from mm_leafdisease.tool.severity.leaf_choice import ALL, choice_needed
from mm_leafdisease.tool.structures import PhotoResult
from mm_leafdisease.tool.tables.photo_names import PhotoNames, tidy_path
from mm_leafdisease.tool.tables.reader import Row, read_table
from mm_leafdisease.utils.progress import console, map_in_threads, track

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm")


@dataclass(frozen=True, kw_only=True)
class Rating:
    leaf: int | None  # as numbered in leaves.csv; None: the photo as a whole
    severity_pct: float
    disease: str | None


@dataclass(frozen=True)
class RatedPhoto:
    name: str
    path: Path
    ratings: Sequence[Rating]


def read_ratings(table: Path, photos: Path) -> list[RatedPhoto]:
    """The rows of `table` that have a severity, by their photo under the folder `photos`."""
    paths = dict(find_photos([photos]))
    names = PhotoNames(paths)
    rows = read_table(table, required=("photo", "severity_pct"), optional=("leaf", "disease"))
    by_photo: dict[str, list[Rating]] = defaultdict(list)
    for row in rows:
        if (rating := _rating(row)) is None:
            continue
        found = names.find(row) or [tidy_path(row["photo"])]
        if len(found) > 1 or not row["photo"]:
            raise InputError(f"{row.where}: '{row['photo']}' is not one photo. Name its file.")
        others = by_photo[found[0]]
        if any(other.leaf in (rating.leaf, None) or rating.leaf is None for other in others):
            raise InputError(
                f"{row.where}: {row['photo']} is rated twice. Keep one row for it, "
                "or number its leaves in a column called leaf."
            )
        others.append(rating)
    severities = [rating.severity_pct for ratings in by_photo.values() for rating in ratings]
    if not severities:
        raise InputError(f"{table}: no row has a severity_pct. Fill it in, from 0 to 100.")
    if not by_photo.keys() & paths.keys():
        raise InputError(
            f"{table}: none of its photos, such as {next(iter(by_photo))}, is under {photos}. "
            "Give their folder with --photos."
        )
    if unrated := len(rows) - len(severities):
        console.print(f"{table}: {unrated} rows have no severity_pct, and are left out.")
    if 0 < max(severities) <= 1:
        console.print(f"{table}: no severity is above 1. They are read as percent, not as shares.")
    return [RatedPhoto(name, paths.get(name, photos / name), r) for name, r in by_photo.items()]


def compare_ratings(
    cascade: Cascade, photos: Sequence[RatedPhoto], *, leaves: str | None
) -> list[PhotoRecord]:
    """One record a photo. `leaves` says what a whole photo's rating is of, if it holds several."""
    names = DiseaseNames(cascade.diseases)

    def record(rated: RatedPhoto) -> PhotoRecord:
        try:
            result = cascade(open_photo(rated.path))
        except InputError as error:
            return PhotoRecord(name=rated.name, path=rated.path, error=str(error))
        if len(result.leaves) > 1 and rated.ratings[0].leaf is None and leaves is None:
            raise choice_needed(rated.name, len(result.leaves))
        records = []
        for rating in rated.ratings:
            records.append(
                replace(
                    _rated_leaf(result, rating.leaf, leaves),
                    true_severity_pct=rating.severity_pct,
                    true_disease=names.spelt(rating.disease) if cascade.diseases else None,
                )
            )
        flags = tuple(leaf.flags for leaf in result.leaves)
        return PhotoRecord(
            name=rated.name, path=rated.path, leaves=tuple(records), found_flags=flags
        )

    return list(track(map_in_threads(record, photos), "Scoring", len(photos)))


def _rating(row: Row) -> Rating | None:
    severity, leaf = row.number("severity_pct"), row.number("leaf")
    if severity is None:
        return None
    if not 0 <= severity <= 100:
        raise InputError(f"{row.where}: severity_pct is {severity:g}. Give it from 0 to 100.")
    if leaf is not None and (leaf < 1 or not leaf.is_integer()):
        raise InputError(f"{row.where}: leaf is {leaf:g}. Number leaves from 1, as on overlays.")
    number = None if leaf is None else int(leaf)
    return Rating(leaf=number, severity_pct=severity, disease=row.text("disease"))


def _rated_leaf(result: PhotoResult, number: int | None, leaves: str | None) -> LeafRecord:
    if number is not None:
        return record_of(dict(enumerate(result.leaves, 1)).get(number), result)
    main = record_of(main_leaf(result), result)
    if leaves == ALL and len(result.leaves) > 1:
        flags = tuple(dict.fromkeys(flag for leaf in result.leaves for flag in leaf.flags))
        return replace(main, number=None, severity_pct=result.severity_pct, flags=flags)
    return main
