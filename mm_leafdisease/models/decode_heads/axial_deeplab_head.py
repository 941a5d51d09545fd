"""The head of the kiwifruit paper's Axial-DeepLabV3+."""

from typing import Any

from mmengine.registry import MODELS

from mm_leafdisease.models.decode_heads.aspp_decoder_head import ASPPDecoderHead
from mm_leafdisease.models.layers.axial_attention import AxialBlock


@MODELS.register_module()
class AxialDeepLabHead(ASPPDecoderHead):
    """ASPP, then a residual block of axial attention, then the decoder.

    Takes the arguments of DepthwiseSeparableASPPHead. `span` is the side of the map that the
    position tables are stored for; maps of any size work.
    """

    def __init__(
        self,
        c1_in_channels: int,
        c1_channels: int,
        *,
        num_heads: int = 8,
        span: int = 32,
        **head: Any,
    ) -> None:
        super().__init__(c1_in_channels, c1_channels, **head)
        self.attention = AxialBlock(self.channels, heads=num_heads, span=span, **self.layer_cfg)
