"""Finding photos that are copies of one another: resized, saved again, turned or mirrored."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from mm_leafdisease.tool.imaging.photo import Photo, open_photo, turned
from mm_leafdisease.tool.labels.truth import LabelledPhoto
from mm_leafdisease.tool.structures import Pixels
from mm_leafdisease.utils.threads import map_in_threads

THUMBNAIL_SIDE = 64
_COARSE_SIDE = 16
_COARSE_MATCH = 0.9
_DETAIL_MATCH = 0.7  # copies score about 0.8 to 1, and different leaves on one backdrop under 0.5
_SURE_MATCH = 0.95
_LOCAL_DIFFERENCE = 32  # grey levels
_CANDIDATES = 8
_BLOCK = 256
_ORIENTATIONS = range(1, 9)


def thumbnail_of(photo: Photo) -> Pixels:
    """The photo as a small square, in BGR. Making it also proves that the file decodes."""
    pixels = photo.pixels(2 * THUMBNAIL_SIDE / min(photo.size))
    square = cv2.resize(pixels, (THUMBNAIL_SIDE, THUMBNAIL_SIDE), interpolation=cv2.INTER_AREA)
    return np.asarray(square, np.uint8)


def same_picture(first: Pixels, second: Pixels) -> bool:
    """Whether two thumbnails show the same picture the same way up, in any exposure."""
    if np.array_equal(first, second):
        return True
    likeness = _detail(first) @ _detail(second)
    if not _DETAIL_MATCH <= likeness < _SURE_MATCH:
        return bool(likeness >= _SURE_MATCH)
    # One template or one frame can match all over, around different lesions.
    a, b = (cv2.GaussianBlur(item.astype(np.float32), (0, 0), 1) for item in (first, second))
    a, b = a - a.mean((0, 1)), b - b.mean((0, 1))
    return bool(np.abs(a - b * a.std() / b.std()).max() <= _LOCAL_DIFFERENCE)


def find_duplicates(
    photos: Sequence[LabelledPhoto], others: Sequence[LabelledPhoto] | None = None
) -> list[tuple[int, int]]:
    """Index pairs of duplicates between `photos` and `others`, or within `photos`."""
    first = _thumbnails(photos)
    second = first if others is None else _thumbnails(others)
    pairs = set()
    for i, j, orientation in _candidates(first, second):
        pair = (min(i, j), max(i, j)) if others is None else (i, j)
        if pair in pairs or (others is None and i == j):
            continue
        if same_picture(turned(first[i], orientation), second[j]):
            pairs.add(pair)
    return sorted(pairs)


def original_name(photo: LabelledPhoto) -> list[str]:
    """Roboflow calls its augmented copies of a photo NAME.rf.HASH. Empty for any other."""
    return photo.name.rpartition("/")[2].split(".rf.")[:-1]


def _thumbnails(photos: Sequence[LabelledPhoto]) -> list[Pixels]:
    def of(photo: LabelledPhoto) -> Pixels:
        return thumbnail_of(open_photo(photo.path)) if photo.thumbnail is None else photo.thumbnail

    return list(map_in_threads(of, photos))


def _candidates(first: list[Pixels], second: list[Pixels]) -> Iterator[tuple[int, int, int]]:
    """For each of `first`, the few of `second` that look most like it from afar, and how turned."""
    if not first or not second:
        return
    targets = np.stack([_unit(_coarse(thumbnail)) for thumbnail in second])
    count = min(_CANDIDATES, len(second))
    for start in range(0, len(first), _BLOCK):
        block = [_coarse(thumbnail) for thumbnail in first[start : start + _BLOCK]]
        views = np.stack([_unit(turned(item, turn)) for item in block for turn in _ORIENTATIONS])
        likeness = (views @ targets.T).reshape(len(block), -1)
        for i, best in enumerate(np.argpartition(likeness, -count)[:, -count:]):
            for index in best[likeness[i, best] >= _COARSE_MATCH].tolist():
                turn, j = divmod(index, len(second))
                yield start + i, j, _ORIENTATIONS[turn]


def _coarse(thumbnail: Pixels) -> NDArray:
    grey = cv2.cvtColor(thumbnail.astype(np.float32), cv2.COLOR_BGR2GRAY)
    return _texture(cv2.resize(grey, (_COARSE_SIDE, _COARSE_SIDE), interpolation=cv2.INTER_AREA))


def _detail(thumbnail: Pixels) -> NDArray:
    return _unit(_texture(thumbnail.astype(np.float32)))


def _texture(pixels: NDArray) -> NDArray:
    """Fine detail, with strong edges damped: different leaves on one backdrop share an outline."""
    detail = pixels - cv2.GaussianBlur(pixels, (0, 0), 1.5)
    return np.sign(detail) * np.sqrt(np.abs(detail))


def _unit(values: NDArray) -> NDArray:
    return values.ravel() / max(float(np.linalg.norm(values)), 1e-6)
