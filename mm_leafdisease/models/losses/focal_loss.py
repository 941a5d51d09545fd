"""Softmax focal loss (Lin et al. 2017) in plain torch. MMSeg's needs a compiled CUDA operator."""

from typing import Any

from mmengine.registry import MODELS
from torch import Tensor

from mm_leafdisease.models.losses.base import PixelLoss


@MODELS.register_module()
class LeafFocalLoss(PixelLoss):
    """−α(1 − p)^γ·ln p. For an α by class, use `class_weight`."""

    default_name = "loss_focal"

    def __init__(self, *, gamma: float = 2.0, alpha: float = 1.0, **common: Any) -> None:
        super().__init__(**common)
        self.gamma = gamma
        self.alpha = alpha

    def penalty(self, log_p: Tensor) -> Tensor:
        # The floor keeps the gradient finite at p = 1 when γ is under 1.
        error = (1 - log_p.exp()).clamp(min=1e-12)
        return -self.alpha * error**self.gamma * log_p
