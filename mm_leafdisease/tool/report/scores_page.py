"""The page that `evaluate` writes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2

from mm_leafdisease.tool.imaging.overlay import draw_overlay
from mm_leafdisease.tool.imaging.photo import Photo
from mm_leafdisease.tool.imaging.preview import encode_jpeg
from mm_leafdisease.tool.report.figures import SVG
from mm_leafdisease.tool.report.page import data_uri, render
from mm_leafdisease.tool.scoring.records import PhotoRecord
from mm_leafdisease.tool.structures import PhotoResult

_PICTURE_PX = 640


@dataclass(frozen=True)
class Example:
    record: PhotoRecord
    pictures: Mapping[str, str]  # data URIs by caption


def draw_example(
    record: PhotoRecord, photo: Photo, *, measured: PhotoResult, labelled: PhotoResult | None
) -> Example:
    scale = _PICTURE_PX / max(photo.size)
    size = [max(round(side * scale), 1) for side in photo.size]
    pixels = cv2.resize(photo.pixels(scale), size, interpolation=cv2.INTER_AREA).astype("uint8")
    pictures = {"Photo": pixels}
    if labelled:
        pictures["Labelled"] = draw_overlay(pixels, labelled)
    pictures["Measured"] = draw_overlay(pixels, measured)
    return Example(record, {name: data_uri(encode_jpeg(each)) for name, each in pictures.items()})


def write_scores_page(
    path: Path, metrics: Mapping[str, Any], plot: bytes | None, examples: Sequence[Example]
) -> None:
    render("scores.html", path, m=metrics, plot=plot and data_uri(plot, SVG), examples=examples)
