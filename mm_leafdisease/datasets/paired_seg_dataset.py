"""Images and masks paired by name. MMSeg skips or misreads faulty pairs without a word."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from mmengine.registry import DATASETS
from mmseg.datasets import BaseSegDataset
from numpy.typing import NDArray

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.imaging.find import find_photos
from mm_leafdisease.tool.imaging.overlay import lesion_colour
from mm_leafdisease.tool.imaging.photo import open_photo, opened_image
from mm_leafdisease.tool.structures import IGNORE
from mm_leafdisease.utils.threads import map_in_threads

Pair = tuple[Path, Path]  # image, mask


def palette_for(classes: Sequence[str]) -> list[list[int]]:
    colours = [[0, 0, 0], [60, 160, 60]] if list(classes[:2]) == ["background", "leaf"] else []
    return colours + [list(lesion_colour(index)) for index in range(len(classes) - len(colours))]


@DATASETS.register_module()
class PairedSegDataset(BaseSegDataset):
    """MMSeg's BaseSegDataset for images of any suffix, with every pair checked before training.

    Masks are 8-bit PNGs of class ids. Unless `test_mode` is set, each class after the first must
    have pixels.
    """

    def __init__(self, *, metainfo: dict, **dataset: Any) -> None:
        metainfo = {"palette": palette_for(metainfo["classes"]), **metainfo}
        super().__init__(metainfo=metainfo, **dataset)

    def load_data_list(self) -> list[dict]:
        pairs = self.pairs()
        if not pairs:
            raise InputError(f"{self.data_prefix['img_path']}: holds no images. Check data_root.")
        self.check(pairs)
        return [self.sample(pair) for pair in pairs]

    def pairs(self) -> list[Pair]:
        images, masks = (_by_stem(self.data_prefix[key]) for key in ("img_path", "seg_map_path"))
        if orphans := sorted(images.keys() ^ masks.keys()):
            lacks = "mask" if orphans[0] in images else "image"
            raise InputError(
                f"{(images | masks)[orphans[0]]}: has no {lacks} of that name. "
                f"Add the {lacks}, or remove this file."
            )
        return [(images[stem], masks[stem]) for stem in sorted(images)]

    def check(self, pairs: list[Pair]) -> None:
        classes = self._metainfo["classes"]
        ids = len(classes) + self.reduce_zero_label
        counts = np.sum(list(map_in_threads(lambda pair: _count_ids(*pair, ids), pairs)), axis=0)
        counts = counts[-len(classes) :]
        absent = [name for name, count in zip(classes[1:], counts[1:], strict=True) if not count]
        if absent and not self.test_mode:
            raise InputError(
                f"{self.data_prefix['seg_map_path']}: no pixel is of the class {absent[0]!r} "
                "(255 means ignored). Label some, or leave that class out."
            )

    def sample(self, pair: Pair) -> dict[str, Any]:
        return {
            "img_path": str(pair[0]),
            "seg_map_path": str(pair[1]),
            "reduce_zero_label": self.reduce_zero_label,
            "seg_fields": [],
        }


def _count_ids(image: Path, mask: Path, ids: int) -> NDArray[np.int64]:
    """The mask's pixels by class id, once the pair is known to load and line up."""
    cure = "`leafdisease prepare` converts such labels."
    photo = open_photo(image)
    photo.pixels(0)
    if photo.orientation != 1:
        raise InputError(f"{image}: its EXIF tag would rotate it away from its mask. {cure}")
    with opened_image(mask) as stored:
        if stored.format != "PNG" or stored.mode not in ("L", "P"):
            raise InputError(
                f"{mask}: is {stored.format} in mode {stored.mode}, not an 8-bit PNG of class ids. "
                f"{cure}"
            )
        if stored.size != photo.size:
            raise InputError(
                f"{mask}: is {stored.size} pixels, its image {photo.size}. Export it at that size."
            )
        counts = np.array(stored.histogram())
    if stray := [value for value in range(ids, IGNORE) if counts[value]]:
        raise InputError(
            f"{mask}: pixel value {stray[0]} is not a class id (0 to {ids - 1}). "
            "Add its class, or correct the mask."
        )
    return counts[:ids]


def _by_stem(folder: str) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for _, path in find_photos([Path(folder)]) if Path(folder).is_dir() else ():
        if files.setdefault(path.stem, path) != path:
            raise InputError(f"{path}: has the same name as {files[path.stem]}. Remove one.")
    return files
