"""Setting what a cascade finds in one photo against that photo's labels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mm_leafdisease.tool.cascade.order import arrange
from mm_leafdisease.tool.cascade.pipeline import Cascade
from mm_leafdisease.tool.imaging.photo import Photo
from mm_leafdisease.tool.imaging.regions import box_ious
from mm_leafdisease.tool.labels.truth import LabelledPhoto, TrueMasks
from mm_leafdisease.tool.scoring.matching import MATCH_IOU, Floats, Ranking, match, rank
from mm_leafdisease.tool.scoring.pixels import Counts, confusion_matrix
from mm_leafdisease.tool.scoring.records import LeafRecord, PhotoRecord
from mm_leafdisease.tool.structures import (
    FIRST_LESION,
    IGNORE,
    Box,
    LeafResult,
    PhotoResult,
    Pixels,
    severity_pct,
)

MAIN_MATCH_IOU = 0.7  # of the boxes


def compare(
    cascade: Cascade,
    photo: Photo,
    truth: LabelledPhoto,
    true_classes: Sequence[str],
    *,
    main_only: bool = False,
) -> PhotoRecord:
    """Run `cascade` on `photo`. `true_classes` names the lesion ids in the truth's masks."""
    result, masks = cascade(photo), truth.masks()
    knows_leaves = truth.has_boxes and bool({"detector", "outline"} & set(cascade.stages))
    knows_outlines = truth.has_outlines and "outline" in cascade.stages
    knows_lesions = truth.has_lesions and "lesions" in cascade.stages
    lesion_classes = tuple(dict.fromkeys([*result.lesion_classes, *true_classes]))
    confusion = boxes = outlines = None
    leaves: list[LeafRecord] = []
    scored = result.leaves

    if main_only:
        scored = tuple(filter(None, [main_leaf(result)]))
        if truth.leaves:  # a test condition may have cropped them all away
            leaves = [_main_record(result, truth, masks, knows_outlines, knows_lesions)]
    elif knows_leaves:
        found = [leaf.box_xyxy for leaf in result.leaves], [f.score or 0 for f in result.leaves]
        detected = cascade.detect(photo) if "detector" in cascade.stages else found
        boxes = _ranking(box_ious(detected[0], _true_boxes(truth)), detected, masks)
        if knows_outlines:
            overlap = _Overlap(result, truth, masks)
            leaves = _paired(overlap.ious, result, truth, masks)
            for index in range(len(truth.leaves)):
                leaves[index] = overlap.scored(leaves[index], index, severities=knows_lesions)
            outlines = _ranking(overlap.ious, found, masks)
        else:
            leaves = _paired(box_ious(found[0], _true_boxes(truth)), result, truth, masks)
    elif truth.disease:
        leaves = [record_of(main_leaf(result), result, true_disease=truth.disease)]
    if knows_outlines or knows_lesions:
        true_ids = scored_ids(truth, masks, main_only=main_only)
        confusion = _confusion(true_ids, result, true_classes, lesion_classes)

    names = {leaf.disease for leaf in truth.leaves}
    return PhotoRecord(
        name=truth.name,
        path=truth.path,
        leaves=tuple(leaves),
        found_flags=tuple(leaf.flags for leaf in scored),
        disease=truth.disease or (names.pop() if len(names) == 1 else None),
        knows_leaves=knows_leaves,
        knows_outlines=knows_outlines and not main_only,
        knows_lesions=knows_lesions,
        knows_diseases=bool(cascade.diseases),
        main_only=main_only,
        lesion_classes=lesion_classes,
        confusion=confusion,
        boxes=boxes,
        outlines=outlines,
    )


def scored_ids(truth: LabelledPhoto, masks: TrueMasks, *, main_only: bool) -> Pixels:
    """The true class ids; with `main_only`, all outside the main leaf is ignored."""
    if not main_only:
        return masks.classes
    ids = np.full_like(masks.classes, IGNORE)
    if truth.leaves:
        window, inside = _region(truth, masks, _labelled_main(truth, masks))
        ids[window][inside] = masks.classes[window][inside]
    return ids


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


