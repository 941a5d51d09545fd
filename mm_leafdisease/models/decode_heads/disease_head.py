"""Naming the disease from a segmentor's features."""

from collections.abc import Sequence
from typing import Any

import torch
from mmcv.cnn import ConvModule
from mmengine.registry import MODELS
from mmseg.structures import SegDataSample
from torch import Tensor, nn
from torch.nn import functional

from mm_leafdisease.models.decode_heads.base import CheckedDecodeHead
from mm_leafdisease.tool.structures import FIRST_LESION, IGNORE


def weighted_mean(features: Tensor, weights: Tensor) -> Tensor:
    """Average (N, C, h, w) features over (N, 1, H, W) weights, giving (N, C)."""
    weights = functional.interpolate(weights, size=features.shape[2:], mode="bilinear") + 1e-4
    weights = weights / weights.sum((2, 3), keepdim=True)
    return (features.flatten(2) @ weights.flatten(2).transpose(1, 2))[..., 0]


@MODELS.register_module()
class DiseaseHead(CheckedDecodeHead):
    """One class for a whole crop, trained on `disease_id` in its metainfo (-1: unknown).

    As the decode head it makes the segmentor a classifier: global pooling, then a linear layer.
    As an auxiliary head with `on_lesions`, it pools over the lesions alone. `channels` other
    than `in_channels` adds a hidden layer.
    """

    def __init__(self, *, on_lesions: bool = False, loss_weight: float = 1.0, **head: Any) -> None:
        undecided = {"type": "Normal", "std": 0.01, "override": {"name": "conv_seg"}}
        defaults = {"out_channels": head["num_classes"], "threshold": 0.5, "init_cfg": undecided}
        super().__init__(**(defaults | head))
        self.on_lesions = on_lesions
        self.loss_weight = loss_weight
        self.hidden = (
            nn.Identity()
            if self.channels == self.in_channels
            else ConvModule(self.in_channels, self.channels, 1, norm_cfg=self.norm_cfg)
        )

    def classify(self, inputs: Sequence[Tensor], lesions: Tensor | None = None) -> Tensor:
        """(N, num_classes) logits, pooled over an (N, 1, H, W) lesion map if there is one."""
        logits = self.cls_seg(self.hidden(self._transform_inputs(inputs)).to(self.conv_seg.weight))
        return logits.mean((2, 3)) if lesions is None else weighted_mean(logits, lesions)

    def forward(self, inputs: Sequence[Tensor]) -> Tensor:
        return self.classify(inputs)[..., None, None]

    def loss(
        self, inputs: Sequence[Tensor], samples: Sequence[SegDataSample], train_cfg: Any
    ) -> dict[str, Tensor]:
        inputs = [*inputs[:-1], inputs[-1].float()]
        ids = [sample.get("disease_id", -1) for sample in samples]
        targets = torch.tensor(ids, device=inputs[-1].device)
        counted = (targets >= 0).float()
        lesions = None
        if self.on_lesions:
            truth = self._stack_batch_gt(samples)
            lesions = ((truth >= FIRST_LESION) & (truth != IGNORE)).float()
            # A patch that shows a sliver of lesion says little about its name.
            counted = counted * (lesions.sum((1, 2, 3)) / 200).clamp(max=1)
            height, width = inputs[-1].shape[2:]
            lesions = functional.adaptive_avg_pool2d(lesions, (height, width))
        losses = functional.cross_entropy(
            self.classify(inputs, lesions), targets.clamp(min=0), reduction="none"
        )
        mean = (losses * counted).sum() / counted.sum().clamp(min=1)
        return {"loss_disease": self.loss_weight * mean}
