"""A model's scores under each test condition."""

from collections.abc import Sequence
from dataclasses import replace
from zlib import crc32

import cv2
import numpy as np
from numpy.random import Generator

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.cascade.pipeline import Cascade
from mm_leafdisease.tool.imaging.photo import open_photo
from mm_leafdisease.tool.labels.truth import LabelledPhoto, LabelSet, TrueLeaf, TrueMasks
from mm_leafdisease.tool.scoring.compare import compare
from mm_leafdisease.tool.scoring.conditions import CONDITIONS, Array, Condition
from mm_leafdisease.tool.scoring.records import PhotoRecord
from mm_leafdisease.tool.scoring.scoring import Metrics, score
from mm_leafdisease.tool.structures import Pixels
from mm_leafdisease.utils.progress import track
from mm_leafdisease.utils.threads import map_in_threads

UNCHANGED = "unchanged"
SCORES = (
    *("lesion_iou", "outline_iou", "miou", "fwiou", "pa", "mpa", "severity_ccc", "severity_mae"),
    *("recall", "box_ap50", "disease_accuracy", "flag_rate"),
)
# A leaf of which less is left in view has gone, and is not there to be missed.
_GONE_BELOW_SHARE = 0.05


def robustness(
    cascade: Cascade, labels: LabelSet, *, seed: int = 0, main_only: bool = False
) -> dict[str, Metrics]:
    """`SCORES` by condition, and the change in lesion IoU from the unchanged photos."""
    # Decoded photos reach the networks by another route than files, so they get their own baseline.
    conditions: dict[str, Condition] = {UNCHANGED: lambda image, mask, _: (image, mask)}
    conditions |= CONDITIONS

    def records_of(truth: LabelledPhoto) -> dict[str, PhotoRecord]:
        try:
            pixels, layers = open_photo(truth.path).pixels(), _layers(truth)
        except InputError:
            return {}  # the main scores report it
        records = {}
        for name, condition in conditions.items():
            rng = np.random.default_rng([seed, crc32(truth.name.encode())])
            image, moved = _under(condition, rng, pixels, layers, truth)
            records[name] = compare(
                cascade, open_photo(image), moved, labels.lesion_classes, main_only=main_only
            )
        return records

    photos = list(
        track(map_in_threads(records_of, labels.photos), "Robustness", len(labels.photos))
    )
    scored = {name: score([records[name] for records in photos if records]) for name in conditions}
    before = scored[UNCHANGED]["lesion_iou"]
    table = {}
    for name, metrics in scored.items():
        after = metrics["lesion_iou"]
        change = None if before is None or after is None else after - before
        table[name] = {"lesion_iou_change": change} | {key: metrics[key] for key in SCORES}
    return table


def _layers(truth: LabelledPhoto) -> Array:
    """Class ids and leaf numbers; and, to follow mere boxes, each pixel's own x and y from 1."""
    masks = truth.masks()
    layers: list[Array] = [masks.classes, masks.instances]
    if truth.leaves and not truth.has_outlines:
        layers += np.meshgrid(*(np.arange(1, side + 1, dtype=np.uint16) for side in truth.size))
    return np.dstack(layers)


def _under(
    condition: Condition, rng: Generator, pixels: Pixels, layers: Array, truth: LabelledPhoto
) -> tuple[Pixels, LabelledPhoto]:
    """The photo and its labels, changed alike."""
    image, moved = condition(pixels, layers, rng)
    numbers = np.zeros(len(truth.leaves) + 1, np.uint16)
    leaves: list[TrueLeaf] = []
    for number, leaf in enumerate(truth.leaves, 1):
        x0, y0, x1, y1 = box = leaf.box_xyxy
        area = np.count_nonzero(_leaf_pixels(layers[y0:y1, x0:x1], number, box))
        in_view = _leaf_pixels(moved, number, box)
        if np.count_nonzero(in_view) > _GONE_BELOW_SHARE * area:
            x, y, width, height = cv2.boundingRect(in_view.view(np.uint8))
            leaves.append(replace(leaf, box_xyxy=(x, y, x + width, y + height)))
            numbers[number] = len(leaves)
    masks = TrueMasks(classes=moved[..., 0].astype(np.uint8), instances=numbers[moved[..., 1]])
    size = image.shape[1], image.shape[0]
    return image, replace(truth, size=size, leaves=tuple(leaves), masks=lambda: masks)


def _leaf_pixels(layers: Array, number: int, box_xyxy: Sequence[int]) -> Array:
    _, instances, *origin = np.moveaxis(layers, -1, 0)
    if not origin:
        return instances == number
    (x, y), (x0, y0, x1, y1) = origin, box_xyxy
    return (x0 < x) & (x <= x1) & (y0 < y) & (y <= y1)
