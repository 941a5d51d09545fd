"""From shapes or mask pixels to leaves: which pixel belongs to which leaf and class."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

import cv2
import numpy as np
from numpy.typing import NDArray

from mm_leafdisease.tool.imaging.photo import turned
from mm_leafdisease.tool.imaging.regions import boxes_of, lesions_in, number_leaves
from mm_leafdisease.tool.imaging.runs import Runs
from mm_leafdisease.tool.labels.checks.problems import Kind
from mm_leafdisease.tool.labels.classes import TISSUE, ClassMap
from mm_leafdisease.tool.labels.formats.annotation import Shape, ShapeType
from mm_leafdisease.tool.labels.raster.shapes import BoxMask, Size
from mm_leafdisease.tool.labels.truth import LEAF_STEP, PackedMasks
from mm_leafdisease.tool.structures import BACKGROUND, FIRST_LESION, IGNORE, LEAF, Box

_WHOLLY = 0.9  # the share from which one shape counts as lying within another
_LEAST_DEAD_LEAF = 0.25  # of the largest leaf in the mask
_STRAY_OVERLAP = 0.002
_IGNORED_GAP = 0.02  # of the photo's side: the widest ignored band that a leaf spans


@dataclass(kw_only=True, eq=False)
class Drawing:
    """One photo's labels in pixels, before the rest of its set says what they leave unknown."""

    masks: PackedMasks
    boxes: list[Box] = field(default_factory=list)
    leaf_flags: list[tuple[str, ...]] = field(default_factory=list)
    outlined: bool = False  # there are leaves, and each has an outline
    leaves_unknown: bool = False
    lesions_unknown: bool = False
    notes: list[tuple[Kind, str]] = field(default_factory=list)
    # Pixels by class id, before they were cut to the leaves.
    on_leaves: Counter[int] = field(default_factory=Counter)
    off_leaves: Counter[int] = field(default_factory=Counter)
    overlaps: Counter[frozenset[int]] = field(default_factory=Counter)  # by pair of lesion classes
    against_leaf_mask: tuple[int, int, int] = (0, 0, 0)  # lesion pixels: on it, in holes, outside

    @property
    def size(self) -> Size:
        return self.masks.runs.shape[1], self.masks.runs.shape[0]

    def turned(self, orientation: int) -> "Drawing":
        """The drawing after the EXIF rotation that its tool did not apply."""
        boxes: NDArray = np.array(self.boxes, int).reshape(-1, 2, 2)
        sides = np.array(self.size)
        if orientation >= 5:
            boxes, sides = boxes[..., ::-1], sides[::-1]
        mirrored = [orientation in (2, 3, 6, 7), orientation in (3, 4, 7, 8)]
        boxes = np.sort(np.where(mirrored, sides - boxes, boxes), axis=1).reshape(-1, 4)
        return replace(
            self,
            masks=PackedMasks(Runs.pack(turned(self.masks.runs.unpack(), orientation))),
            boxes=[(x0, y0, x1, y1) for x0, y0, x1, y1 in boxes.tolist()],
        )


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
    if lost > (1 - _WHOLLY) * total:
        drawing.notes.append((Kind.LESION_OUTSIDE, f"{lost} px"))
    return drawing


def mark_healthy_tissue(drawings: Iterable[Drawing]) -> bool:
    """Whether leaf masks leave the lesions out, as those made by a threshold on green do."""
    on, in_holes, outside = np.sum([(0, 0, 0), *(d.against_leaf_mask for d in drawings)], axis=0)
    return bool(on < (1 - _WHOLLY) * in_holes or on < _STRAY_OVERLAP * outside)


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


@dataclass(frozen=True, eq=False)
class _Drawn:
    shape: Shape
    class_id: int
    mask: BoxMask


_Leaf = list[_Drawn]


def draw_shapes(shapes: Sequence[Shape], classes: ClassMap, size: Size) -> Drawing:
    """Leaves first, later ones on top; then lesions, within the leaves; then ignored areas."""
    canvas = np.zeros(size[::-1], np.int32)
    drawing = Drawing(masks=PackedMasks(Runs.pack(canvas[:1, :1])))
    drawn = _with_area(shapes, classes, size, drawing)
    _cut_holes(drawn)
    _paint_leaves([item for item in drawn if item.class_id == LEAF], canvas, drawing)
    for item in drawn:
        if FIRST_LESION <= item.class_id < IGNORE:
            _paint_lesion(item, canvas, drawing)
    for item in drawn:
        if item.class_id == IGNORE:
            item.mask.view(canvas)[item.mask.inside] |= IGNORE
    drawing.masks = PackedMasks(Runs.pack(canvas))
    if drawing.outlined:
        drawing.boxes = boxes_of(drawing.masks.instances)
    return drawing


def _with_area(
    shapes: Sequence[Shape], classes: ClassMap, size: Size, drawing: Drawing
) -> list[_Drawn]:
    """The shapes that cover pixels. The rest leave what they mark unknown."""
    drawn, lost = [], set()
    for shape in shapes:
        class_id = classes.id_of_label(shape.label)
        if class_id == TISSUE:
            continue
        is_lesion = FIRST_LESION <= class_id < IGNORE
        if shape.form is ShapeType.MARK or (
            shape.form is ShapeType.BOX and class_id not in (LEAF, IGNORE)
        ):
            drawing.leaves_unknown |= class_id == LEAF
            drawing.lesions_unknown |= is_lesion
            if is_lesion or class_id == LEAF:
                drawing.notes.append((Kind.NO_AREA, shape.label))
        elif (mask := shape.draw(size)).area:
            drawn.append(_Drawn(shape, class_id, mask))
            if is_lesion and shape.form is ShapeType.RECTANGLE:
                drawing.notes.append((Kind.LESION_RECTANGLE, shape.label))
        else:
            lost.add(class_id)
            drawing.notes.append((Kind.EMPTY_SHAPE, shape.label))
    lost -= {BACKGROUND, IGNORE, *(item.class_id for item in drawn)}
    drawing.leaves_unknown |= LEAF in lost
    drawing.lesions_unknown |= bool(lost - {LEAF})
    return drawn


