"""Every leaf of a photo from a network that tells leaves apart, looking closer at small ones."""

from collections.abc import Iterable, Iterator, Sequence

import cv2
import numpy as np

from mm_leafdisease.tool.cascade.detection import box_sides
from mm_leafdisease.tool.cascade.instances import absorb_lesions, leaf_instances
from mm_leafdisease.tool.cascade.outlines import THIN_PX, Outline, rival_logits, without_duplicates
from mm_leafdisease.tool.cascade.stage import Stage, binary_logits
from mm_leafdisease.tool.imaging.crops import Sizing, box_view, widen
from mm_leafdisease.tool.imaging.frame import DECODE_SLACK, Frame
from mm_leafdisease.tool.imaging.photo import Photo
from mm_leafdisease.tool.imaging.regions import box_ious
from mm_leafdisease.tool.structures import LEAF

MIN_SCORE = 0.8  # the mean probability over a leaf's pixels
SURE_SCORE = 0.9  # asked of a closer look, which has many more chances to be wrong
UNSURE_SHARE = 0.2  # of the photo, for leaves of which none is sure
MAX_LOGIT = 7  # the lesion network, which sees less, may take dead tissue for skin or tape
STALK_GAPS_PX = {0.06: 3, 0.02: 8}  # by share of its leaf's area: how far off a stalk may come out
CANDIDATE_SCORE = 0.6
SMALL_PX = 28  # in the network's input
MIN_PHOTO_PX = 16
MAX_ZOOM, MAX_ZOOM_WHEN_EMPTY = 8, 2
CLUTTER = Sizing(224)
CLOSE_UP, CLOSE_UP_MARGIN = Sizing(96), 0.4


def find_leaves(photo: Photo, stage: Stage, crop_side: int = 0) -> list[Outline]:
    """The leaves, best first. `crop_side` is the size at which each will then be cut out."""
    sizing, zoom = stage.spec.sizing, 1
    frame = box_view((0, 0, *photo.size), sizing, margin=0)
    found = list(_look(photo, stage, frame))
    doubted = _area([outline for outline in found if outline.score < SURE_SCORE])
    if sizing.side < CLUTTER.side and doubted > 0.1 * _area(found):  # no plain backdrop after all
        sizing, frame = CLUTTER, box_view((0, 0, *photo.size), CLUTTER, margin=0)
        found = list(_look(photo, stage, frame))
    first = found
    while frame.scale < 0.75 and zoom < (MAX_ZOOM if found else MAX_ZOOM_WHEN_EMPTY):
        large = [outline for outline in found if not _is_small(outline)]
        if _area(large) > 0.6 * _area(found):
            break
        zoom *= 2
        frame = box_view((0, 0, *photo.size), sizing.zoomed(zoom), margin=0)
        found = without_duplicates([*large, *_look(photo, stage, frame)])

    found = _without_stalks(found)
    if likely := [o.bounds for o in found if o.score >= MIN_SCORE or _is_small(o)]:
        # Or each leaf that is smaller than the last would have the photo decoded again.
        photo.pixels(DECODE_SLACK * crop_side / box_sides(np.array(likely)).min())
    leaves: list[Outline] = []
    for outline in found:
        if _is_small(outline) and outline.frame.scale < 0.75:
            leaves += leaves_in_boxes(photo, stage, [outline.bounds], SURE_SCORE)
        elif outline.score >= (MIN_SCORE if outline in first else SURE_SCORE):
            leaves.append(outline)
    leaves = [leaf for leaf in leaves if leaf.area_px >= MIN_PHOTO_PX**2]
    little = _area(leaves) < UNSURE_SHARE * photo.size[0] * photo.size[1]
    if little and all(leaf.score < SURE_SCORE for leaf in leaves):  # a street or a room
        return []
    return without_duplicates(sorted(leaves, key=lambda leaf: -leaf.score))


def leaves_in_boxes(
    photo: Photo, stage: Stage, boxes: Iterable[np.ndarray], min_score: float
) -> Iterator[Outline]:
    """The leaf that fits each box best, where there is one."""
    for box in boxes:
        frame = box_view(box, CLOSE_UP, CLOSE_UP_MARGIN)
        found = [outline for outline in _look(photo, stage, frame) if outline.score >= min_score]
        ious = box_ious([box], [outline.bounds for outline in found])[0] if found else np.zeros(1)
        if ious.max() > 0.3:
            yield found[ious.argmax()]


def _look(photo: Photo, stage: Stage, frame: Frame) -> Iterator[Outline]:
    picture = frame.cut(photo, fill=None)
    (outputs,) = stage.run([picture])
    leaf_logits = binary_logits(outputs["logits"], LEAF)
    if leaf_logits.max() <= 0:
        return
    grid = frame.resized(leaf_logits.shape[::-1])
    extents = outputs["extents"] * (grid.scale / frame.scale)
    instances = leaf_instances(outputs["logits"], extents, leaf_logits > 0)
    absorb_lesions(instances, picture)
    areas = np.bincount(instances.ravel())
    probs = 0.5 + 0.5 * np.tanh(leaf_logits / 2)
    scores = np.bincount(instances.ravel(), probs.ravel()) / areas.clip(1)
    for number in np.flatnonzero(scores[1:] >= CANDIDATE_SCORE) + 1:
        x, y, width, height = cv2.boundingRect((instances == number).view(np.uint8))
        x0, y0, x1, y1 = np.clip([x - 2, y - 2, x + width + 2, y + height + 2], 0, grid.size * 2)
        own, logits = instances[y0:y1, x0:x1] == number, leaf_logits[y0:y1, x0:x1]
        window = grid.window((x0, y0, x1, y1), (2 * int(x1 - x0), 2 * int(y1 - y0)))
        logits = cv2.resize(np.where(own, logits, -np.abs(logits)), window.size)
        if logits.max() > 0:
            yield Outline(logits, window, float(scores[number]), max_logit=MAX_LOGIT)


def _is_small(outline: Outline) -> bool:
    return int(outline.mask.sum()) < SMALL_PX**2 / 2 or outline.thickness_px <= THIN_PX


def _without_stalks(found: Sequence[Outline]) -> list[Outline]:
    """Stalks and tips can come out apart: small or thin, and next to a much larger leaf."""
    small = list(filter(_is_small, found))
    stalks = [
        outline
        for outline in small
        for share, gap_px in STALK_GAPS_PX.items()
        if _is_near(outline, [o for o in found if outline.area_px < share * o.area_px], gap_px)
    ]
    stalks += [outline for outline in small if _is_near(outline, stalks, 3)]  # in two pieces
    return [outline for outline in found if outline not in stalks]


def _is_near(outline: Outline, others: Sequence[Outline], gap_px: int) -> bool:
    if not others:
        return False
    width, height = outline.frame.size
    around = outline.frame.window((-gap_px, -gap_px, width + gap_px, height + gap_px))
    own = (outline.logits_in(around) > 0).view(np.uint8)
    return bool((widen(own, gap_px) & (rival_logits(around, others) > 0)).any())


def _area(outlines: Sequence[Outline]) -> float:
    return sum(outline.area_px for outline in outlines)
