"""True masks as they are kept between uses."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from mm_leafdisease.tool.imaging.runs import Runs
from mm_leafdisease.tool.labels.truth import LabelledPhoto, TrueMasks
from mm_leafdisease.tool.structures import FIRST_LESION, IGNORE, LEAF

LEAF_STEP = 256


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
        with np.errstate(invalid="ignore"):
            return 100 * self.lesion_areas[1:].sum(1) / self.areas[1:, LEAF:IGNORE].sum(1)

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
