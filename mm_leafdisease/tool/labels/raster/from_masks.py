"""From masks of class ids to leaves."""

from collections.abc import Iterable, Sequence
from functools import reduce

import cv2
import numpy as np

from mm_leafdisease.tool.imaging.regions import boxes_of, lesions_in, number_leaves
from mm_leafdisease.tool.imaging.runs import Runs
from mm_leafdisease.tool.labels.checks.problems import Kind
from mm_leafdisease.tool.labels.raster.drawing import Drawing
from mm_leafdisease.tool.labels.truth import LEAF_STEP, PackedMasks
from mm_leafdisease.tool.structures import BACKGROUND, FIRST_LESION, IGNORE, LEAF

_NEGLIGIBLE = 0.1
_LEAST_DEAD_LEAF = 0.25  # of the largest leaf in the mask
_CHANCE_OVERLAP = 0.002  # of the lesions outside
_IGNORED_GAP = 0.02  # of the photo's side: the widest ignored band that a leaf spans


def draw_masks(masks: Sequence[Runs], *, healthy_only: bool = False) -> Drawing:
    """A photo's masks of class ids, joined. `healthy_only`: its leaf mask leaves lesions out."""
    leaves = [mask for mask in masks if LEAF in mask.values]
    if len(masks) == 1 and leaves:
        return leaves_of_mask(masks[0])
    if not leaves:
        joined = Runs.pack(reduce(np.maximum, map(Runs.unpack, masks))) if masks[1:] else masks[0]
        return Drawing(masks=PackedMasks(joined.holding(joined.values.astype(np.int32))))
    classes = reduce(np.maximum, map(Runs.unpack, masks))
    if healthy_only:
        return leaves_of_mask(Runs.pack(classes), least_dead_leaf=np.inf)
    leaf = reduce(np.maximum, (mask.holding(mask.values != BACKGROUND).unpack() for mask in leaves))
    lesions, filled = lesions_in(classes) > 0, leaf.astype(np.uint8)
    outlines = cv2.findContours(filled, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    outside = lesions & (cv2.drawContours(filled, outlines, -1, (1,), cv2.FILLED) == 0)
    classes[outside] = BACKGROUND
    drawing = leaves_of_mask(Runs.pack(classes), least_dead_leaf=0)
    on, lost, total = (int(np.count_nonzero(part)) for part in (lesions & leaf, outside, lesions))
    drawing.against_leaf_mask = on, total - on - lost, lost
    if lost > _NEGLIGIBLE * total:
        drawing.notes.append((Kind.LESION_OUTSIDE, f"{lost} px"))
    return drawing


def mark_healthy_tissue(drawings: Iterable[Drawing]) -> bool:
    """Whether leaf masks leave the lesions out, as those made by a threshold on green do."""
    on, in_holes, outside = np.sum([(0, 0, 0), *(d.against_leaf_mask for d in drawings)], axis=0)
    return bool(on < _NEGLIGIBLE * in_holes or on < _CHANCE_OVERLAP * outside)


def leaves_of_mask(classes: Runs, least_dead_leaf: float = _LEAST_DEAD_LEAF) -> Drawing:
    """Each connected region of leaf and lesion is a leaf, and specks become background."""
    ignored = classes.values == IGNORE
    leaf = classes.holding((classes.values != BACKGROUND) & ~ignored).unpack()
    if ignored.any():  # an ignored rim around a lesion must not cut it off its leaf
        gap = np.ones((max(7, round(_IGNORED_GAP * max(leaf.shape))) | 1,) * 2, np.uint8)
        spanned = cv2.morphologyEx(leaf.view(np.uint8), cv2.MORPH_CLOSE, gap) > 0
        leaf |= spanned & classes.holding(ignored).unpack()
        cut = Runs.pack(leaf * np.int32(LEAF_STEP) + classes.unpack())
        classes = cut.holding((cut.values % LEAF_STEP).astype(np.uint8))
    instances, all_lesion = _without_loose_lesions(
        number_leaves(classes, leaf), classes, least_dead_leaf
    )
    dropped = (instances.values == 0) & (classes.values != IGNORE)
    masks = PackedMasks.joining(classes, classes.values * ~dropped, instances.values)
    boxes = boxes_of(instances)
    drawing = Drawing(masks=masks, boxes=boxes, leaf_flags=[()] * len(boxes), outlined=bool(boxes))
    if lost := int(classes.lengths[dropped & (classes.values >= FIRST_LESION)].sum()):
        drawing.notes.append((Kind.LESION_OUTSIDE, f"{lost} px"))
    if all_lesion and least_dead_leaf:
        drawing.notes.append((Kind.ALL_LESION, ""))
    return drawing


def _without_loose_lesions(instances: Runs, classes: Runs, least: float) -> tuple[Runs, bool]:
    """A region that is all lesion stays a leaf only if it is leaf-sized. Also whether any does."""
    areas = instances.areas()
    areas[0] = 0
    has_leaf = np.zeros(len(areas), bool)
    has_leaf[instances.values[classes.values == LEAF]] = True
    kept = (areas > 0) & (has_leaf | (areas >= least * max(areas.max(), 1)))
    numbers = (kept.cumsum() * kept).astype(np.uint16)
    return instances.holding(numbers[instances.values]), bool((kept & ~has_leaf).any())
