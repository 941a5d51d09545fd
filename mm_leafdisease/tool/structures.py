"""What the cascade returns. Coordinates and areas are in pixels of the upright photo."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
Box = tuple[int, int, int, int]  # x0, y0, x1, y1; x1 and y1 are one past the last pixel

BACKGROUND, LEAF, FIRST_LESION, IGNORE = 0, 1, 2, 255
LEAF_EDGE, OTHER_FOLIAGE = 2, 3  # in place of lesions, for the network that tells leaves apart
HEALTHY = "healthy"
LESION = "lesion"  # the one lesion class of a model that tells no kinds apart
HEALTHY_BELOW_PCT = 0.1


def severity_pct(lesion_px: float | None, leaf_px: float | None) -> float | None:
    """100 × lesion pixels ÷ leaf pixels, lesions included. None if that is unknown."""
    return None if lesion_px is None or not leaf_px else float(100 * lesion_px / leaf_px)


class Flag(StrEnum):
    """A reason to look at a leaf: its name, whether it is serious, what it means and what to do.

    A serious flag means "do not trust this severity", and keeps the leaf out of summaries.
    """

    serious: bool
    meaning: str
    advice: str

    def __new__(
        cls, name: str, serious: bool = False, meaning: str = "", advice: str = ""
    ) -> "Flag":
        flag = str.__new__(cls, name)
        flag._value_, flag.serious, flag.meaning, flag.advice = name, serious, meaning, advice
        return flag

    CUT_OFF = (
        "cut_off",
        False,
        "part of the leaf is outside the photo",
        "The severity is that of the part shown. For the whole leaf, take a wider photo.",
    )
    HIDDEN = (
        "hidden",
        True,
        "much of it is behind other leaves",
        "Photograph the leaf with nothing in front of it.",
    )
    TOUCHING = (
        "touching",
        False,
        "may be several leaves measured as one",
        "Check the outline. For a row each, lay the leaves apart.",
    )
    SMALL = ("small", True, "too few pixels to measure", "Photograph the leaf from closer.")
    BLURRED = ("blurred", True, "out of focus", "Take the photo again, in focus.")
    UNCERTAIN = (
        "uncertain",
        True,
        "the model is unsure that this is one whole leaf",
        "Check the outline. Photograph the leaf from closer, or on a plain backdrop.",
    )
    UNFAMILIAR = (
        "unfamiliar",
        True,
        "unlike the leaves that the model was trained on",
        "Check the overlay. For a new crop or backdrop, adapt the model or fit one.",
    )
    GREYSCALE = (
        "greyscale",
        True,
        "no colour, which the model needs to find lesions",
        "Use a colour photo.",
    )
    AMBIGUOUS = (
        "ambiguous",
        False,
        "much of the diseased area could as well be healthy",
        "Check the overlay. Use even, white light, or adapt the model to what you count.",
    )
    NAME_CONFLICT = (
        "name_conflict",
        False,
        "the disease's name and the severity disagree",
        "Check the disease by eye.",
    )


SERIOUS_FLAGS = tuple(flag for flag in Flag if flag.serious)


def is_trusted(flags: Iterable[str]) -> bool:
    """Whether a leaf with these flags has no serious one."""
    return not any(flag in SERIOUS_FLAGS for flag in flags)


@dataclass(frozen=True, kw_only=True, eq=False)
class CellMask:
    """Class ids over a box of the photo, one id for each square of `cell_px` pixels.

    The last row and column of squares may be cut by the box. Areas are exactly those of the
    pasted mask, without the cost of making it.
    """

    cells: Pixels
    box_xyxy: Box
    cell_px: int = 1

    def area_px(self, class_id: int) -> int:
        """The number of photo pixels that hold `class_id`."""
        x0, y0, x1, y1 = self.box_xyxy
        chosen = self.cells == class_id
        spare_x = chosen.shape[1] * self.cell_px - (x1 - x0)
        spare_y = chosen.shape[0] * self.cell_px - (y1 - y0)
        return int(
            np.count_nonzero(chosen) * self.cell_px**2
            - np.count_nonzero(chosen[:, -1]) * self.cell_px * spare_x
            - np.count_nonzero(chosen[-1]) * self.cell_px * spare_y
            + chosen[-1, -1] * spare_x * spare_y
        )

    def in_box(self) -> Pixels:
        """The class id of every pixel of the box, as a (y1 - y0, x1 - x0) array."""
        x0, y0, x1, y1 = self.box_xyxy
        rows = np.repeat(self.cells, self.cell_px, axis=1)[:, : x1 - x0]
        return np.repeat(rows, self.cell_px, axis=0)[: y1 - y0]

    def paste_into(self, photo_mask: Pixels) -> None:
        """Write every id but the background into a mask of the photo's size."""
        x0, y0, x1, y1 = self.box_xyxy
        ids = self.in_box()
        np.copyto(photo_mask[y0:y1, x0:x1], ids, where=ids != BACKGROUND)


