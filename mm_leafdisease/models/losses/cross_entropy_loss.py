"""Cross-entropy whose class weights work with ignored pixels, which MMSeg's do not."""

from mmengine.registry import MODELS
from torch import Tensor

from mm_leafdisease.models.losses.base import PixelLoss


@MODELS.register_module()
class LeafCrossEntropyLoss(PixelLoss):
    """−ln p. With `class_weight` it is the α-balanced loss of the cucumber paper's Eq. 2."""

    default_name = "loss_ce"

    def penalty(self, log_p: Tensor) -> Tensor:
        return -log_p
