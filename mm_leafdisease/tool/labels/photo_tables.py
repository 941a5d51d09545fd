"""diseases.csv and groups.csv: what users type about whole photos."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.imaging.find import absolute, name_from
from mm_leafdisease.tool.labels.checks.problems import Kind, Problem
from mm_leafdisease.tool.labels.formats.annotation import Annotation
from mm_leafdisease.tool.labels.formats.pairing import LabelFolder
from mm_leafdisease.tool.tables.names import folded
from mm_leafdisease.tool.tables.photo_names import PhotoNames
from mm_leafdisease.tool.tables.reader import TableRow, read_table

_COLUMNS = {"diseases": ("photo", "disease"), "groups": ("photo",)}
_GROUP_COLUMNS = ("group", "plot", "plant")  # widest first: plant 1 occurs in every plot


@dataclass
class PhotoTables:
    """What the tables say, by the photo's path."""

    diseases: dict[Path, list[str]] = field(default_factory=dict)  # []: listed, with no name
    groups: dict[Path, list[str]] = field(default_factory=dict)


def read_photo_tables(
    folder: LabelFolder, annotations: Sequence[Annotation], problems: list[Problem]
) -> PhotoTables:
    tables = PhotoTables()
    for table in _tables(folder, annotations):
        try:
            problems += _enter(table, annotations, tables, own=table in folder.files)
        except InputError as error:
            problems.append(Problem(Kind.BAD_TABLE, table, str(error)))
    return tables


def _enter(
    table: Path, annotations: Sequence[Annotation], tables: PhotoTables, *, own: bool
) -> Iterator[Problem]:
    """A table that is not the set's `own` also lists other photos, which is no problem."""
    kind = table.stem.lower()
    rows = read_table(table, _COLUMNS[kind], _GROUP_COLUMNS)
    if kind == "groups" and not any(map(_group, rows)):
        raise InputError(f"{table}: it names no group. Add a column called group, plot or plant.")
    photos = _photos_covered(table, annotations)
    index = PhotoNames(photos)
    for row in rows:
        matches = [photos[name] for name in index.find(row)]
        if own and not matches:
            detail = f"{row.where}: no labelled photo is called {row['photo']!r}"
            yield Problem(Kind.TABLE_ROW, table, detail)
        for photo in matches:
            if group := _group(row):
                tables.groups.setdefault(photo, []).append(group)
            if kind == "diseases":
                tables.diseases.setdefault(photo, []).extend(filter(None, [row.text("disease")]))


def _tables(folder: LabelFolder, annotations: Sequence[Annotation]) -> Iterator[Path]:
    files = [*folder.files, *folder.root.glob("*")]
    home = absolute(folder.root)
    if any(not absolute(item.photo).is_relative_to(home) for item in annotations):
        files += home.parent.glob("*")
    for file in dict.fromkeys(files):
        if file.stem.lower() in _COLUMNS and file.suffix.lower() in (".csv", ".tsv", ".xlsx"):
            yield file


def _photos_covered(table: Path, annotations: Sequence[Annotation]) -> dict[str, Path]:
    """The photos that lie, or whose labels lie, under the table's folder; by their path there."""
    home = absolute(table).parent
    return {
        name_from(home, item.photo): item.photo
        for item in annotations
        if absolute(item.photo).is_relative_to(home) or absolute(item.file).is_relative_to(home)
    }


def _group(row: TableRow) -> str:
    filled = filter(row.text, _GROUP_COLUMNS)
    return next((f"{column} {folded(row[column])}" for column in filled), "")
