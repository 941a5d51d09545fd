"""The networks' outputs for one leaf, before its pixels are counted."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import NDArray

from mm_leafdisease.tool.cascade.holes import false_holes
from mm_leafdisease.tool.cascade.outlines import NOT_LEAF, Outline, rival_logits
from mm_leafdisease.tool.cascade.stage import Floats, Outputs, Stage, binary_logits
from mm_leafdisease.tool.imaging.crops import RIM, Sizing, blank, box_view, leaf_view, widen
from mm_leafdisease.tool.imaging.frame import Frame
from mm_leafdisease.tool.imaging.photo import Photo
from mm_leafdisease.tool.structures import FIRST_LESION, LEAF, Pixels

MIN_OUTLINE_LOGIT = -2.0  # so that the lesion network can add to a coarse outline, within the rim
DEFAULT_SIZING = Sizing(256)  # for judging sharpness, where no lesion network takes a crop


@dataclass(kw_only=True, eq=False)
class LeafPrediction:
    bounds: NDArray[np.float64]
    score: float | None
    crop: Pixels  # at the lesion network's resolution
    inside: Pixels  # non-zero where the crop is surely this leaf
    frame: Frame  # of `leaf_logits` and of the logits
    leaf_logits: Floats | None = None  # that a pixel is this leaf; None: no outline
    logits: Floats | None = None  # background, leaf, lesion classes; None: no lesion stage
    outline: Outline | None = None
    covered_share: float = 0  # of its convex hull, by other leaves
    outputs: Outputs = field(default_factory=dict)  # `diseases` and `embedding`, if any


def predict_outlined(
    photo: Photo, outlines: Sequence[Outline], stage: Stage | None, *, reuse: bool = False
) -> list[LeafPrediction]:
    """Cut out each leaf, rotated to its long axis, so that its neighbours do not matter.

    With `reuse`, `stage` itself made the outlines from the leaves' boxes, and is not run again.
    """
    sizing = stage.spec.sizing if stage else DEFAULT_SIZING
    refines = bool(stage and stage.spec.knows_outline and stage.spec.view == "cutout")
    leaves, unblanked = [], []
    for outline in outlines:
        if stage and stage.spec.view == "box":
            frame = outline.frame if reuse else box_view(outline.bounds, sizing)
        else:
            frame = leaf_view(outline.mask, outline.frame, sizing)
        half = frame.resized((frame.size[0] // 2, frame.size[1] // 2))
        own = outline.logits_in(half)
        rival = rival_logits(half, [other for other in outlines if other is not outline])
        lead = np.where(rival > 0, own - rival, -NOT_LEAF)
        leaf_logits = np.minimum(own, lead)
        inside = (leaf_logits > 0).view(np.uint8)
        keep = widen(inside, RIM * sizing.side / 2) & (lead > 0) if refines else inside
        crop = frame.cut(photo)
        unblanked.append(crop)
        # A network that never saw an outline never saw a blanked background either.
        if stage and stage.spec.view == "cutout":
            crop = blank(crop, cv2.resize(keep, frame.size, interpolation=cv2.INTER_NEAREST))
        if refines:
            bounded = own.clip(MIN_OUTLINE_LOGIT, outline.max_logit)
            leaf_logits = np.where(keep, bounded, np.float32(10 * NOT_LEAF))
        leaf = LeafPrediction(
            bounds=outline.bounds,
            score=outline.score,
            crop=crop,
            inside=inside,
            frame=half,
            leaf_logits=leaf_logits,
            outline=outline,
            outputs=dict(outline.outputs),
            covered_share=_covered_share(inside, rival > 0),
        )
        leaves.append(leaf)
    if stage:
        _find_lesions(leaves, stage, reuse=reuse)
    for leaf, crop in zip(leaves, unblanked, strict=True):
        if refines and leaf.leaf_logits is not None and leaf.logits is not None:
            leaf.leaf_logits += cv2.resize(binary_logits(leaf.logits, LEAF), leaf.frame.size)
            if leaf.logits.shape[1:] == leaf.leaf_logits.shape and not leaf.covered_share:
                for hole in false_holes((leaf.leaf_logits > 0).view(np.uint8), crop):
                    leaf.leaf_logits[hole], leaf.inside[hole] = -NOT_LEAF, 1
                    lesions = leaf.logits[FIRST_LESION:, hole]
                    leaf.logits[LEAF, hole] = lesions.max(0) + NOT_LEAF / 4
    return leaves


def _covered_share(inside: Pixels, others: NDArray[np.bool_]) -> float:
    if not (others.any() and inside.any()):
        return 0
    hull = cv2.fillPoly(np.zeros_like(inside), [cv2.convexHull(cv2.findNonZero(inside))], (1,))
    return float(np.mean(others[hull > 0]))


def predict_boxed(
    photo: Photo, boxes: Sequence[NDArray], scores: Sequence[float | None], stage: Stage | None
) -> list[LeafPrediction]:
    """Look at each box as it is, when nothing gives an outline."""
    leaves = []
    for box, score in zip(boxes, scores, strict=True):
        frame = box_view(box, stage.spec.sizing if stage else DEFAULT_SIZING, margin=0)
        crop = frame.cut(photo, fill=None)
        inside = np.ones(crop.shape[:2], np.uint8)
        leaves.append(
            LeafPrediction(bounds=box, score=score, crop=crop, inside=inside, frame=frame)
        )
    if stage:
        _find_lesions(leaves, stage)
    return leaves


def _find_lesions(leaves: Sequence[LeafPrediction], stage: Stage, *, reuse: bool = False) -> None:
    found = [leaf.outputs for leaf in leaves] if reuse else stage.run([x.crop for x in leaves])
    for leaf, outputs in zip(leaves, found, strict=True):
        leaf.logits = outputs.pop("logits").copy()
        leaf.logits[FIRST_LESION:] += stage.spec.lesion_shift
        leaf.outputs |= outputs
