"""Dice loss by class. MMSeg's pools the classes and penalises ignored pixels."""

from typing import Any

import torch
from mmengine.registry import MODELS
from torch import Tensor

from mm_leafdisease.models.losses.base import SegmentationLoss
from mm_leafdisease.tool.structures import IGNORE


@MODELS.register_module()
class LeafDiceLoss(SegmentationLoss):
    """The mean over classes of 1 − (2|A∩B| + smooth) / (|A| + |B| + smooth), pooled over the batch.

    A `class_weight` of 0 leaves a class out.
    """

    default_name = "loss_dice"

    def __init__(self, *, smooth: float = 1.0, **common: Any) -> None:
        super().__init__(**common)
        if smooth <= 0:
            raise ValueError(f"smooth is {smooth}; it must be above 0, for absent classes.")
        self.smooth = smooth

    def forward(
        self,
        logits: Tensor,
        target: Tensor,
        weight: Tensor | None = None,
        *,
        ignore_index: int = IGNORE,
    ) -> Tensor:
        predicted = self.class_logits(logits).flatten(2).softmax(dim=1)  # (N, C, pixels)
        share = (target != ignore_index).float()
        share = (share if weight is None else share * weight).flatten(1)[:, None]
        classes = torch.arange(predicted.shape[1], device=target.device, dtype=torch.float32)
        # Comparing in place keeps the one-hot map in floats, which the CPU vectorises.
        truth = target.flatten(1)[:, None].float().expand_as(predicted).clone()
        truth = truth.eq_(classes[:, None]).mul_(share)
        overlap = (predicted * truth).sum(dim=(0, 2))
        areas = (predicted * share).sum(dim=(0, 2)) + truth.sum(dim=(0, 2))
        losses = 1 - (2 * overlap + self.smooth) / (areas + self.smooth)
        if self.class_weight is None:
            return self.loss_weight * losses.mean()
        return self.loss_weight * (losses * self.class_weight).sum() / self.class_weight.sum()
