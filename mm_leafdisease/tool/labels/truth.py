"""Labels of any format, once read."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mm_leafdisease.tool.structures import Box, Pixels
from mm_leafdisease.utils.progress import usable_cores

OPEN_PIXELS = 300_000_000


@dataclass(frozen=True, kw_only=True)
class TrueLeaf:
    box_xyxy: Box
    disease: str | None = None  # "healthy" is a name; None is unknown


@dataclass(frozen=True, kw_only=True, eq=False)
class TrueMasks:
    """(height, width) arrays of the upright photo."""

    # 0 background, 1 healthy leaf, 2 and up the set's lesion classes, 255 left out.
    # With no outlines there is no 1, and 0 only means "not a lesion".
    # With no lesion labels, 1 only means "leaf".
    classes: Pixels
    # n on the pixels of the photo's leaves[n - 1], otherwise 0. All 0 with no outlines.
    instances: NDArray[np.uint16]


@dataclass(frozen=True, kw_only=True, eq=False)
class LabelledPhoto:
    """A photo and what is known of it. What its labels do not cover is unknown, not absent."""

    path: Path
    name: str  # the path under the folder given, with "/"
    source: str  # the folder or file given
    size: tuple[int, int]  # width, height, upright
    group: str  # photos of one group stay on one side of a split
    leaves: tuple[TrueLeaf, ...]
    has_boxes: bool  # `leaves` is known, even if empty; true wherever there are outlines
    has_outlines: bool
    has_lesions: bool
    disease: str | None = None  # of the photo as a whole
    masks: Callable[[], TrueMasks]  # drawn on demand, so that a large set stays small in memory
    thumbnail: Pixels | None = None  # kept from reading, so that finding twins decodes nothing


@dataclass(frozen=True, kw_only=True, eq=False)
class LabelSet:
    photos: tuple[LabelledPhoto, ...]
    lesion_classes: tuple[str, ...]  # the names of class ids 2 and up
    failed: Mapping[str, str] = field(default_factory=dict)  # why a file was left out, by path

    @property
    def diseases(self) -> tuple[str, ...]:
        """Every disease name in use, sorted."""
        names = {photo.disease for photo in self.photos}
        names |= {leaf.disease for photo in self.photos for leaf in photo.leaves}
        return tuple(sorted(name for name in names if name))

    @property
    def threads(self) -> int:
        """How many of these photos may be open at their full size at once."""
        largest = max((photo.size[0] * photo.size[1] for photo in self.photos), default=1)
        return min(max(OPEN_PIXELS // largest, 1), usable_cores())
