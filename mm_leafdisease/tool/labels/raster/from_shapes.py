"""From shapes to leaves: which pixel belongs to which leaf and class."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mm_leafdisease.tool.imaging.regions import boxes_of
from mm_leafdisease.tool.imaging.runs import Runs
from mm_leafdisease.tool.labels.checks.problems import Kind
from mm_leafdisease.tool.labels.classes import TISSUE, ClassMap
from mm_leafdisease.tool.labels.formats.annotation import Shape, ShapeType
from mm_leafdisease.tool.labels.raster.drawing import Drawing
from mm_leafdisease.tool.labels.raster.shapes import BoxMask, Size
from mm_leafdisease.tool.labels.truth import LEAF_STEP, PackedMasks
from mm_leafdisease.tool.structures import BACKGROUND, FIRST_LESION, IGNORE, LEAF

_WHOLLY = 0.9  # the share from which one shape counts as lying within another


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
