"""Stages that go by colour, so that the cascade's geometry has exact answers."""

import cv2
import numpy as np

from mm_leafdisease import CascadeInferencer
from mm_leafdisease.tool.cascade.pipeline import Cascade
from mm_leafdisease.tool.cascade.stage import Stage
from mm_leafdisease.tool.model_folder import Manifest, StageSpec

BLUES = (0, 100, 200)  # tell overlapping leaves apart


def canvas(width, height):
    return np.full((height, width, 3), (255, 0, 0), np.uint8)


def draw_leaf(photo, centre, axes, angle=0, spot=0.0, blue=0):
    """An ellipse with a concentric lesion over `spot` of its area."""
    for share, red in (1, 0), (spot, 255):
        if share:
            size = tuple(2 * axis * share**0.5 for axis in axes)
            cv2.ellipse(photo, (centre, size, angle), (blue, 255, red), -1)
    return photo


def _odds(channel):
    return (channel.astype(np.float32) - 127.5) / 16


def _by_colour(batch):
    leaf, lesion = _odds(batch[..., 1]), _odds(batch[..., 2])
    logits = np.stack([-leaf, np.minimum(-lesion, 0), np.minimum(lesion, 0)], 1)
    return {"logits": logits, "embedding": batch.mean((1, 2))}


def _leaves(picture):
    """Masks of the regions of each blue."""
    for blue in BLUES:
        same = (np.abs(picture[..., 0].astype(int) - blue) < 45) & (picture[..., 1] > 200)
        same = cv2.morphologyEx(same.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
        count, parts = cv2.connectedComponents(same)
        yield from (parts == number for number in range(1, count))


def _box(mask):
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    return np.array([x, y, x + width, y + height], np.float32)


def _detector(batch):
    """Like a real one, it misses tiny leaves and reports others twice."""
    boxes = [_box(mask) for mask in _leaves(batch[0]) if mask.sum() > 60]
    boxes += [box + np.tile(box[2:] - box[:2], 2) * (-0.2, -0.2, 0.2, 0.2) for box in boxes]
    scores = np.repeat([0.9, 0.5], len(boxes) // 2)
    return {"boxes": np.reshape(boxes, (1, -1, 4)), "scores": scores[None]}


def _leaf_in_box(batch):
    middle = np.array([1, 1, 11, 11]) / 12 * batch.shape[1]
    empty = np.zeros(batch.shape[1:3], bool)
    own = min(_leaves(batch[0]), key=lambda m: np.abs(_box(m) - middle).sum(), default=empty)
    odds = cv2.blur(np.where(own, 6, -6).astype(np.float32), (3, 3))
    return {"logits": np.stack([np.zeros_like(odds), odds])[None]}


def colour_cascade(*names, diseases=(), logits=None, outlined=True):
    """`logits` are what the lesion stage says of the `diseases`."""

    def lesions(batch):
        return _by_colour(batch) | ({"diseases": np.array([logits])} if logits else {})

    in_box = StageSpec(view="box", side=160, shape="stretch"), _leaf_in_box
    in_photo = StageSpec(view="photo", side=144, shape="area"), _by_colour
    view = "cutout" if "outline" in names else "box"
    made = {
        "detector": (StageSpec(view="photo", side=320, shape="trim"), _detector),
        "outline": in_box if "detector" in names else in_photo,
        "lesions": (StageSpec(view=view, side=288, shape="area", knows_outline=outlined), lesions),
    }
    manifest = Manifest(
        stages={name: made[name][0] for name in names},
        lesion_classes=("spot",) if "lesions" in names else (),
        diseases=diseases,
    )
    cascade = Cascade(manifest, {name: Stage(*made[name]) for name in names})
    return CascadeInferencer(cascade)
