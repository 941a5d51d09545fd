"""Reading a table of severities from raters or other tools."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.imaging.find import find_photos
from mm_leafdisease.tool.tables.photo_names import PhotoNames, tidy_path
from mm_leafdisease.tool.tables.reader import TableRow, read_table
from mm_leafdisease.utils.progress import console

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm")
DEFAULT_COLUMNS = ("severity_pct",)


@dataclass(frozen=True, kw_only=True)
class Rating:
    """One row of the table."""

    leaf: int | None  # as numbered in leaves.csv; None: the photo as a whole
    severities_pct: Mapping[str, float | None]  # by column, in the order asked for
    disease: str | None
    group: str | None
    where: str  # the file and line

    @property
    def severity_pct(self) -> float | None:
        """The first column's."""
        return next(iter(self.severities_pct.values()))


@dataclass(frozen=True)
class RatedPhoto:
    name: str
    path: Path  # which does not exist, if the table names a photo that was not found
    ratings: Sequence[Rating]


def read_ratings(
    table: Path,
    photos: Path,
    *,
    columns: Sequence[str] = (),
    group_by: str | None = None,
    found: Mapping[str, Path] | None = None,
) -> list[RatedPhoto]:
    """The rows that have a severity in any of `columns`, by their photo under `photos`.

    `found` limits the search to these photos, by their names under that folder.
    """
    columns = list(dict.fromkeys(columns or DEFAULT_COLUMNS))
    all_rows = read_table(
        table,
        required=("photo", *columns, *filter(None, [group_by])),
        optional=("leaf", "disease"),
        cure="Correct the header, or name the severities' column with --column, once a rater.",
    )
    for column in columns:
        known = [value for row in all_rows if (value := row.percent(column)) is not None]
        if not known:
            raise InputError(f"{table}: no row has a {column}. Fill it in, from 0 to 100.")
        if 0 < max(known) <= 1:
            console.print(f"{table}: no {column} is above 1. It is read as percent, not as shares.")
    rows = [row for row in all_rows if any(row.percent(c) is not None for c in columns)]
    if unrated := len(all_rows) - len(rows):
        console.print(f"{table}: {unrated} rows have no severity, and are left out.")

    paths = found or dict(find_photos([photos]))
    by_photo: dict[str, list[Rating]] = defaultdict(list)
    for row, name in zip(rows, _photo_names(rows, list(paths), photos), strict=True):
        rating = Rating(
            leaf=_leaf_number(row),
            severities_pct={column: row.percent(column) for column in columns},
            disease=row.text("disease"),
            group=row.text(group_by) if group_by else None,
            where=row.where,
        )
        if any(other.leaf in (rating.leaf, None) or not rating.leaf for other in by_photo[name]):
            raise InputError(
                f"{row.where}: {row['photo']} is rated twice. Keep one row for it, with a column "
                "for each rater, or number its leaves in a column called leaf."
            )
        by_photo[name].append(rating)
    if not by_photo.keys() & paths.keys():
        raise InputError(
            f"{table}: none of its photos, such as {next(iter(by_photo))}, is under {photos}. "
            f"Give their folder{'' if found else ' with --photos'}."
        )
    return [RatedPhoto(name, paths.get(name, photos / name), r) for name, r in by_photo.items()]


def not_leaf_numbers(where: str, cause: str) -> InputError:
    return InputError(
        f"{where}: {cause}, so the column leaf does not hold leaf numbers as on this model's "
        "overlays. If it numbers your samples, rename it; otherwise number from the overlays."
    )


def _leaf_number(row: TableRow) -> int | None:
    if (text := row.text("leaf")) is None:
        return None
    number = row.number("leaf") if text.rstrip("0").rstrip(".,").isdecimal() else None
    if not number:
        raise not_leaf_numbers(row.where, f"leaf is {text}")
    return int(number)


def _photo_names(rows: Sequence[TableRow], names: Sequence[str], root: Path) -> list[str]:
    """Each row's photo. Where file names repeat, another column may hold their folders."""
    # From the root's own name, so that it can be one of those folders.
    top = f"{root.resolve().name}/"
    index, from_top = PhotoNames(names), PhotoNames(top + name for name in names)
    typed = [row["photo"] for row in rows]
    folders = None
    if len(set(typed)) < len(typed) or any(len(index.matches(name)) > 1 for name in typed):
        folders = _folder_column(rows, from_top)
    found = []
    for row in rows:
        if folders:
            row["photo"] = f"{row.cells[folders]}/{row['photo']}"
        photos = [n.removeprefix(top) for n in from_top.find(row)] if folders else index.find(row)
        if len(photos) > 1 or not row["photo"]:
            raise InputError(f"{row.where}: '{row['photo']}' is not one photo. Name its file.")
        found += photos or [tidy_path(row["photo"])]
    return found


def _folder_column(rows: Sequence[TableRow], index: PhotoNames) -> str | None:
    """The one column that leads to the most photos when put before their names."""
    fits = Counter(
        column
        for row in rows
        for column, cell in row.cells.items()
        if column not in ("leaf", "photo") and cell and index.matches(f"{cell}/{row['photo']}")
    )
    best = [column for column, count in fits.items() if count == max(fits.values())]
    return best[0] if len(best) == 1 else None
