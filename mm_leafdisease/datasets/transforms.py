"""Steps for MMSeg's pipelines."""

from pathlib import Path
from typing import Any, Literal
from zlib import crc32

import cv2
import numpy as np
from mmcv.transforms import BaseTransform
from mmengine.registry import TRANSFORMS
from mmseg.datasets.transforms import Resize

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.imaging.crops import Sizing
from mm_leafdisease.tool.scoring.conditions import CONDITIONS


@TRANSFORMS.register_module()
class LeafResize(Resize):
    """MMSeg's Resize, whose masks no longer slip by up to half a pixel against the image."""

    def _resize_seg(self, results: dict) -> None:
        size = results["img"].shape[1::-1]
        for key in results.get("seg_fields", []):
            results[key] = cv2.resize(results[key], size, interpolation=cv2.INTER_NEAREST_EXACT)


@TRANSFORMS.register_module()
class StageResize(BaseTransform):
    """Resize an image as a cascade's segmentor expects it: `shape` is "area" or "stretch"."""

    def __init__(self, *, side: int, shape: Literal["area", "stretch"]) -> None:
        self.sizing = Sizing(side, shape)

    def transform(self, results: dict) -> dict:
        _, size = self.sizing.fit(*results["img"].shape[1::-1])
        return LeafResize(scale=size, interpolation="area")(results)


@TRANSFORMS.register_module()
class LeafTestCondition(BaseTransform):
    """Put a photo and its mask under a test condition. Place it after LoadAnnotations.

    `condition` is shift, occlusion, crop, half_brightness, greyscale or quarter_turn. The result
    depends only on `seed` and the file's name, not on the worker or the order of the photos.
    """

    def __init__(self, condition: str, *, seed: int = 0) -> None:
        if condition not in CONDITIONS:
            raise InputError(
                f"There is no condition {condition!r}. Choose one of {', '.join(CONDITIONS)}."
            )
        self.condition = condition
        self.seed = seed

    def transform(self, results: dict) -> dict:
        image = results["img"]
        mask: Any = results.get("gt_seg_map", np.zeros(image.shape[:2], np.uint8))
        if mask.shape != image.shape[:2]:
            raise ValueError(f"The image is {image.shape}, its mask {mask.shape}. Resize later.")
        name = Path(results.get("img_path") or "").name
        rng = np.random.default_rng([self.seed, crc32(name.encode())])
        results["img"], mask = CONDITIONS[self.condition](image, mask, rng)
        results["img_shape"] = results["ori_shape"] = mask.shape
        if "gt_seg_map" in results:
            results["gt_seg_map"] = mask
            # Scores are counted at this size, so a resize that follows must leave the mask alone.
            results["seg_fields"] = []
        return results
