"""Setting what a cascade finds in one photo against that photo's labels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mm_leafdisease.evaluation.matching import Floats, Ranking, box_ious, match, rank
from mm_leafdisease.evaluation.pixels import Counts, confusion_matrix, percent
from mm_leafdisease.evaluation.records import Cascade, LeafRecord, PhotoRecord
from mm_leafdisease.imaging.photo import Photo
from mm_leafdisease.labels.truth import LabelledPhoto, TrueMasks
from mm_leafdisease.structures import (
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
    result = cascade(photo)
    knows_leaves = truth.has_boxes and bool({"detector", "outline"} & set(cascade.stages))
    knows_outlines = truth.has_outlines and "outline" in cascade.stages
    knows_lesions = truth.has_lesions and "lesions" in cascade.stages
    masks = truth.masks() if truth.has_outlines or truth.has_lesions else None
    lesion_classes = tuple(dict.fromkeys([*result.lesion_classes, *true_classes]))
    confusion = boxes = outlines = None
    leaves: list[LeafRecord] = []

    if masks is not None and (knows_outlines or knows_lesions):
        confusion = _confusion(masks.classes, result, true_classes, lesion_classes)
    if knows_leaves:
        scored = [leaf for leaf in result.leaves if not _is_ignored(leaf.box_xyxy, masks)]
        scores = [leaf.score or 0 for leaf in scored]
        boxes = _box_ranking(cascade, photo, result, truth, masks)
        if masks is not None and knows_outlines:
            true_ids = [_true_ids(masks, truth, index) for index in range(len(truth.leaves))]
            ious = _outline_ious(scored, masks, true_areas=list(map(np.count_nonzero, true_ids)))
            outlines = rank(ious, scores)
        else:
            ious = box_ious([leaf.box_xyxy for leaf in scored], _true_boxes(truth))
        pairs = match(ious, order=np.argsort(-ious.max(axis=1, initial=0), kind="stable"))
        for index in range(len(truth.leaves)):
            leaf = scored[pairs[index]] if index in pairs else None
            record = record_of(leaf, result, true_disease=truth.leaves[index].disease)
            if leaf is not None and knows_outlines:
                record = replace(record, outline_iou=100 * float(ious[pairs[index], index]))
            if masks is not None and knows_outlines and knows_lesions:
                record = replace(
                    record,
                    true_severity_pct=_severity_pct(true_ids[index]),
                    severity_pct=_severity_pct(_found_ids(leaf, masks)) if leaf else None,
                )
            leaves.append(record)
        extra = [leaf for index, leaf in enumerate(scored) if index not in pairs.values()]
        leaves += [replace(record_of(leaf, result), labelled=False) for leaf in extra]
    if truth.disease and not any(leaf.true_disease for leaf in leaves):
        leaves = _with_photo_disease(leaves, result, truth.disease)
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


def _with_photo_disease(
    leaves: list[LeafRecord], result: PhotoResult, disease: str
) -> list[LeafRecord]:
    """A name that is given to the photo and to none of its leaves is the main leaf's."""
    main = record_of(main_leaf(result), result, true_disease=disease)
    if not leaves:
        return [main]
    chosen = max(leaves, key=lambda leaf: (leaf.labelled, leaf.number == main.number))
    return [replace(leaf, true_disease=disease) if leaf is chosen else leaf for leaf in leaves]


def _true_boxes(truth: LabelledPhoto) -> list[Box]:
    return [leaf.box_xyxy for leaf in truth.leaves]


def _window(box_xyxy: Sequence[float]) -> tuple[slice, slice]:
    x0, y0, x1, y1 = (max(round(edge), 0) for edge in box_xyxy)
    return slice(y0, y1), slice(x0, x1)


def _is_ignored(box_xyxy: Sequence[float], masks: TrueMasks | None) -> bool:
    """Whether most of a box is left out of the scores, so that nothing found there is extra."""
    if masks is None:
        return False
    sample = masks.classes[_window(box_xyxy)][::4, ::4]
    return 2 * np.count_nonzero(sample == IGNORE) > sample.size


def _true_ids(masks: TrueMasks, truth: LabelledPhoto, index: int) -> Pixels:
    """Class ids over a labelled leaf's box; 0 off the leaf and on ignored pixels."""
    window = _window(truth.leaves[index].box_xyxy)
    ids = masks.classes[window]
    return ids * ((masks.instances[window] == index + 1) & (ids != IGNORE))


def _found_ids(leaf: LeafResult, masks: TrueMasks) -> Pixels:
    """The same for a found leaf."""
    if leaf.classes is None:
        return np.zeros((0, 0), np.uint8)
    return leaf.classes.in_box() * (masks.classes[_window(leaf.classes.box_xyxy)] != IGNORE)


def _severity_pct(ids: Pixels) -> float | None:
    return percent(np.count_nonzero(ids >= FIRST_LESION), np.count_nonzero(ids))


def _outline_ious(found: Sequence[LeafResult], masks: TrueMasks, true_areas: list[int]) -> Floats:
    ious = np.zeros((len(found), len(true_areas)))
    for row, leaf in zip(ious, found, strict=True):
        if leaf.classes is not None:
            under = masks.instances[_window(leaf.classes.box_xyxy)][_found_ids(leaf, masks) > 0]
            shared = np.bincount(under, minlength=len(true_areas) + 1)[1:]
            row[:] = shared / np.maximum(len(under) + np.array(true_areas) - shared, 1)
    return ious


def _box_ranking(
    cascade: Cascade,
    photo: Photo,
    result: PhotoResult,
    truth: LabelledPhoto,
    masks: TrueMasks | None,
) -> Ranking:
    """Of the detector's boxes down to its lowest scores; with no detector, of the leaves' boxes."""
    if "detector" in cascade.stages:
        found = list(zip(*cascade.detect(photo), strict=True))
    else:
        found = [(leaf.box_xyxy, leaf.score or 0) for leaf in result.leaves]
    found = [(box, score) for box, score in found if not _is_ignored(box, masks)]
    ious = box_ious([box for box, _ in found], _true_boxes(truth))
    return rank(ious, [score for _, score in found])


def _confusion(
    true_ids: Pixels, result: PhotoResult, true_classes: Sequence[str], classes: Sequence[str]
) -> Counts:
    """Counts in the order of `classes`, which start with the model's; they pair up by name."""
    size = FIRST_LESION + len(classes)
    rows = [*range(FIRST_LESION), *(FIRST_LESION + classes.index(name) for name in true_classes)]
    confusion = np.zeros((size, size), np.int64)
    confusion[rows] = confusion_matrix(true_ids, result.class_mask(), size)[: len(rows)]
    return confusion
