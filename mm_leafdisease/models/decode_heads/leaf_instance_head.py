"""The head that finds every leaf of a photo in one pass."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from mmengine.registry import MODELS
from mmseg.structures import SegDataSample
from torch import Tensor, nn

from mm_leafdisease.models.decode_heads.light_head import LightHead

USUAL_EXTENT_PX = 32


@MODELS.register_module()
class LeafInstanceHead(LightHead):
    """Marks leaves and their edges, and says at each position of stride 8 how far its leaf reaches.

    The classes are background, leaf, leaf edge and other foliage. Every position on a leaf trains
    the extents, so there are no anchors to assign, and leaves that nobody outlined cost nothing.
    The target is `extents` in each sample's metainfo.
    """

    def __init__(self, in_channels: Sequence[int], widths: Sequence[int], **head: Any) -> None:
        super().__init__(in_channels, widths, num_classes=4, **head)
        self.conv_extents = nn.Conv2d(widths[0] + widths[1], 4, 3, padding=1)
        nn.init.normal_(self.conv_extents.weight, std=0.005)

    def forward(self, inputs: Sequence[Tensor], with_extents: bool = False) -> Any:
        """Logits; `with_extents` adds (N, 4, h, w) pixels to the left, top, right and bottom."""
        finest, fine, coarse, *_ = self.decode(inputs)
        logits = self.classify(finest)
        if not with_extents:
            return logits
        both = torch.cat([fine, nn.functional.interpolate(coarse, size=fine.shape[2:])], 1)
        return logits, USUAL_EXTENT_PX * self.conv_extents(both).float().clamp(-4, 4).exp()

    def loss(
        self, inputs: Sequence[Tensor], samples: Sequence[SegDataSample], train_cfg: Any
    ) -> dict[str, Tensor]:
        logits, found = self.forward(inputs, True)
        targets = torch.from_numpy(np.stack([sample.extents for sample in samples])).to(found)
        true, weights = targets[:, :4], targets[:, 4]
        shared = _area(torch.minimum(found, true))
        errors = -torch.log((shared + 1) / (_area(found) + _area(true) - shared + 1))
        loss = 0.5 * (errors * weights).sum() / weights.sum().clamp(min=1)
        return {**self.loss_by_feat(logits, samples), "loss_extents": loss}


def _area(extents: Tensor) -> Tensor:
    return (extents[:, 0] + extents[:, 2]) * (extents[:, 1] + extents[:, 3])
