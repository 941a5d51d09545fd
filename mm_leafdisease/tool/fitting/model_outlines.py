"""A model's outlines, for photos whose labels mark lesions but not the leaf.

Without them the lesion network would unlearn where a leaf ends.
"""

from dataclasses import replace

import cv2
import numpy as np
from scipy.ndimage import find_objects

from mm_leafdisease.tool.cascade.loading import load_exported
from mm_leafdisease.tool.cascade.pipeline import Cascade
from mm_leafdisease.tool.imaging.photo import open_photo
from mm_leafdisease.tool.imaging.regions import box_ious, lesions_in
from mm_leafdisease.tool.labels.truth import (
    LabelledPhoto,
    LabelSet,
    PackedMasks,
    TrueLeaf,
    TrueMasks,
)
from mm_leafdisease.tool.model_folder import ModelFolder
from mm_leafdisease.tool.structures import IGNORE, LEAF, Box
from mm_leafdisease.utils.progress import console, track
from mm_leafdisease.utils.threads import map_in_threads

MIN_SHARE_ON_LEAVES = 0.5  # of a photo's lesion area; with less, its leaf was not found


def with_model_outlines(labels: LabelSet, model: ModelFolder) -> LabelSet:
    """A few photos whose leaf is not found are left out. If they are many, they stay as given."""
    bare = [photo for photo in labels.photos if photo.has_lesions and not photo.has_outlines]
    if not bare or "outline" not in (cascade := load_exported(model)).stages:
        return labels
    work = map_in_threads(lambda photo: _outlined(photo, cascade), bare, threads=labels.threads)
    outlined = dict(zip(bare, track(work, "Outlining", len(bare)), strict=True))
    missed = [photo for photo in bare if outlined[photo] is None]
    few = 2 * len(missed) < sum(photo.has_lesions for photo in labels.photos)
    if missed:
        outcome = "They are left out" if few else "Label leaf outlines too, or severity will be off"
        console.print(
            f"{cascade.name} finds no leaf under the lesions of {len(missed)} photos, such as "
            f"{missed[0].name}. {outcome}."
        )
    photos = (outlined.get(photo) or photo for photo in labels.photos)
    return replace(labels, photos=tuple(p for p in photos if not (few and p in missed)))


def _outlined(photo: LabelledPhoto, cascade: Cascade) -> LabelledPhoto | None:
    found = [leaf.classes for leaf in cascade(open_photo(photo.path)).leaves if leaf.classes]
    given = photo.masks().classes
    instances = np.zeros(given.shape, np.uint16)
    for number, mask in enumerate(found, 1):
        x0, y0, x1, y1 = mask.box_xyxy
        instances[y0:y1, x0:x1][mask.in_box() > 0] = number
    # A lesion is leaf, so one that reaches past the outline extends it.
    count, lesions = cv2.connectedComponents(lesions_in(given))
    diseased = lesions > 0
    owners = np.zeros(count, np.uint16)
    np.maximum.at(owners, lesions[diseased], instances[diseased])
    own = instances[diseased]
    instances[diseased] = own = np.where(own, own, owners[lesions[diseased]])
    if not found or np.count_nonzero(own) < MIN_SHARE_ON_LEAVES * own.size:
        return None
    classes = np.where(instances > 0, np.maximum(given, LEAF), (given > 0) * np.uint8(IGNORE))
    leaves = []
    for rows, columns in find_objects(instances):
        box = columns.start, rows.start, columns.stop, rows.stop
        leaves.append(TrueLeaf(box_xyxy=box, disease=_disease_at(box, photo)))
    masks = TrueMasks(classes=classes, instances=instances)
    done = replace(photo, leaves=tuple(leaves), has_boxes=True, has_outlines=True)
    return replace(done, masks=PackedMasks.of(replace(done, masks=lambda: masks)))


def _disease_at(box: Box, photo: LabelledPhoto) -> str | None:
    if not photo.leaves:
        return photo.disease
    (ious,) = box_ious([box], [leaf.box_xyxy for leaf in photo.leaves])
    return photo.leaves[ious.argmax()].disease if ious.max() > 0.5 else None
