"""report.html: a row for every leaf, and pictures of as many as fit."""

import zlib
from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import chain
from pathlib import Path

import numpy as np

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.imaging.overlay import lesion_colour
from mm_leafdisease.tool.imaging.photo import Photo, open_photo
from mm_leafdisease.tool.own_output import REPORT_HTML
from mm_leafdisease.tool.report.close_up import CloseUp, close_up
from mm_leafdisease.tool.report.highlights import (
    MOST_PICTURES,
    ListedLeaf,
    leaves_of,
    to_label_next,
    worth_a_look,
)
from mm_leafdisease.tool.results.journal import JournalEntry, Measurements, RowValues, Status
from mm_leafdisease.tool.results.overview import Overview
from mm_leafdisease.tool.results.settings import Settings
from mm_leafdisease.tool.results.tables import BOX_COLUMNS
from mm_leafdisease.tool.structures import HEALTHY_BELOW_PCT, SERIOUS_FLAGS, CellMask, PhotoResult
from mm_leafdisease.utils.threads import map_in_threads

_PICTURE_BYTES = 11_000_000  # a third more on the page
_LISTED_PHOTOS = 200
_BANDS_PCT = (0, HEALTHY_BELOW_PCT, 1, 3, 6, 12, 25, 50, 75, 100)


class Report:
    """Sees each photo while it is being measured, and writes the page at the end."""

    def __init__(self, settings: Settings, paths: Mapping[str, Path]) -> None:
        self._settings = settings
        self._paths = paths
        self._drawn: dict[tuple[str, int], CloseUp] = {}

    def note(self, measured: Measurements, photo: Photo, result: PhotoResult) -> None:
        """Put in `measured` what it takes to draw its leaves later."""
        expected_leaves = len(self._paths) * len(measured.leaves)
        for row, leaf in zip(measured.leaves, result.leaves, strict=True):
            row["mask"] = leaf.classes and _pack(leaf.classes)
            # A small run shows every leaf: draw it now, to save decoding the photo again.
            if expected_leaves <= MOST_PICTURES:
                picture = _draw(photo, row, _PICTURE_BYTES / expected_leaves)
                self._drawn[measured.photo, row["leaf"]] = picture

    def write(self, out: Path, entries: Sequence[JournalEntry], overview: Overview) -> None:
        # These take a while to import, and only a report needs them.
        from importlib.metadata import version

        from mm_leafdisease.tool.report.page import data_uri, render

        leaves = [leaf for entry in entries for leaf in leaves_of(entry)]
        label_next = to_label_next(leaves)
        pictures = self._pictures(worth_a_look(leaves, label_next))
        unmeasured = [entry for entry in entries if entry.status != Status.OK]
        unmeasured.sort(key=lambda entry: entry.status != Status.ERROR)
        counts = np.histogram(overview.severities_pct, _BANDS_PCT)[0].tolist()
        render(
            "results.html",
            out / REPORT_HTML,
            settings=self._settings,
            version=version("mm_leafdisease"),
            written=datetime.now().astimezone().strftime("%Y-%m-%d %H:%M %Z"),
            overview=overview,
            bands=list(zip(_BANDS_PCT, _BANDS_PCT[1:], counts, strict=False)),
            diseases=sorted({leaf.disease for leaf in leaves if leaf.disease}),
            serious_flags=SERIOUS_FLAGS,
            colours=[lesion_colour(n) for n in range(len(self._settings.lesion_classes))],
            unmeasured=[entry.read() for entry in unmeasured[:_LISTED_PHOTOS]],
            unmeasured_count=len(unmeasured),
            label_next=label_next,
            rows=[_table_row(leaf) for leaf in leaves],
            pictures={
                index: [data_uri(picture.jpeg), picture.view_box, picture.paths]
                for index, leaf in enumerate(leaves)
                if (picture := pictures.get(leaf))
            },
        )

    def _pictures(self, leaves: Sequence[ListedLeaf]) -> dict[ListedLeaf, CloseUp]:
        """Pictures of `leaves`, with an equal part of the page for each."""
        most_bytes = _PICTURE_BYTES / max(len(leaves), 1)
        drawn: dict[ListedLeaf, CloseUp] = {}
        to_draw: dict[JournalEntry, list[ListedLeaf]] = {}
        for leaf in leaves:
            early = self._drawn.get((leaf.photo, leaf.number))
            if early and early.size_bytes <= most_bytes:
                drawn[leaf] = early
            else:
                to_draw.setdefault(leaf.entry, []).append(leaf)

        def draw(group: list[ListedLeaf]) -> list[tuple[ListedLeaf, CloseUp]]:
            rows = group[0].entry.read().leaves
            try:
                photo = open_photo(self._paths[group[0].photo])
                return [(leaf, _draw(photo, rows[leaf.number - 1], most_bytes)) for leaf in group]
            except (InputError, OSError):
                return []  # it has gone since it was measured; its rows still stand

        drawn.update(chain.from_iterable(map_in_threads(draw, to_draw.values())))
        # The paths of thousands of lesions can outgrow a leaf's part.
        order = [leaf for leaf in leaves if leaf in drawn]
        fitting = np.cumsum([drawn[leaf].size_bytes for leaf in order]) <= _PICTURE_BYTES
        return {leaf: drawn[leaf] for leaf in order[: fitting.sum()]}


def _table_row(leaf: ListedLeaf) -> list[object]:
    severity = None if leaf.severity_pct is None else round(leaf.severity_pct, 2)
    return [
        *(leaf.photo, leaf.number, severity, leaf.grade),
        *(leaf.lesion_count, leaf.disease, leaf.flags),
    ]


def _draw(photo: Photo, row: RowValues, most_bytes: float) -> CloseUp:
    x0, y0, x1, y1 = (row[column] for column in BOX_COLUMNS)
    classes, boxed = row["mask"] and _unpack(row["mask"]), row["leaf_area_px"] is None
    return close_up(photo, (x0, y0, x1, y1), classes, boxed=boxed, most_bytes=most_bytes)


def _pack(mask: CellMask) -> RowValues:
    return {
        "cells": b64encode(zlib.compress(mask.cells.tobytes(), 1)).decode(),
        "shape": mask.cells.shape,
        "box": [int(value) for value in mask.box_xyxy],
        "cell_px": int(mask.cell_px),
    }


def _unpack(packed: RowValues) -> CellMask:
    cells = np.frombuffer(zlib.decompress(b64decode(packed["cells"])), np.uint8)
    return CellMask(
        cells=cells.reshape(packed["shape"]), box_xyxy=packed["box"], cell_px=packed["cell_px"]
    )
