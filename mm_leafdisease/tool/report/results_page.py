"""report.html: a row for every leaf, and pictures of those most worth a look."""

import zlib
from base64 import b64decode, b64encode
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from itertools import chain
from pathlib import Path
from statistics import fmean, median

import numpy as np

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.imaging.overlay import lesion_colour
from mm_leafdisease.tool.imaging.photo import Photo, open_photo
from mm_leafdisease.tool.imaging.preview import close_up, view_of
from mm_leafdisease.tool.own_output import REPORT_HTML
from mm_leafdisease.tool.report.highlights import (
    ALL_PICTURES_UP_TO,
    ListedLeaf,
    leaves_of,
    to_label_next,
    worth_a_look,
)
from mm_leafdisease.tool.results.journal import JournalEntry, Measurements, RowValues, Status
from mm_leafdisease.tool.results.settings import Settings
from mm_leafdisease.tool.results.tables import BOX_COLUMNS
from mm_leafdisease.tool.structures import HEALTHY_BELOW_PCT, Box, CellMask, Flag, PhotoResult
from mm_leafdisease.utils.threads import map_in_threads

_PICTURE_BYTES = 11_000_000  # a third more on the page
_LISTED_PHOTOS = 200
_BANDS_PCT = (0, HEALTHY_BELOW_PCT, 1, 3, 6, 12, 25, 50, 75, 100)
_FLAG_MEANINGS = {
    Flag.CUT_OFF: "runs past the edge of the photo",
    Flag.HIDDEN: "mostly behind other leaves",
    Flag.TOUCHING: "may be several leaves",
    Flag.SMALL: "too few pixels to trust",
    Flag.BLURRED: "out of focus",
    Flag.UNFAMILIAR: "unlike the leaves that the model learnt from",
    Flag.GREYSCALE: "no colour, but the model learnt on colour",
    Flag.NAME_CONFLICT: "the disease's name and the severity disagree",
}

Pictures = tuple[bytes, bytes]  # the photo, the overlay


class Report:
    """Sees each photo while it is being measured, and writes the page at the end."""

    def __init__(self, settings: Settings, paths: Mapping[str, Path]) -> None:
        self._settings = settings
        self._paths = paths
        self._pictures: dict[tuple[str, int], Pictures] = {}

    def note(self, measured: Measurements, photo: Photo, result: PhotoResult) -> None:
        """Put in `measured` what it takes to draw its leaves later."""
        for row, leaf in zip(measured.leaves, result.leaves, strict=True):
            row["mask"] = leaf.classes and _pack(leaf.classes)
        # A small run shows every leaf: draw them now, to save decoding each photo again.
        if max(len(self._paths), len(self._pictures) + len(measured.leaves)) <= ALL_PICTURES_UP_TO:
            drawn = _draw(photo, measured, range(1, len(measured.leaves) + 1))
            self._pictures |= {(measured.photo, n): pictures for n, pictures in enumerate(drawn, 1)}

    def write(self, out: Path, entries: Sequence[JournalEntry]) -> None:
        # These take a while to import, and only a report needs them.
        from importlib.metadata import version

        from mm_leafdisease.tool.report.page import data_uri, render

        leaves = [leaf for entry in entries for leaf in leaves_of(entry)]
        label_next = to_label_next(leaves)
        pictures = self._embedded(worth_a_look(leaves, label_next))
        severities = [leaf.severity_pct for leaf in leaves if leaf.severity_pct is not None]
        unmeasured = [entry for entry in entries if entry.status != Status.OK]
        unmeasured.sort(key=lambda entry: entry.status != Status.ERROR)
        render(
            "results.html",
            out / REPORT_HTML,
            settings=self._settings,
            version=version("mm_leafdisease"),
            written=datetime.now().astimezone().strftime("%Y-%m-%d %H:%M %Z"),
            statuses=Counter(entry.status for entry in entries),
            photo_count=len(entries),
            severity=_severity_summary(severities),
            healthy_below_pct=HEALTHY_BELOW_PCT,
            diseases=Counter(leaf.disease for leaf in leaves if leaf.disease).most_common(),
            flags=Counter(flag for leaf in leaves for flag in leaf.flags).most_common(),
            flag_meanings=_FLAG_MEANINGS,
            flagged=sum(bool(leaf.flags) for leaf in leaves),
            colours=[lesion_colour(n) for n in range(len(self._settings.lesion_classes))],
            unmeasured=[entry.read() for entry in unmeasured[:_LISTED_PHOTOS]],
            unmeasured_count=len(unmeasured),
            label_next=label_next,
            rows=[_table_row(leaf) for leaf in leaves],
            pictures={
                index: [data_uri(jpeg) for jpeg in pictures[leaf]]
                for index, leaf in enumerate(leaves)
                if leaf in pictures
            },
        )

    def _embedded(self, leaves: Sequence[ListedLeaf]) -> dict[ListedLeaf, Pictures]:
        """Pictures of `leaves`, first come first served, until the page is full."""
        by_photo: dict[JournalEntry, list[ListedLeaf]] = {}
        for leaf in leaves:
            by_photo.setdefault(leaf.entry, []).append(leaf)
        drawn = dict(chain.from_iterable(map_in_threads(self._draw_photo, by_photo.values())))
        embedded, size = {}, 0
        for leaf in filter(drawn.__contains__, leaves):
            size += sum(map(len, drawn[leaf]))
            if size > _PICTURE_BYTES:
                break
            embedded[leaf] = drawn[leaf]
        return embedded

    def _draw_photo(self, leaves: Sequence[ListedLeaf]) -> list[tuple[ListedLeaf, Pictures]]:
        if all((leaf.photo, leaf.number) in self._pictures for leaf in leaves):
            return [(leaf, self._pictures[leaf.photo, leaf.number]) for leaf in leaves]
        measured = leaves[0].entry.read()
        numbers = [leaf.number for leaf in leaves]
        try:
            drawn = _draw(open_photo(self._paths[measured.photo]), measured, numbers)
        except (InputError, OSError):
            return []  # it has gone since it was measured; its rows still stand
        return list(zip(leaves, drawn, strict=True))


def _table_row(leaf: ListedLeaf) -> list[object]:
    severity = None if leaf.severity_pct is None else round(leaf.severity_pct, 2)
    return [
        *(leaf.photo, leaf.number, severity, leaf.grade),
        *(leaf.lesion_count, leaf.disease, leaf.flags),
    ]


def _severity_summary(severities: Sequence[float]) -> RowValues | None:
    if not severities:
        return None
    counts = np.histogram(severities, _BANDS_PCT)[0].tolist()
    return {
        "mean": fmean(severities),
        "median": median(severities),
        "incidence": 100 * (1 - counts[0] / len(severities)),
        "bands": list(zip(_BANDS_PCT, _BANDS_PCT[1:], counts, strict=False)),
        "tallest": max(counts),
    }


def _draw(photo: Photo, measured: Measurements, numbers: Iterable[int]) -> list[Pictures]:
    view = view_of(photo, [_box(row) for row in measured.leaves])
    return [
        close_up(
            view,
            photo.size,
            _box(row),
            row["mask"] and _unpack(row["mask"]),
            boxed=row["leaf_area_px"] is None,
        )
        for row in (measured.leaves[number - 1] for number in numbers)
    ]


def _box(row: RowValues) -> Box:
    x0, y0, x1, y1 = (row[column] for column in BOX_COLUMNS)
    return x0, y0, x1, y1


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
