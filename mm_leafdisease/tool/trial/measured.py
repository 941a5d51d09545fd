"""The photos and leaves of a results folder, as far as a trial needs them."""

from dataclasses import dataclass, field
from pathlib import Path

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.own_output import LEAVES_CSV, PHOTOS_CSV
from mm_leafdisease.tool.results.journal import Status
from mm_leafdisease.tool.results.tables import flags_of
from mm_leafdisease.tool.structures import Flag
from mm_leafdisease.tool.tables.reader import read_table
from mm_leafdisease.tool.tables.writer import restore_text


@dataclass(frozen=True, kw_only=True, slots=True)
class MeasuredLeaf:
    number: str
    severity_pct: float | None
    main: bool
    flags: list[str]
    model: str


@dataclass(frozen=True, kw_only=True, slots=True)
class MeasuredPhoto:
    failed: bool
    leaves: list[MeasuredLeaf] = field(default_factory=list)


def read_results(folder: Path) -> dict[str, MeasuredPhoto]:
    """Read the tables, not the journal, so that a user's corrections to them count."""
    for name in PHOTOS_CSV, LEAVES_CSV:
        if not (folder / name).is_file():
            raise InputError(
                f"{folder} has no {name}. Give the --out folder of a finished predict."
            )
    photos = {
        restore_text(row["photo"]): MeasuredPhoto(failed=row["status"] == Status.ERROR)
        for row in read_table(folder / PHOTOS_CSV, required=("photo", "status"))
    }
    optional = "leaf", "main", "flags", "model"
    seen = set()
    for row in read_table(folder / LEAVES_CSV, ("photo", "severity_pct"), optional):
        name, severity = restore_text(row["photo"]), row.percent("severity_pct")
        if name not in photos:
            raise InputError(f"{row.where}: {name} is not in {PHOTOS_CSV}. Run predict again.")
        if row["leaf"] and (name, row["leaf"]) in seen:
            raise InputError(f"{row.where}: leaf {row['leaf']} of {name} is repeated. Remove it.")
        seen.add((name, row["leaf"]))
        flags = [flag.strip() for flag in flags_of(row)]
        photos[name].leaves.append(
            MeasuredLeaf(
                number=row["leaf"],
                # Without colour a leaf reads 0% whatever its disease, which is no measurement.
                severity_pct=None if Flag.GREYSCALE in flags else severity,
                main=row["main"].lower() in ("true", "1"),
                flags=flags,
                model=row["model"],
            )
        )
    leaves = [leaf for photo in photos.values() for leaf in photo.leaves]
    if all(leaf.severity_pct is None for leaf in leaves):
        raise InputError(
            f"{folder / LEAVES_CSV}: no leaf has a severity. "
            "Measure colour photos, with a model that finds these leaves' outlines and lesions."
        )
    return photos
