"""The adaptive loss of the cucumber paper (LS-ASPP), Eq. 3."""

from mmengine.registry import MODELS
from torch import Tensor

from mm_leafdisease.models.losses.base import PixelLoss


@MODELS.register_module()
class AdaptiveSinLoss(PixelLoss):
    """−(1 − sin p)·ln p, which plays down easy pixels. The gradient flows through the factor."""

    default_name = "loss_adaptive_sin"

    def penalty(self, log_p: Tensor) -> Tensor:
        return -(1 - log_p.exp().sin()) * log_p
