"""The head of Spot-ASPP, the cucumber paper's second stage."""

from collections.abc import Sequence
from typing import Any

from mmengine.registry import MODELS

from mm_leafdisease.models.decode_heads.aspp_decoder_head import ASPPDecoderHead
from mm_leafdisease.models.layers.cbam import LeafCBAM


@MODELS.register_module()
class CBAMASPPHead(ASPPDecoderHead):
    """ASPP at small rates, for small spots, then CBAM, then the decoder.

    Takes the arguments of DepthwiseSeparableASPPHead, and the `reduction` of CBAM's MLP. As
    in MMSeg, a dilation of 1 stands for ASPP's 1×1 branch.
    """

    def __init__(
        self,
        c1_in_channels: int,
        c1_channels: int,
        *,
        dilations: Sequence[int] = (1, 2, 4, 6, 8),
        reduction: int = 16,
        **head: Any,
    ) -> None:
        super().__init__(c1_in_channels, c1_channels, dilations=dilations, **head)
        self.attention = LeafCBAM(self.channels, reduction=reduction)
