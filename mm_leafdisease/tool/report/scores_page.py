"""The page that `evaluate` writes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2

from mm_leafdisease.tool.imaging.overlay import draw_overlay
from mm_leafdisease.tool.imaging.photo import Photo
from mm_leafdisease.tool.imaging.preview import encode_jpeg
from mm_leafdisease.tool.labels.truth import LabelledPhoto
from mm_leafdisease.tool.report.figures import SVG
from mm_leafdisease.tool.report.page import data_uri, render
from mm_leafdisease.tool.scoring.compare import MAIN_MATCH_IOU, scored_ids
from mm_leafdisease.tool.scoring.examples import labelled_result
from mm_leafdisease.tool.scoring.headline import biases
from mm_leafdisease.tool.scoring.records import PhotoRecord
from mm_leafdisease.tool.structures import FIRST_LESION, IGNORE, LEAF, PhotoResult, Pixels

_PICTURE_PX = 640
# The colour of each kind of difference, as RGB.
_DIFFERENCES = {
    "outline differs": (220, 38, 127),
    "lesion that the model missed": (255, 176, 0),
    "lesion that only the model marks": (40, 110, 255),
}


@dataclass(frozen=True)
class Example:
    record: PhotoRecord
    pictures: Mapping[str, str]  # data URIs by caption


def draw_example(
    record: PhotoRecord,
    photo: Photo,
    measured: PhotoResult,
    truth: LabelledPhoto | None,
    true_classes: Sequence[str],
) -> Example:
    scale = _PICTURE_PX / max(photo.size)
    size = [max(round(side * scale), 1) for side in photo.size]
    pixels = cv2.resize(photo.pixels(scale), size, interpolation=cv2.INTER_AREA).astype("uint8")
    pictures = {"Photo": pixels}
    if truth:
        labelled = labelled_result(truth, true_classes, record.lesion_classes)
        pictures["Labelled"] = draw_overlay(pixels, labelled)
    pictures["Measured"] = draw_overlay(pixels, measured)
    if truth and record.confusion is not None:
        masks = scored_ids(truth, truth.masks(), main_only=record.main_only), measured.class_mask()
        true, found = (cv2.resize(ids, size, interpolation=cv2.INTER_NEAREST) for ids in masks)
        pictures["Differences"] = _differences(pixels, true, found, record)
    return Example(record, {name: data_uri(encode_jpeg(each)) for name, each in pictures.items()})


def write_scores_page(
    path: Path,
    metrics: Mapping[str, Any],
    plots: Sequence[bytes],
    examples: Sequence[Example],
    *,
    inputs: Sequence[Path],
) -> None:
    """The page gets sent on, so it names files from the `inputs` down, not by where they lie."""
    failures = list(metrics["failed_photos"].values())
    homes = {home for given in inputs for home in (given.parent, given.absolute().parent)}
    for home in sorted((str(home / "_")[:-1] for home in homes if home.name), key=len)[::-1]:
        failures = [failure.replace(home, "") for failure in failures]
    render(
        "scores.html",
        path,
        m=metrics,
        labels=[Path(given).resolve().name for given in metrics["labels"]],
        failures=failures,
        biases=list(biases(metrics)),
        main_match_iou=MAIN_MATCH_IOU,
        plots=[data_uri(plot, SVG) for plot in plots],
        examples=examples,
        differences=_DIFFERENCES,
    )


def _differences(pixels: Pixels, true: Pixels, found: Pixels, record: PhotoRecord) -> Pixels:
    """The photo in pale grey, coloured where the labels and the model differ."""
    canvas = cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR) // 2 + 110
    kinds = (
        record.knows_outlines & ((true >= LEAF) != (found >= LEAF)),
        record.knows_lesions & (true >= FIRST_LESION) & (found < FIRST_LESION),
        record.knows_lesions & (true < FIRST_LESION) & (found >= FIRST_LESION),
    )
    for where, colour in zip(kinds, _DIFFERENCES.values(), strict=True):
        canvas[where & (true != IGNORE)] = colour[::-1]
    return canvas
