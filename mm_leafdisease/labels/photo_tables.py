"""diseases.csv and groups.csv: what users type about whole photos."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from mm_leafdisease.errors import InputError
from mm_leafdisease.imaging.find import absolute
from mm_leafdisease.labels.folder import LabelFolder
from mm_leafdisease.labels.names import folded
from mm_leafdisease.labels.problems import Kind, Problem
from mm_leafdisease.labels.shapes import Annotation
from mm_leafdisease.labels.table import Row, read_table

_COLUMNS = {"diseases": ("photo", "disease"), "groups": ("photo",)}
_GROUP_COLUMNS = ("group", "plot", "plant")  # widest first: plant 1 occurs in every plot
_NOT_KNOWN = {"", "na", "n/a", "#n/a", "nan", "null", "?", "-", "unknown"}


@dataclass
class Typed:
    """What the tables say, by the photo's path."""

    diseases: dict[Path, list[str]] = field(default_factory=dict)  # []: listed, with no name
    groups: dict[Path, list[str]] = field(default_factory=dict)


def read_photo_tables(
    folder: LabelFolder, annotations: Sequence[Annotation], problems: list[Problem]
) -> Typed:
    typed = Typed()
    for table in _tables(folder, annotations):
        kind = table.stem.lower()
        try:
            rows = read_table(table, _COLUMNS[kind], _GROUP_COLUMNS)
        except InputError as error:
            problems.append(Problem(Kind.BAD_TABLE, table, str(error)))
            continue
        if kind == "groups" and not any(map(_group, rows)):
            cure = "it names no group. Add a column called group, plot or plant."
            problems.append(Problem(Kind.BAD_TABLE, table, cure))
        photos = _photos_by_name(table, annotations)
        for row in rows:
            matches = photos.get(
                folded(PurePosixPath(row["photo"].replace("\\", "/")).as_posix()), []
            )
            for photo in matches if _group(row) else ():
                typed.groups.setdefault(photo, []).append(_group(row))
            if not matches and table in folder.files:
                detail = f"{row.where}: no labelled photo is called {row['photo']!r}"
                problems.append(Problem(Kind.TABLE_ROW, table, detail))
            elif kind == "diseases" and len(matches) > 1:
                detail = (
                    f"{row.where}: {row['photo']!r} fits {len(matches)} photos. Add its folder."
                )
                problems.append(Problem(Kind.TABLE_ROW, table, detail))
            elif kind == "diseases" and matches:
                names = typed.diseases.setdefault(matches[0], [])
                names += [] if folded(row["disease"]) in _NOT_KNOWN else [row["disease"]]
    return typed


def _tables(folder: LabelFolder, annotations: Sequence[Annotation]) -> Iterator[Path]:
    files = list(folder.files if folder.whole else folder.root.glob("*"))
    home = absolute(folder.root)
    if any(not absolute(item.photo).is_relative_to(home) for item in annotations):
        files += home.parent.glob("*")
    for file in files:
        if file.stem.lower() in _COLUMNS and file.suffix.lower() in (".csv", ".tsv", ".xlsx"):
            yield file


def _photos_by_name(table: Path, annotations: Sequence[Annotation]) -> dict[str, list[Path]]:
    """The photos that a table covers, by every end of their path, with or without the suffix."""
    home = absolute(table).parent
    covered = [
        item.photo
        for item in annotations
        if absolute(item.photo).is_relative_to(home) or absolute(item.file).is_relative_to(home)
    ]
    names = defaultdict(list)
    for photo in covered:
        for path in {absolute(photo), absolute(photo).with_suffix("")}:
            for start in range(len(path.parts)):
                names[folded(PurePosixPath(*path.parts[start:]).as_posix())].append(photo)
    # A whole path from the table's folder means that photo, whatever lies deeper.
    for photo in covered:
        if absolute(photo).is_relative_to(home):
            names[folded(absolute(photo).relative_to(home).as_posix())] = [photo]
    return names


def _group(row: Row) -> str:
    filled = (column for column in _GROUP_COLUMNS if folded(row[column]) not in _NOT_KNOWN)
    return next((f"{column} {folded(row[column])}" for column in filled), "")