def _cut_holes(drawn: list[_Drawn]) -> None:
    """Background cuts what was drawn before it, and whatever it lies within.

    It spares what lies within it, so a backdrop drawn around a leaf erases nothing. With a
    leaf's group id it cuts that group alone.
    """
    leaf_groups = {item.shape.group for item in drawn if item.class_id == LEAF} - {None}
    for position, hole in enumerate(drawn):
        if hole.class_id != BACKGROUND:
            continue
        hole_area = hole.mask.area
        for other_position, other in enumerate(drawn):
            if other.class_id == BACKGROUND or (
                other.class_id == LEAF and other.shape.form is not ShapeType.AREA
            ):
                continue
            if hole.shape.group in leaf_groups and other.shape.group != hole.shape.group:
                continue
            under, cutter = other.mask.within(hole.mask.box), hole.mask.within(other.mask.box)
            shared = np.count_nonzero(under & cutter) if under.size and cutter.size else 0
            if not shared or shared >= _WHOLLY * other.mask.area:
                continue
            if other_position < position or shared >= _WHOLLY * hole_area:
                under &= ~cutter


def _paint_leaves(parts: list[_Drawn], canvas: NDArray, drawing: Drawing) -> None:
    leaves: dict[Hashable, _Leaf] = {}
    for part in parts:
        leaves.setdefault(part if part.shape.group is None else part.shape.group, []).append(part)
    drawing.outlined = bool(leaves) and all(
        any(part.shape.form is ShapeType.AREA for part in leaf) for leaf in leaves.values()
    )
    kept = list(leaves.values())
    if drawing.outlined:
        kept = _paint_outlines(kept, canvas, drawing)
    for leaf in kept:
        boxes = np.array([part.mask.box for part in leaf])
        (x0, y0), (x1, y1) = boxes[:, :2].min(0).tolist(), boxes[:, 2:].max(0).tolist()
        drawing.boxes.append((x0, y0, x1, y1))
        drawing.leaf_flags.append(tuple(flag for part in leaf for flag in part.shape.flags))


def _paint_outlines(leaves: list[_Leaf], canvas: NDArray, drawing: Drawing) -> list[_Leaf]:
    """Paint the leaves, and return those that stay in view, in the order of their numbers."""
    shown, hidden = _paint_in_order(leaves, canvas)
    if hidden:  # whoever outlined a leaf could see it, so it lies in front
        shown, hidden = _paint_in_order(shown + hidden, canvas)
    while hidden:
        drawing.notes += [(Kind.COVERED_LEAF, _place(leaf[0])) for leaf in hidden]
        canvas[:] = 0
        shown, hidden = _paint_in_order(shown, canvas)
    return shown


def _paint_in_order(leaves: list[_Leaf], canvas: NDArray) -> tuple[list[_Leaf], list[_Leaf]]:
    """Paint the leaves, numbered from 1. Returns those in view and those that got covered."""
    codes = [number * LEAF_STEP + LEAF for number in range(1, len(leaves) + 1)]
    outlines = [
        [part.mask for part in leaf if part.shape.form is ShapeType.AREA] for leaf in leaves
    ]
    for code, masks in zip(codes, outlines, strict=True):
        for mask in masks:
            mask.view(canvas)[mask.inside] = code
    shown: list[_Leaf] = []
    hidden: list[_Leaf] = []
    for code, masks, leaf in zip(codes, outlines, leaves, strict=True):
        in_view = sum(np.count_nonzero(mask.view(canvas) == code) for mask in masks)
        is_covered = in_view <= (1 - _WHOLLY) * sum(mask.area for mask in masks)
        (hidden if is_covered else shown).append(leaf)
    return shown, hidden


def _paint_lesion(lesion: _Drawn, canvas: NDArray, drawing: Drawing) -> None:
    view, inside = lesion.mask.view(canvas), lesion.mask.inside
    if drawing.outlined:
        on_leaf = inside = inside & (view >= LEAF_STEP)
    else:
        boxed = BoxMask(lesion.mask.x0, lesion.mask.y0, np.zeros_like(inside))
        for box in drawing.boxes:
            boxed.within(box)[:] = True
        on_leaf = inside & boxed.inside
    leaf_numbers, earlier = np.divmod(view[inside], LEAF_STEP)
    view[inside] = leaf_numbers * LEAF_STEP + lesion.class_id
    for class_id, count in enumerate(np.bincount(earlier).tolist()):
        if count and class_id not in (BACKGROUND, LEAF, lesion.class_id):
            drawing.overlaps[frozenset((class_id, lesion.class_id))] += count
    on_leaves = int(np.count_nonzero(on_leaf))
    off_leaves = lesion.mask.area - on_leaves
    drawing.on_leaves[lesion.class_id] += on_leaves
    drawing.off_leaves[lesion.class_id] += off_leaves
    if drawing.boxes and off_leaves > on_leaves:
        drawing.notes.append((Kind.LESION_OUTSIDE, _place(lesion)))


def _place(item: _Drawn) -> str:
    x0, y0, x1, y1 = item.mask.box
    return f"{item.shape.label} at {(x0 + x1) // 2},{(y0 + y1) // 2}"
