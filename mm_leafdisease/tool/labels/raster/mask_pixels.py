"""Turning the pixels of a mask file into class ids."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.imaging.photo import opened_image, pending_orientation, turned
from mm_leafdisease.tool.imaging.runs import Runs
from mm_leafdisease.tool.labels.classes import BLACK, GREY_STEP, ClassMap
from mm_leafdisease.tool.structures import BACKGROUND, Pixels

SMEAR = 24  # how far, in RGB, JPEG moves a colour away from edges
_MOST_EXACT_COLOURS = 16  # a mask with more has been through JPEG or a smoothing resize
_SEED = np.ones((3, 3), np.uint8)
_SOLID = np.ones((5, 5), np.uint8)
_NEIGHBOURHOOD = np.ones((9, 9), np.uint8)

_Meaning = tuple[int | None, int | None]  # value, 0xRRGGBB


@dataclass(frozen=True)
class UnknownValue:
    """A colour or value of one mask that belongs to no class."""

    source: str  # as typed in --classes
    share: float  # of the mask's pixels
    colour: int | None
    smeared: bool = False

    def is_near(self, other: "UnknownValue") -> bool:
        if self.colour is None or other.colour is None:
            return False
        return bool(np.linalg.norm(_rgb(self.colour) - _rgb(other.colour)) <= 2 * SMEAR)


def read_mask(path: Path, classes: ClassMap) -> tuple[Runs, list[UnknownValue]]:
    """The class ids of an upright mask. Unknown values are background there."""
    with opened_image(path) as image:
        lossy = image.format in ("JPEG", "MPO")
        codes, meaning = _codes(image)
        runs = Runs.pack(turned(codes, pending_orientation(image)))
    distinct, which = np.unique(runs.values, return_inverse=True)
    meanings = [meaning(code) for code in distinct.tolist()]
    is_grey = all(colour is None or _is_grey(colour) for _, colour in meanings)
    if not is_grey and image.mode != "P":
        meanings = [(None, colour) for _, colour in meanings]
    ids = [classes.id_of_pixel(value, colour) for value, colour in meanings]
    if lossy or (None in ids and len(ids) > _MOST_EXACT_COLOURS and meanings[0][1] is not None):
        anchors = _anchors(classes, is_grey)
        if _far_apart(anchors):
            colours = np.array([colour for _, colour in meanings], np.int32)
            return _unsmear(runs.holding(which), colours, anchors, is_grey)
        if lossy:
            raise InputError(
                f"{path}: JPEG has mixed up classes whose values are this close. "
                "Export the mask again as PNG."
            )
    shares = runs.holding(which).areas() / codes.size
    by_value = not classes.colours if image.mode == "P" else is_grey
    unknown = [
        UnknownValue(str(value) if by_value else f"#{colour:06x}", share, colour)
        for (value, colour), class_id, share in zip(meanings, ids, shares.tolist(), strict=True)
        if class_id is None
    ]
    return runs.holding(np.array([item or BACKGROUND for item in ids], np.uint8)[which]), unknown


def _codes(image: Image.Image) -> tuple[NDArray, Callable[[int], _Meaning]]:
    """One integer for each pixel, and what such an integer stands for."""
    if image.mode == "P":
        palette = bytes(image.getpalette() or ())
        return np.asarray(image), lambda index: (index, int.from_bytes(palette[3 * index :][:3]))
    if image.mode in ("1", "L"):
        return np.asarray(image.convert("L")), lambda value: (value, value * GREY_STEP)
    if image.mode in ("I", "F") or image.mode.startswith("I;16"):
        return np.asarray(image).astype(np.int32), lambda value: (value, None)
    if image.has_transparency_data:
        layer = image.convert("RGBA")
        image = Image.new("RGB", layer.size)
        image.paste(layer, mask=layer)
    packed = (image if image.mode == "RGB" else image.convert("RGB")).tobytes("raw", "BGRX")
    codes = np.frombuffer(packed, "<i4").reshape(image.height, image.width)
    return codes, lambda code: (code & 0xFF, code & 0xFFFFFF)


def _anchors(classes: ClassMap, is_grey: bool) -> dict[int, int]:
    """Class ids by the colour that a smeared pixel may have had."""
    anchors = {BLACK: BACKGROUND} | classes.colours
    if not is_grey:
        return anchors
    greys = {value * GREY_STEP: item for value, item in classes.values.items() if value < 256}
    return {colour: item for colour, item in anchors.items() if _is_grey(colour)} | greys


def _far_apart(anchors: dict[int, int]) -> bool:
    return all(
        np.linalg.norm(_rgb(first) - _rgb(second)) > 2 * SMEAR
        for first in anchors
        for second in anchors
        if anchors[first] != anchors[second]
    )


def _unsmear(
    pixels: Runs, colours: NDArray, anchors: dict[int, int], is_grey: bool
) -> tuple[Runs, list[UnknownValue]]:
    """Give each pixel the nearest of the colours that are solid around it.

    The nearest colour outright would ring every edge with whatever class lies between the two.
    """
    index = pixels.unpack()
    ids = np.zeros(index.shape, np.uint8)
    nearest = np.full(index.shape, np.inf, np.float32)
    unexplained = np.ones(index.shape, np.uint8)
    for anchor, class_id in anchors.items():
        distance = np.linalg.norm(_rgb(colours) - _rgb(anchor), axis=-1)[index]
        unexplained[distance <= 2 * SMEAR] = 0
        close = distance <= SMEAR
        around = cv2.dilate(cv2.erode(close.view(np.uint8), _SEED), _NEIGHBOURHOOD) > 0
        distance[~(around | (close & around.any()))] += 1000
        ids[distance < nearest] = class_id
        np.minimum(nearest, distance, out=nearest)
    solid = np.asarray(cv2.erode(unexplained, _SOLID, borderValue=0), np.uint8)
    return Runs.pack(ids), _solid_unknown(solid, index, colours, is_grey)


def _solid_unknown(
    solid: Pixels, index: NDArray, colours: NDArray, is_grey: bool
) -> list[UnknownValue]:
    counts = np.bincount(index[solid > 0], minlength=len(colours))
    unknown: list[UnknownValue] = []
    while counts.max() > _SOLID.size and len(unknown) < _MOST_EXACT_COLOURS:
        colour = int(colours[counts.argmax()])
        near = np.linalg.norm(_rgb(colours) - _rgb(colour), axis=-1) <= 2 * SMEAR
        source = str(colour & 0xFF) if is_grey else f"#{colour:06x}"
        unknown.append(UnknownValue(source, counts[near].sum() / index.size, colour, smeared=True))
        counts[near] = 0
    return unknown


def _is_grey(colour: int) -> bool:
    return colour == (colour & 0xFF) * GREY_STEP


def _rgb(colours: NDArray | int) -> NDArray[np.float32]:
    return (np.asarray(colours)[..., None] >> np.array([16, 8, 0]) & 0xFF).astype(np.float32)