class _Overlap:
    """The (found, true) IoUs of a photo's outlines and their severities, less ignored pixels."""

    def __init__(self, result: PhotoResult, truth: LabelledPhoto, masks: TrueMasks) -> None:
        count = len(truth.leaves)
        true_areas, self._true_pct = np.zeros(count), []
        for index in range(count):
            window, inside = _region(truth, masks, index)
            ids = masks.classes[window] * inside
            true_areas[index] = np.count_nonzero(ids)
            self._true_pct.append(_severity_pct(ids))

        self.ious, self._found_pct = np.zeros((len(result.leaves), count)), {}
        for number, (row, leaf) in enumerate(zip(self.ious, result.leaves, strict=True), 1):
            if leaf.classes is not None:
                window = _window(leaf.classes.box_xyxy)
                ids = leaf.classes.in_box() * (masks.classes[window] != IGNORE)
                under = masks.instances[window][ids > 0]
                shared = np.bincount(under, minlength=count + 1)[1:]
                row[:] = shared / np.maximum(len(under) + true_areas - shared, 1)
                self._found_pct[number] = None if leaf.severity_pct is None else _severity_pct(ids)

    def scored(self, record: LeafRecord, index: int, *, severities: bool) -> LeafRecord:
        """The record of the labelled leaf `index`, with what the outlines add to it."""
        if (number := record.number) is not None:
            record = replace(
                record,
                outline_iou=100 * float(self.ious[number - 1, index]),
                severity_pct=self._found_pct.get(number) if severities else record.severity_pct,
            )
        return replace(record, true_severity_pct=self._true_pct[index] if severities else None)


def _main_record(
    result: PhotoResult, truth: LabelledPhoto, masks: TrueMasks, outlines: bool, lesions: bool
) -> LeafRecord:
    """The main leaf's severity is what the user gets, so it is scored even on the wrong leaf."""
    index = _labelled_main(truth, masks)
    main, true = main_leaf(result), truth.leaves[index]
    record = record_of(main, result, true_disease=true.disease)
    if outlines:
        record = _Overlap(result, truth, masks).scored(record, index, severities=lesions)
    if record.true_severity_pct is not None and record.severity_pct is None:
        record = replace(record, severity_pct=0.0)
    if main and box_ious([main.box_xyxy], [true.box_xyxy]).item() < MAIN_MATCH_IOU:
        record = replace(record, found=False, outline_iou=None)
    return record


def _labelled_main(truth: LabelledPhoto, masks: TrueMasks) -> int:
    """The index of the labelled leaf that the cascade's own rule would call the main one."""
    leaves = [
        LeafResult(
            box_xyxy=leaf.box_xyxy,
            photo_size=truth.size,
            leaf_area_px=int(_region(truth, masks, index)[1].sum()),
        )
        for index, leaf in enumerate(truth.leaves)
    ]
    return _true_boxes(truth).index(next(leaf.box_xyxy for leaf in arrange(leaves) if leaf.main))


def _region(
    truth: LabelledPhoto, masks: TrueMasks, index: int
) -> tuple[tuple[slice, slice], NDArray[np.bool_]]:
    """A labelled leaf's box, and its scored pixels there: all of them, if it has no outline."""
    window = _window(truth.leaves[index].box_xyxy)
    inside = masks.classes[window] != IGNORE
    return window, inside & (masks.instances[window] == index + 1) if truth.has_outlines else inside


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
    return severity_pct(int(np.count_nonzero(ids >= FIRST_LESION)), int(np.count_nonzero(ids)))


def _confusion(
    true_ids: Pixels, result: PhotoResult, true_classes: Sequence[str], classes: Sequence[str]
) -> Counts:
    """Counts in the order of `classes`, which start with the model's; they pair up by name."""
    size = FIRST_LESION + len(classes)
    rows = [*range(FIRST_LESION), *(FIRST_LESION + classes.index(name) for name in true_classes)]
    confusion = np.zeros((size, size), np.int64)
    confusion[rows] = confusion_matrix(true_ids, result.class_mask(), size)[: len(rows)]
    return confusion
