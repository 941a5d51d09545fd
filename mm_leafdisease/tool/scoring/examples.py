"""The photos that a model got most wrong, and their labels in the form of a result."""

from collections.abc import Sequence

import numpy as np

from mm_leafdisease.tool.labels.truth import LabelledPhoto
from mm_leafdisease.tool.scoring.records import PhotoRecord
from mm_leafdisease.tool.structures import (
    FIRST_LESION,
    IGNORE,
    CellMask,
    LeafResult,
    PhotoResult,
)


def worst_photos(records: Sequence[PhotoRecord], count: int) -> list[PhotoRecord]:
    """The worst at each kind of fault in turn, so that a common kind does not hide the others."""
    faults = {record: _faults(record) for record in records}
    rankings = [
        sorted((r for r in records if faults[r][kind]), key=lambda r: -faults[r][kind])
        for kind in range(4)
    ]
    in_turn = [ranked[n] for n in range(count) for ranked in rankings if n < len(ranked)]
    return list(dict.fromkeys(in_turn))[:count]


def labelled_result(
    truth: LabelledPhoto, true_classes: Sequence[str], classes: Sequence[str]
) -> PhotoResult:
    """The labels as if a model with lesion `classes` had found them, to be drawn the same way."""
    masks = truth.masks()
    renumbered = np.arange(IGNORE + 1, dtype=np.uint8)
    renumbered[IGNORE] = 0
    for class_id, name in enumerate(true_classes, FIRST_LESION):
        renumbered[class_id] = FIRST_LESION + classes.index(name)
    boxes = [leaf.box_xyxy for leaf in truth.leaves] if truth.has_boxes else [(0, 0, *truth.size)]
    leaves = []
    for number, (x0, y0, x1, y1) in enumerate(boxes, 1):
        ids = renumbered[masks.classes[y0:y1, x0:x1]]
        if truth.has_outlines:
            ids *= masks.instances[y0:y1, x0:x1] == number
        areas = {name: int(np.sum(ids == n)) for n, name in enumerate(classes, FIRST_LESION)}
        leaves.append(
            LeafResult(
                box_xyxy=(x0, y0, x1, y1),
                photo_size=truth.size,
                classes=CellMask(cells=ids, box_xyxy=(x0, y0, x1, y1)),
                leaf_area_px=int(np.count_nonzero(ids)) if truth.has_outlines else None,
                lesion_areas_px=areas if truth.has_lesions else None,
            )
        )
    return PhotoResult(size=truth.size, leaves=tuple(leaves), lesion_classes=tuple(classes))


def _faults(record: PhotoRecord) -> tuple[float, float, float, float]:
    """Severity error, leaves missed or extra, wrong names, and the share of wrong pixels."""
    confusion = record.confusion
    wrong_pixels = 0.0
    if confusion is not None and record.knows_lesions:
        wrong = confusion - np.diag(confusion.diagonal())
        wrong[:FIRST_LESION, :FIRST_LESION] = 0
        wrong_pixels = wrong.sum() / max(confusion.sum(), 1)
    return (
        max((abs(leaf.error_pct or 0) for leaf in record.leaves), default=0),
        sum(leaf.status != "matched" for leaf in record.leaves),
        record.knows_diseases
        * sum(leaf.true_disease not in (None, leaf.disease) for leaf in record.leaves),
        wrong_pixels,
    )
