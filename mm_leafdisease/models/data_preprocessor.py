"""The cucumber paper's training augmentation."""

import torch
from mmengine.registry import MODELS
from mmseg.models import SegDataPreProcessor
from torch import Tensor

FLIPS = ((-1,), (-2,), (-2, -1))  # horizontal, vertical, both
COLOUR_CHANGE = 0.3  # brightness or saturation is multiplied by 1 ± this
NOISE_SD = 10.0  # of 255


@MODELS.register_module()
class OneKindAugPreProcessor(SegDataPreProcessor):
    """MMSeg's preprocessor, which first draws one kind of augmentation for each training batch.

    The kinds are flips, colour (brightness or saturation) and noise. Its direction or strength
    is drawn for each photo.
    """

    def forward(self, data: dict, training: bool = False) -> dict:
        if training:
            data = self.cast_data(data)
            kind = ("flip", "colour", "noise")[_draw(3)]
            images = []
            for image, sample in zip(data["inputs"], data["data_samples"], strict=True):
                if kind == "flip":
                    axes = FLIPS[_draw(len(FLIPS))]
                    sample.gt_sem_seg.data = sample.gt_sem_seg.data.flip(axes)
                    images.append(image.flip(axes))
                else:
                    change = _recolour if kind == "colour" else _add_noise
                    images.append(change(image.float()).clamp(0, 255))
            data = {**data, "inputs": images}
        return super().forward(data, training)


def _draw(choices: int) -> int:
    return int(torch.randint(choices, ()))


def _recolour(image: Tensor) -> Tensor:
    """Move towards or away from black (brightness) or the pixel's own grey (saturation)."""
    anchor = image.mean(dim=0) if _draw(2) else 0
    return anchor + (image - anchor) * (1 + COLOUR_CHANGE * (2 * float(torch.rand(())) - 1))


def _add_noise(image: Tensor) -> Tensor:
    return image + NOISE_SD * float(torch.rand(())) * torch.randn_like(image)
