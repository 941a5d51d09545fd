"""The rows and columns of leaves.csv, lesions.csv and photos.csv."""

from collections.abc import Sequence
from pathlib import Path

from mm_leafdisease.tool.own_output import LEAVES_CSV, LESIONS_CSV, PHOTOS_CSV
from mm_leafdisease.tool.results.journal import JournalEntry, Measurements, RowValues, Status
from mm_leafdisease.tool.results.settings import Settings
from mm_leafdisease.tool.severity.lesions import Lesion, find_lesions
from mm_leafdisease.tool.severity.scales import Scale
from mm_leafdisease.tool.structures import FIRST_LESION, Flag, LeafResult, PhotoResult, severity_pct
from mm_leafdisease.tool.tables.writer import write_csv

FLAG_SEPARATOR = ";"
BOX_COLUMNS = ("x0", "y0", "x1", "y1")


def measure_rows(
    result: PhotoResult, settings: Settings
) -> tuple[list[RowValues], list[RowValues]]:
    """The rows of one photo's leaves, and those of their lesions."""
    leaf_rows, lesion_rows = [], []
    for number, leaf in enumerate(result.leaves, 1):
        lesions = find_lesions(leaf.classes) if leaf.classes and leaf.lesion_area_px else []
        count = None if leaf.lesion_area_px is None else len(lesions)
        leaf_rows.append({"leaf": number, "lesion_count": count, **_leaf_row(leaf, settings)})
        lesion_rows += [
            {"leaf": number, "lesion": index, **_lesion_row(lesion, settings)}
            for index, lesion in enumerate(lesions, 1)
        ]
    return leaf_rows, lesion_rows


def write_tables(out: Path, entries: Sequence[JournalEntry], settings: Settings) -> None:
    """Stream the journal's entries into the three tables."""
    leaves = (
        {**row, "photo": measured.photo, "model": settings.model}
        for measured in map(JournalEntry.read, entries)
        for row in measured.leaves
    )
    lesions = (
        {**row, "photo": measured.photo}
        for measured in map(JournalEntry.read, entries)
        for row in measured.lesions
    )
    write_csv(out / LEAVES_CSV, _leaf_columns(settings), leaves)
    write_csv(out / LESIONS_CSV, _lesion_columns(settings), lesions)
    write_csv(
        out / PHOTOS_CSV,
        ("photo", "status", "leaves", "severity_pct", "flags", "message"),
        (_photo_row(entry.read()) for entry in entries),
    )


def flags_of(row: RowValues) -> list[str]:
    return row["flags"].split(FLAG_SEPARATOR) if row["flags"] else []


def _leaf_columns(settings: Settings) -> list[str]:
    return [
        *("photo", "leaf", "main", *BOX_COLUMNS, "score", "leaf_area_px", "lesion_area_px"),
        *(("leaf_area_mm2", "lesion_area_mm2") if settings.px_per_mm else ()),
        "severity_pct",
        *(f"severity_pct_{name}" for name in settings.lesion_classes),
        *(("grade",) if settings.grade_bounds else ()),
        *("lesion_count", "disease", "disease_confidence", "uncertainty", "flags", "model"),
    ]


def _lesion_columns(settings: Settings) -> list[str]:
    return [
        *("photo", "leaf", "lesion", "class", "area_px"),
        *(("area_mm2",) if settings.px_per_mm else ()),
        *("x", "y", *BOX_COLUMNS, "length_px", "width_px", "solidity"),
    ]


def _leaf_row(leaf: LeafResult, settings: Settings) -> RowValues:
    row: RowValues = {
        "main": bool(leaf.main),
        **dict(zip(BOX_COLUMNS, map(int, leaf.box_xyxy), strict=True)),
        "score": _rounded(leaf.score),
        "leaf_area_px": leaf.leaf_area_px,
        "lesion_area_px": leaf.lesion_area_px,
        "leaf_area_mm2": _mm2(leaf.leaf_area_px, settings),
        "lesion_area_mm2": _mm2(leaf.lesion_area_px, settings),
        "severity_pct": leaf.severity_pct,
        "disease": leaf.disease,
        "disease_confidence": _rounded(leaf.disease_confidence),
        "uncertainty": _rounded(leaf.uncertainty),
        "flags": FLAG_SEPARATOR.join(leaf.flags),
    }
    if leaf.leaf_area_px and leaf.lesion_areas_px is not None:
        for name in settings.lesion_classes:
            row[f"severity_pct_{name}"] = severity_pct(
                leaf.lesion_areas_px.get(name, 0), leaf.leaf_area_px
            )
    if settings.grade_bounds and leaf.severity_pct is not None:
        row["grade"] = Scale(tuple(settings.grade_bounds)).grade(leaf.severity_pct)
    return row


def _lesion_row(lesion: Lesion, settings: Settings) -> RowValues:
    return {
        "class": settings.lesion_classes[lesion.class_id - FIRST_LESION],
        "area_px": lesion.area_px,
        "area_mm2": _mm2(lesion.area_px, settings),
        "x": _rounded(lesion.centre_xy[0], 1),
        "y": _rounded(lesion.centre_xy[1], 1),
        **dict(zip(BOX_COLUMNS, map(int, lesion.box_xyxy), strict=True)),
        "length_px": _rounded(lesion.length_px, 1),
        "width_px": _rounded(lesion.width_px, 1),
        "solidity": _rounded(lesion.solidity),
    }


def _photo_row(measured: Measurements) -> RowValues:
    raised = {flag for row in measured.leaves for flag in flags_of(row)}
    return {
        "photo": measured.photo,
        "status": measured.status,
        "leaves": None if measured.status == Status.ERROR else len(measured.leaves),
        "severity_pct": measured.severity_pct,
        "flags": FLAG_SEPARATOR.join(flag for flag in Flag if flag in raised),
        "message": measured.message,
    }


def _mm2(area_px: int | None, settings: Settings) -> float | None:
    if area_px is None or settings.px_per_mm is None:
        return None
    return area_px / settings.px_per_mm**2


def _rounded(value: float | None, decimals: int = 3) -> float | None:
    return None if value is None else round(float(value), decimals)
