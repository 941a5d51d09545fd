"""Labels of any format, once read."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from mm_leafdisease.tool.imaging.runs import Runs
from mm_leafdisease.tool.structures import FIRST_LESION, IGNORE, LEAF, Box, Pixels, severity_pct
from mm_leafdisease.utils.threads import usable_cores

LEAF_STEP = 256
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
    split: str | None = None  # train, val or test, where the labels came split
    unedited: bool = False  # its labels are still as a model wrote them, so it is never scored on
    masks: Callable[[], TrueMasks]  # drawn on demand, so that a large set stays small in memory
    thumbnail: Pixels | None = None  # kept from reading, so that finding duplicates decodes nothing


@dataclass(frozen=True, kw_only=True, eq=False)
class LabelSet:
    photos: tuple[LabelledPhoto, ...]
    lesion_classes: tuple[str, ...]  # the names of class ids 2 and up
    failed: Mapping[str, str] = field(default_factory=dict)  # why a file was left out, by path

    def where(self, keep: Callable[[LabelledPhoto], bool]) -> Self:
        return replace(self, photos=tuple(filter(keep, self.photos)))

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


@dataclass(frozen=True, eq=False)
class PackedMasks:
    """Runs of leaf number × LEAF_STEP + class id. Calling it gives the arrays."""

    runs: Runs

    @classmethod
    def of(cls, photo: LabelledPhoto) -> "PackedMasks":
        if isinstance(photo.masks, PackedMasks):
            return photo.masks
        masks = photo.masks()
        return cls(Runs.pack(masks.instances.astype(np.int32) * LEAF_STEP + masks.classes))

    @classmethod
    def joining(cls, runs: Runs, classes: NDArray, instances: NDArray) -> Self:
        """From a class id and a leaf number for each run."""
        return cls(runs.holding(instances.astype(np.int32) * LEAF_STEP + classes))

    def __call__(self) -> TrueMasks:
        return TrueMasks(classes=self.classes.unpack(), instances=self.instances.unpack())

    @property
    def classes(self) -> Runs:
        return self.runs.holding((self.runs.values % LEAF_STEP).astype(np.uint8))

    @property
    def instances(self) -> Runs:
        return self.runs.holding((self.runs.values // LEAF_STEP).astype(np.uint16))

    @cached_property
    def areas(self) -> NDArray[np.int64]:
        """Pixels by leaf number (0: no leaf) and class id."""
        rows = int(self.runs.values.max()) // LEAF_STEP + 1
        return self.runs.areas(rows * LEAF_STEP).reshape(rows, LEAF_STEP)

    @property
    def lesion_areas(self) -> NDArray[np.int64]:
        """Pixels by leaf number (0: no leaf) and lesion class."""
        return self.areas[:, FIRST_LESION:IGNORE]

    @property
    def lesions_drawn(self) -> list[int]:
        """The index of each lesion class that covers a pixel."""
        return np.flatnonzero(self.lesion_areas.sum(0)).tolist()

    @property
    def severities_pct(self) -> NDArray[np.float64]:
        """Of each outlined leaf; NaN for one that is wholly ignored."""
        lesion_px, leaf_px = self.lesion_areas[1:].sum(1), self.areas[1:, LEAF:IGNORE].sum(1)
        return np.array(list(map(severity_pct, lesion_px, leaf_px)), float)

    def recoded(self, new_ids: NDArray) -> Self:
        """With each class id looked up in `new_ids`."""
        return self.joining(self.runs, new_ids[self.classes.values], self.instances.values)

    def without_lesions(self) -> Self:
        classes, instances = self.classes.values, self.instances.values
        is_lesion = (classes >= FIRST_LESION) & (classes != IGNORE)
        return self.joining(self.runs, np.where(is_lesion, instances > 0, classes), instances)

    def without_outlines(self) -> Self:
        classes = self.classes.values
        return self.joining(self.runs, classes * (classes != LEAF), np.zeros_like(classes))
