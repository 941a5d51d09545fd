"""An endless supply of training pictures for the light recipes, made from cached crops."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from mmdet.structures.bbox import HorizontalBoxes
from mmengine.dataset import Compose
from mmengine.registry import DATASETS
from numpy.random import Generator
from torch.utils.data import Dataset

from mm_leafdisease.datasets.leaf_seg_dataset import NO_DISEASE_ID
from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.augmentation.backgrounds import Backgrounds
from mm_leafdisease.tool.augmentation.crop_cache import CropCache, load_crop_cache
from mm_leafdisease.tool.augmentation.lesion_samples import LesionPatches
from mm_leafdisease.tool.augmentation.scene_samples import SceneSamples
from mm_leafdisease.tool.dataset_folder.index import SPLITS, read_dataset
from mm_leafdisease.tool.imaging.find import find_photos

Kind = Literal["boxes", "outline_in_box", "outlines_in_photo", "lesions", "named_leaf"]
LENGTHS = {"train": 1_000_000, "val": 200}
DRAWN_FOR_FIELD, DRAWN_FOR_PLAIN = 480, 64  # backgrounds


@DATASETS.register_module()
class LeafSamples(Dataset):
    """Sample `n` is always the same picture of `side` pixels, made from one split's leaves.

    `leaf_side` is the size at which the lesion network sees a leaf, and `photo_side` that at which
    the outline network sees a whole photo. `field` puts clutter around the lesion network's
    leaves. `backgrounds` is a folder of photos without leaves to measure. The splits share
    neither leaves nor backgrounds. `crops` takes the place of the folder `data_root`.
    """

    def __init__(
        self,
        *,
        data_root: str,
        split: str,
        kind: Kind,
        side: int,
        pipeline: Sequence[dict],
        metainfo: dict,
        leaf_side: int,
        photo_side: int = 0,
        field: bool = True,
        backgrounds: str | Backgrounds | None = None,
        crops: CropCache | None = None,
    ) -> None:
        root = Path(data_root)
        self.diseases = list(metainfo.get("diseases", ()))
        self.metainfo = dict(metainfo)
        self.split, self.kind, self.side, self.photo_side = split, kind, side, photo_side
        self.stock = crops or load_crop_cache(read_dataset(root)[split], leaf_side)
        self.pipeline = Compose(pipeline)
        if not self._teachers():
            raise InputError(
                f"{root}: its {split} labels have nothing to teach {kind.replace('_', ' ')} from. "
                "Prepare labels that have it, or train another config."
            )
        if not isinstance(backgrounds, Backgrounds):
            drawn = DRAWN_FOR_FIELD if field else DRAWN_FOR_PLAIN
            backgrounds = backgrounds_of(split, drawn, backgrounds)
        self._scenes = SceneSamples(self.stock, backgrounds, side)
        if kind == "lesions":
            clutter = backgrounds if field else None
            self._patches = LesionPatches(self.stock.sprites, leaf_side, clutter)

    def __len__(self) -> int:
        return LENGTHS[self.split]

    def __getitem__(self, number: int) -> Any:
        rng = np.random.default_rng([SPLITS.index(self.split), number])
        sample = getattr(self, f"_{self.kind}")(rng)
        shape = sample["img"].shape[:2]
        known = {"img_id": number, "img_path": f"{number}.png", "scale_factor": (1.0, 1.0)}
        return self.pipeline(known | {"ori_shape": shape, "img_shape": shape} | sample)

    def _teachers(self) -> list[Any]:
        if self.kind == "boxes":
            return self.stock.pictures
        if self.kind == "lesions":
            return [sprite for sprite in self.stock.sprites if sprite.photo.has_lesions]
        if self.kind == "named_leaf":
            return [sprite for sprite in self.stock.sprites if sprite.disease]
        return self.stock.whole_leaves

    def _boxes(self, rng: Generator) -> dict[str, Any]:
        pixels, boxes = self._scenes.boxes(rng)
        return {
            "img": pixels,
            "gt_bboxes": HorizontalBoxes(boxes.astype(np.float32)),
            "gt_bboxes_labels": np.zeros(len(boxes), np.int64),
            "gt_ignore_flags": np.zeros(len(boxes), bool),
        }

    def _outline_in_box(self, rng: Generator) -> dict[str, Any]:
        return self._segmented(*self._scenes.outline_in_box(rng))

    def _outlines_in_photo(self, rng: Generator) -> dict[str, Any]:
        return self._segmented(*self._scenes.outlines_in_photo(rng, self.photo_side))

    def _lesions(self, rng: Generator) -> dict[str, Any]:
        return self._segmented(*self._patches.draw(rng, self.side))

    def _named_leaf(self, rng: Generator) -> dict[str, Any]:
        pixels, disease = self._scenes.named_leaf(rng)
        return self._segmented(pixels, np.zeros(pixels.shape[:2], np.uint8), disease)

    def _segmented(
        self, pixels: np.ndarray, classes: np.ndarray, disease: str | None = None
    ) -> dict[str, Any]:
        number = self.diseases.index(disease) if disease in self.diseases else NO_DISEASE_ID
        return {"img": pixels, "gt_seg_map": classes, "disease_id": number}


def backgrounds_of(split: str, count: int, folder: str | Path | None) -> Backgrounds:
    """Every fifth of the user's photos is kept for validation."""
    found = [path for _, path in find_photos([Path(folder)])] if folder else []
    photos = [path for number, path in enumerate(found) if (number % 5 == 4) == (split == "val")]
    return Backgrounds(count, [SPLITS.index(split)], photos)
