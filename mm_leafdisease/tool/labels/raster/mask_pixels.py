"""Turning the pixels of a mask file into class ids."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.imaging.photo import opened_image, pending_orientation, turned
from mm_leafdisease.tool.imaging.runs import Runs
from mm_leafdisease.tool.labels.checks.problems import Kind, LabelError
from mm_leafdisease.tool.labels.classes import BLACK, GREY_STEP, PixelClasses
from mm_leafdisease.tool.labels.formats.annotation import MaskFile
from mm_leafdisease.tool.structures import BACKGROUND, FIRST_LESION, IGNORE, LEAF, Pixels

SMEAR = 24  # how far, in RGB, JPEG moves a colour away from edges
_MOST_EXACT_COLOURS = 16  # a mask with more has been through JPEG or a smoothing resize
FILLS_EDGE = 0.95  # the share of a mask's edge from which a value is taken for the backdrop
_MOST_FLAT_COLOURS = 32
_SAMPLE_SIDE = 256
_PHOTOMETRIC = 262  # the TIFF tag whose 0 means that white is zero
_SEED = np.ones((3, 3), np.uint8)
_SOLID = np.ones((5, 5), np.uint8)
_NEIGHBOURHOOD = np.ones((9, 9), np.uint8)

_Meaning = tuple[int | None, int | None]  # value, 0xRRGGBB


@dataclass(frozen=True)
class UnknownValue:
    """A colour or value of one mask that belongs to no class."""

    source: str  # as typed in --classes
    share: float  # of the mask's pixels
    region_share: float  # the same, of its largest connected region
    edge_share: float
    colour: int | None
    smeared: bool = False

    def is_near(self, other: "UnknownValue") -> bool:
        if self.colour is None or other.colour is None:
            return False
        return bool(np.linalg.norm(_rgb(self.colour) - _rgb(other.colour)) <= 2 * SMEAR)


def is_jpeg(path: Path) -> bool:
    return path.suffix.lower() in (".jpg", ".jpeg")


def look_like_masks(paths: Iterable[Path]) -> bool:
    """Whether the first few hold a few flat colours, as no photo does."""

    def is_flat(path: Path) -> bool:
        try:
            with opened_image(path) as image:
                return len(np.unique(_sample(_codes(image)[0]))) <= _MOST_FLAT_COLOURS
        except InputError:
            return False

    first = list(islice(paths, 3))
    return bool(first) and not any(map(is_jpeg, first)) and all(map(is_flat, first))


def read_mask(mask: MaskFile, classes: PixelClasses) -> tuple[Runs, list[UnknownValue]]:
    """The class ids of an upright mask. Unknown values are background there."""
    with opened_image(mask.path) as image:
        lossy = image.format in ("JPEG", "MPO")
        codes, meaning = _codes(image)
        runs = Runs.pack(turned(codes, pending_orientation(image)))
    distinct, which = np.unique(runs.values, return_inverse=True)
    pixels, meanings = runs.holding(which), [meaning(code) for code in distinct.tolist()]
    is_grey = all(colour is None or _is_grey(colour) for _, colour in meanings)
    if not is_grey and image.mode != "P":
        meanings = [(None, colour) for _, colour in meanings]
    smeared = lossy or (len(meanings) > _MOST_EXACT_COLOURS and meanings[0][1] is not None)
    classes = _with_foreground(classes, meanings, pixels.areas(), smeared)
    by_value = not classes.colours if image.mode == "P" else is_grey

    def source(index: int) -> str:
        value, colour = meanings[index]
        return str(value) if by_value else f"#{colour:06x}"

    ids = [classes.id_of(value, colour) for value, colour in meanings]
    anchors, sample = _anchors(classes, is_grey), _sample(pixels.unpack())
    if (lossy or (smeared and None in ids)) and _far_apart(anchors):
        colours = np.array([colour for _, colour in meanings], np.int32)
        found, members = _unsmear(pixels, colours, anchors)
    elif lossy:
        raise InputError(
            f"{mask.path}: JPEG has mixed up classes whose values are this close. "
            "Export the mask again as PNG."
        )
    else:
        found = runs.holding(np.array([item or BACKGROUND for item in ids], np.uint8)[which])
        ranked = (index for index in np.argsort(-pixels.areas()).tolist() if ids[index] is None)
        members = {
            index: np.arange(len(ids)) == index for index in islice(ranked, _MOST_EXACT_COLOURS)
        }
        smeared = False
    _refuse_inverted(
        mask, _sample(found.unpack()), classes, source(int(np.bincount(_edge(sample)).argmax()))
    )
    shares = pixels.areas() / codes.size
    return found, [
        UnknownValue(
            source(index), shares[own].sum(), *_spread(own[sample]), meanings[index][1], smeared
        )
        for index, own in members.items()
    ]


def _with_foreground(
    classes: PixelClasses, meanings: Sequence[_Meaning], areas: NDArray, smeared: bool
) -> PixelClasses:
    """For a mask of one class, that class for each of its values but zero."""
    marked = [
        index for index, meaning in enumerate(meanings) if classes.id_of(*meaning) != BACKGROUND
    ]
    if classes.foreground is None or (classes.if_binary and len(marked) > 1 and not smeared):
        return classes
    colours = np.array([meanings[index][1] or BLACK for index in marked], int)
    is_bright = np.linalg.norm(_rgb(colours), axis=-1) > 4 * SMEAR
    if smeared and is_bright.any():
        commonest = int(colours[(areas[marked] * is_bright).argmax()])
        return PixelClasses({}, {commonest: classes.foreground}, classes.foreground)
    ids = dict.fromkeys(meanings, BACKGROUND) | {
        meanings[index]: classes.foreground for index in marked
    }
    return PixelClasses(
        {value: class_id for (value, _), class_id in ids.items() if value is not None},
        {colour or BLACK: class_id for (value, colour), class_id in ids.items() if value is None},
        classes.foreground,
    )


def _refuse_inverted(mask: MaskFile, ids: Pixels, classes: PixelClasses, backdrop: str) -> None:
    """Black on white would make the backdrop a lesion, and the lesions holes in it."""
    (found, *others), edge = np.unique(ids).tolist(), _edge(ids)
    if found != BACKGROUND or len(others) != 1 or np.mean(edge == others[0]) <= FILLS_EDGE:
        return
    if FIRST_LESION <= others[0] < IGNORE or classes.foreground == others[0] == LEAF:
        name, layer = "leaf" if others[0] == LEAF else "lesion", f"{mask.layer}:" * mask.layered
        other = {"0": "255", "#000000": "#ffffff"}.get(
            backdrop, "#000000" if "#" in backdrop else "0"
        )
        cure = f'--classes "background={layer}{backdrop},{name}={layer}{other}"'
        raise LabelError(
            Kind.INVERTED_MASK, mask.path, f"if {backdrop} is the backdrop, use {cure}"
        )


def _sample(array: NDArray) -> NDArray:
    step = max(1, min(array.shape) // _SAMPLE_SIDE)
    return array[::step, ::step]


def _edge(array: NDArray) -> NDArray:
    return np.concatenate([array[0], array[-1], array[:, 0], array[:, -1]])


def _spread(inside: NDArray[np.bool_]) -> tuple[float, float]:
    """The share of the mask that the largest region covers, and the share of its edge."""
    areas = cv2.connectedComponentsWithStats(inside.view(np.uint8))[2][1:, cv2.CC_STAT_AREA]
    return float(areas.max(initial=0) / inside.size), float(_edge(inside).mean())


def _codes(image: Image.Image) -> tuple[NDArray, Callable[[int], _Meaning]]:
    """One integer for each pixel, and what such an integer stands for."""
    if image.mode == "P":
        palette = bytes(image.getpalette() or ())
        return np.asarray(image), lambda index: (index, int.from_bytes(palette[3 * index :][:3]))
    if image.mode in ("1", "L"):
        # ImageJ's inverting LUT shows 255 as black, and in a TIFF, Pillow gives what is shown.
        flip = 255 * (image.mode == "L" and getattr(image, "tag_v2", {}).get(_PHOTOMETRIC) == 0)
        return np.asarray(image.convert("L")), lambda grey: (grey ^ flip, grey * GREY_STEP)
    if image.mode in ("I", "F") or image.mode.startswith("I;16"):
        return np.asarray(image).astype(np.int32), lambda value: (value, None)
    if image.has_transparency_data:
        layer = image.convert("RGBA")
        image = Image.new("RGB", layer.size)
        image.paste(layer, mask=layer)
    packed = (image if image.mode == "RGB" else image.convert("RGB")).tobytes("raw", "BGRX")
    codes = np.frombuffer(packed, "<i4").reshape(image.height, image.width)
    return codes, lambda code: (code & 0xFF, code & 0xFFFFFF)


def _anchors(classes: PixelClasses, is_grey: bool) -> dict[int, int]:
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
    pixels: Runs, colours: NDArray, anchors: dict[int, int]
) -> tuple[Runs, dict[int, NDArray[np.bool_]]]:
    """Give each pixel the nearest of the colours that are solid around it.

    The nearest colour outright would ring every edge with whatever class lies between the two.
    Also returns the clusters of solid colours that are near no class.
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
    return Runs.pack(ids), _clusters(np.bincount(index[solid > 0], minlength=len(colours)), colours)


def _clusters(counts: NDArray, colours: NDArray) -> dict[int, NDArray[np.bool_]]:
    """The index of each common colour, with the colours that are near it."""
    clusters: dict[int, NDArray[np.bool_]] = {}
    while counts.max() > _SOLID.size and len(clusters) < _MOST_EXACT_COLOURS:
        index = int(counts.argmax())
        clusters[index] = np.linalg.norm(_rgb(colours) - _rgb(colours[index]), axis=-1) <= 2 * SMEAR
        counts[clusters[index]] = 0
    return clusters


def _is_grey(colour: int) -> bool:
    return colour == (colour & 0xFF) * GREY_STEP


def _rgb(colours: NDArray | int) -> NDArray[np.float32]:
    return (np.asarray(colours)[..., None] >> np.array([16, 8, 0]) & 0xFF).astype(np.float32)
