"""Setting what a cascade finds in one photo against that photo's labels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from mm_leafdisease.tool.imaging.photo import Photo
from mm_leafdisease.tool.labels.truth import LabelledPhoto, TrueMasks
from mm_leafdisease.tool.scoring.matching import MATCH_IOU, Floats, Ranking, box_ious, match, rank
from mm_leafdisease.tool.scoring.pixels import Counts, confusion_matrix, percent
from mm_leafdisease.tool.scoring.records import Cascade, LeafRecord, PhotoRecord
from mm_leafdisease.tool.structures import (
    FIRST_LESION,
    IGNORE,
    Box,
    LeafResult,
    PhotoResult,
    Pixels,
)


def compare(
    cascade: Cascade, photo: Photo, truth: LabelledPhoto, true_classes: Sequence[str]
) -> PhotoRecord:
    """Run `cascade` on `photo`. `true_classes` names the lesion ids in the truth's masks."""
    result, masks = cascade(photo), truth.masks()
    knows_leaves = truth.has_boxes and bool({"detector", "outline"} & set(cascade.stages))
    knows_outlines = truth.has_outlines and "outline" in cascade.stages
    knows_lesions = truth.has_lesions and "lesions" in cascade.stages
    lesion_classes = tuple(dict.fromkeys([*result.lesion_classes, *true_classes]))
    confusion = boxes = outlines = None
    leaves: list[LeafRecord] = []

    if knows_outlines or knows_lesions:
        confusion = _confusion(masks.classes, result, true_classes, lesion_classes)
    if knows_leaves:
        found = [leaf.box_xyxy for leaf in result.leaves], [f.score or 0 for f in result.leaves]
        detected = cascade.detect(photo) if "detector" in cascade.stages else found
        boxes = _ranking(box_ious(detected[0], _true_boxes(truth)), detected, masks)
        if knows_outlines:
            leaves, ious = _by_outline(result, truth, masks, severities=knows_lesions)
            outlines = _ranking(ious, found, masks)
        else:
            leaves = _paired(box_ious(found[0], _true_boxes(truth)), result, truth, masks)
    elif truth.disease:
        leaves = [record_of(main_leaf(result), result, true_disease=truth.disease)]
    if not cascade.diseases:
        leaves = [replace(leaf, true_disease=None) for leaf in leaves]

    names = {leaf.disease for leaf in truth.leaves}
    return PhotoRecord(
        name=truth.name,
        path=truth.path,
        leaves=tuple(leaves),
        found_flags=tuple(leaf.flags for leaf in result.leaves),
        disease=truth.disease or (names.pop() if len(names) == 1 else None),
        knows_leaves=knows_leaves,
        knows_outlines=knows_outlines,
        knows_lesions=knows_lesions,
        lesion_classes=lesion_classes,
        confusion=confusion,
        boxes=boxes,
        outlines=outlines,
    )


def record_of(
    leaf: LeafResult | None, result: PhotoResult, *, true_disease: str | None = None
) -> LeafRecord:
    """The record of a labelled leaf that was found as `leaf`, or missed."""
    if leaf is None:
        return LeafRecord(labelled=True, found=False, true_disease=true_disease)
    return LeafRecord(
        labelled=True,
        found=True,
        number=result.leaves.index(leaf) + 1,
        severity_pct=leaf.severity_pct,
        true_disease=true_disease,
        disease=leaf.disease,
        flags=leaf.flags,
    )


def main_leaf(result: PhotoResult) -> LeafResult | None:
    return max(result.leaves, key=lambda leaf: leaf.main, default=None)


def _paired(
    ious: Floats, result: PhotoResult, truth: LabelledPhoto, masks: TrueMasks
) -> list[LeafRecord]:
    """A record for each labelled leaf, in their order, and then for each extra one."""
    pairs = match(ious, order=np.argsort(-ious.max(axis=1, initial=0), kind="stable"))
    found = {true: result.leaves[index] for true, index in pairs.items()}
    records = [
        record_of(found.get(index), result, true_disease=leaf.disease)
        for index, leaf in enumerate(truth.leaves)
    ]
    return records + [
        replace(record_of(leaf, result), labelled=False)
        for leaf in result.leaves
        if leaf not in found.values() and not _is_ignored(leaf.box_xyxy, masks)
    ]


def _by_outline(
    result: PhotoResult, truth: LabelledPhoto, masks: TrueMasks, *, severities: bool
) -> tuple[list[LeafRecord], Floats]:
    """The records of leaves paired by their outlines, and the (found, true) IoUs."""
    count = len(truth.leaves)
    true_areas, true_pct = np.zeros(count), []
    for index, box in enumerate(_true_boxes(truth)):
        ids = masks.classes[_window(box)]
        ids = ids * ((masks.instances[_window(box)] == index + 1) & (ids != IGNORE))
        true_areas[index] = np.count_nonzero(ids)
        true_pct.append(_severity_pct(ids))

    ious, found_pct = np.zeros((len(result.leaves), count)), {}
    for number, (row, leaf) in enumerate(zip(ious, result.leaves, strict=True), 1):
        if leaf.classes is not None:
            window = _window(leaf.classes.box_xyxy)
            ids = leaf.classes.in_box() * (masks.classes[window] != IGNORE)
            under = masks.instances[window][ids > 0]
            shared = np.bincount(under, minlength=count + 1)[1:]
            row[:] = shared / np.maximum(len(under) + true_areas - shared, 1)
            found_pct[number] = _severity_pct(ids)

    records = _paired(ious, result, truth, masks)
    for index, record in enumerate(records[:count]):
        if (found_as := record.number) is not None:
            record = replace(
                record,
                outline_iou=100 * float(ious[found_as - 1, index]),
                severity_pct=found_pct[found_as] if severities else record.severity_pct,
            )
        records[index] = replace(record, true_severity_pct=true_pct[index] if severities else None)
    return records, ious


def _ranking(ious: Floats, found: tuple[ArrayLike, ArrayLike], masks: TrueMasks) -> Ranking:
    boxes, scores = map(np.asarray, found)
    ignored = np.array([_is_ignored(box, masks) for box in boxes], bool)
    counted = ~ignored | (ious >= MATCH_IOU).any(axis=1)
    return rank(ious[counted], scores[counted])


def _true_boxes(truth: LabelledPhoto) -> list[Box]:
    return [leaf.box_xyxy for leaf in truth.leaves]


def _window(box_xyxy: Sequence[float]) -> tuple[slice, slice]:
    x0, y0, x1, y1 = (max(round(edge), 0) for edge in box_xyxy)
    return slice(y0, y1), slice(x0, x1)


def _is_ignored(box_xyxy: Sequence[float], masks: TrueMasks) -> bool:
    """Whether most of a box is left out of the scores, so that nothing found there is extra."""
    sample = masks.classes[_window(box_xyxy)][::4, ::4]
    return bool(2 * np.count_nonzero(sample == IGNORE) > sample.size)


def _severity_pct(ids: Pixels) -> float | None:
    return percent(int(np.count_nonzero(ids >= FIRST_LESION)), int(np.count_nonzero(ids)))


def _confusion(
    true_ids: Pixels, result: PhotoResult, true_classes: Sequence[str], classes: Sequence[str]
) -> Counts:
    """Counts in the order of `classes`, which start with the model's; they pair up by name."""
    size = FIRST_LESION + len(classes)
    rows = [*range(FIRST_LESION), *(FIRST_LESION + classes.index(name) for name in true_classes)]
    confusion = np.zeros((size, size), np.int64)
    confusion[rows] = confusion_matrix(true_ids, result.class_mask(), size)[: len(rows)]
    return confusion
