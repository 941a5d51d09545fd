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
from mm_leafdisease.tool.augmentation.backgrounds import load_backgrounds
from mm_leafdisease.tool.augmentation.crop_cache import CropCache, Picture, load_crop_cache
from mm_leafdisease.tool.augmentation.lesion_samples import LesionPatches
from mm_leafdisease.tool.augmentation.outline_targets import outline_targets
from mm_leafdisease.tool.augmentation.scene_samples import SceneSamples
from mm_leafdisease.tool.dataset_folder.index import SPLITS, read_dataset
from mm_leafdisease.tool.structures import FIRST_LESION, Pixels

Kind = Literal["boxes", "outlines", "lesions", "named_leaf"]
LENGTHS = {"train": 1_000_000, "val": 200}
PAINTED = 0.03  # enough that a fit does not forget dead and yellow parts


@DATASETS.register_module()
class LeafSamples(Dataset):
    """Sample `n` is always the same picture of `side` pixels, made from one split's leaves.

    `leaf_side` is the size at which the lesion network sees a leaf. `field` gives that network
    outdoor light. `backgrounds` is a folder of photos without leaves to measure. The splits share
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
        field: bool = True,
        backgrounds: str | Sequence[Picture] | None = None,
        crops: CropCache | None = None,
    ) -> None:
        self.diseases = list(metainfo.get("diseases", ()))
        self.metainfo = dict(metainfo)
        self.split, self.kind, self.side = split, kind, side
        self.pipeline = Compose(pipeline)
        cache = crops or load_crop_cache(read_dataset(Path(data_root))[split], leaf_side)
        if backgrounds is None or isinstance(backgrounds, str):
            backgrounds = load_backgrounds(backgrounds, split)
        self._scenes = SceneSamples(cache, backgrounds)
        # With a class for each disease, nothing says which a painted symptom would be.
        painted = PAINTED if len(metainfo["classes"]) == FIRST_LESION + 1 else 0
        if field:
            backgrounds = [*backgrounds, *cache.pictures]
        self._patches = LesionPatches(
            cache.crops, leaf_side, backgrounds, painted=painted, outdoors=field
        )
        sources = {
            "boxes": cache.pictures,
            "outlines": self._scenes.outlined,
            "lesions": self._patches.crops,
            "named_leaf": self._scenes.named,
        }
        if not sources[kind]:
            raise InputError(
                f"{data_root}: its {split} labels have nothing to train {kind.replace('_', ' ')} "
                "on. Prepare labels that have it, or train another config."
            )

    def __len__(self) -> int:
        return LENGTHS[self.split]

    def __getitem__(self, number: int) -> Any:
        rng = np.random.default_rng([SPLITS.index(self.split), number])
        sample = getattr(self, f"_{self.kind}")(rng)
        shape = sample["img"].shape[:2]
        known = {"img_id": number, "img_path": f"{number}.png", "scale_factor": (1.0, 1.0)}
        return self.pipeline(known | {"ori_shape": shape, "img_shape": shape} | sample)

    def _boxes(self, rng: Generator) -> dict[str, Any]:
        pixels, boxes = self._scenes.boxes(rng, self.side)
        return {
            "img": pixels,
            "gt_bboxes": HorizontalBoxes(boxes.astype(np.float32)),
            "gt_bboxes_labels": np.zeros(len(boxes), np.int64),
            "gt_ignore_flags": np.zeros(len(boxes), bool),
        }

    def _outlines(self, rng: Generator) -> dict[str, Any]:
        scene = self._scenes.outlines(rng, self.side)
        classes, extents = outline_targets(scene)
        return self._segmented(scene.pixels, classes) | {"extents": extents}

    def _lesions(self, rng: Generator) -> dict[str, Any]:
        return self._segmented(*self._patches.draw(rng, self.side))

    def _named_leaf(self, rng: Generator) -> dict[str, Any]:
        pixels, disease = self._scenes.named_leaf(rng, self.side)
        return self._segmented(pixels, np.zeros(pixels.shape[:2], np.uint8), disease)

    def _segmented(
        self, pixels: Pixels, classes: Pixels, disease: str | None = None
    ) -> dict[str, Any]:
        number = self.diseases.index(disease) if disease in self.diseases else NO_DISEASE_ID
        return {"img": pixels, "gt_seg_map": classes, "disease_id": number}