@dataclass(frozen=True, kw_only=True, eq=False)
class LeafResult:
    """One leaf. None always means not measured, never zero."""

    box_xyxy: Box
    photo_size: tuple[int, int]  # width, height
    score: float | None = None  # 0 to 1: how sure the cascade is that this is a leaf
    main: bool = False
    classes: CellMask | None = None  # ids as in the saved masks; None: only a box was found
    leaf_area_px: int | None = None  # lesions included; None: no outline
    lesion_areas_px: Mapping[str, int] | None = None  # by class; None: no lesion stage
    disease: str | None = None
    disease_confidence: float | None = None  # 0 to 1
    uncertainty: float | None = None  # 0 to 1: the share of the lesion area that is uncertain
    flags: tuple[Flag, ...] = ()

    @property
    def lesion_area_px(self) -> int | None:
        return None if self.lesion_areas_px is None else sum(self.lesion_areas_px.values())

    @property
    def severity_pct(self) -> float | None:
        return severity_pct(self.lesion_area_px, self.leaf_area_px)

    @cached_property
    def lesion_count(self) -> int | None:
        """The number of lesions; pixels of any lesion class that touch are one lesion."""
        if self.classes is None or self.lesion_areas_px is None:
            return None
        if not self.lesion_area_px:
            return 0
        diseased = (self.classes.cells >= FIRST_LESION).view(np.uint8)
        return cv2.connectedComponents(diseased)[0] - 1

    @property
    def leaf_mask(self) -> NDArray[np.bool_] | None:
        """(height, width) of the photo: this leaf, lesions included."""
        return None if self.leaf_area_px is None else self._pasted() >= LEAF

    @property
    def lesion_mask(self) -> NDArray[np.bool_] | None:
        """(height, width) of the photo: this leaf's lesions."""
        return None if self.lesion_areas_px is None else self._pasted() >= FIRST_LESION

    def _pasted(self) -> Pixels:
        mask = np.zeros(self.photo_size[::-1], np.uint8)
        if self.classes is not None:
            self.classes.paste_into(mask)
        return mask


@dataclass(frozen=True, kw_only=True, eq=False)
class PhotoResult:
    """The leaves of one photo, in reading order. No pixel belongs to two of them."""

    size: tuple[int, int]  # width, height
    leaves: tuple[LeafResult, ...] = ()
    lesion_classes: tuple[str, ...] = ()  # the names of class ids 2 and up

    @property
    def severity_pct(self) -> float | None:
        """Lesion pixels over leaf pixels, pooled over the leaves that have a severity."""
        measured = [leaf for leaf in self.leaves if leaf.severity_pct is not None]
        diseased = sum(leaf.lesion_area_px or 0 for leaf in measured)
        return severity_pct(diseased, sum(leaf.leaf_area_px or 0 for leaf in measured))

    def class_mask(self) -> Pixels:
        """(height, width): 0 background, 1 healthy leaf, 2 and up the lesion classes."""
        mask = np.zeros(self.size[::-1], np.uint8)
        for leaf in self.leaves:
            if leaf.classes is not None:
                leaf.classes.paste_into(mask)
        return mask
