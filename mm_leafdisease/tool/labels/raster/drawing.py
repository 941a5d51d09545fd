"""One photo's labels as pixels, with what was noticed in drawing them."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from mm_leafdisease.tool.imaging.photo import turned
from mm_leafdisease.tool.imaging.runs import Runs
from mm_leafdisease.tool.labels.checks.problems import Kind
from mm_leafdisease.tool.labels.raster.shapes import Size
from mm_leafdisease.tool.labels.truth import PackedMasks
from mm_leafdisease.tool.structures import Box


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
