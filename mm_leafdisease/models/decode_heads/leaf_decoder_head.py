"""The decoder of Leaf-ASPP, on which the ASPP, CBAM and axial heads build."""

from collections.abc import Sequence
from typing import Any

import torch
from mmcv.cnn import ConvModule, DepthwiseSeparableConvModule
from mmengine.registry import MODELS
from torch import Tensor, nn
from torch.nn.functional import interpolate

from mm_leafdisease.models.decode_heads.base import CheckedDecodeHead
from mm_leafdisease.models.layers.cbam import build_attention


@MODELS.register_module()
class LeafDecoderHead(CheckedDecodeHead):
    """Join the upsampled deep map to the first map, and give logits at the first map's size.

    The first map, of `c1_in_channels` (0 leaves it out), passes through `c1_attention` and a 1×1
    to `c1_channels`. One 3×3 fuses the two, or with `separable` the two separable 3×3 of
    DeepLabV3+. Other arguments are those of MMSeg's BaseDecodeHead.
    """

    def __init__(
        self,
        c1_in_channels: int,
        c1_channels: int,
        *,
        c1_attention: str | dict | None = "LeafChannelAttention",
        separable: bool = False,
        **head: Any,
    ) -> None:
        super().__init__(**head)
        joined = self.context_channels
        self.c1_bottleneck: nn.Module | None = None
        if c1_in_channels:
            self.c1_attention = build_attention(c1_attention, c1_in_channels)
            self.c1_bottleneck = ConvModule(c1_in_channels, c1_channels, 1, **self.layer_cfg)
            joined += c1_channels
        conv = DepthwiseSeparableConvModule if separable else ConvModule
        widths = [joined, self.channels] if separable else [joined]
        # Named as in MMSeg, so that its DeepLabV3+ weights load.
        self.sep_bottleneck = nn.Sequential(
            *(conv(width, self.channels, 3, padding=1, **self.layer_cfg) for width in widths)
        )

    @property
    def context_channels(self) -> int:
        return self.in_channels

    def context(self, deep: Tensor) -> Tensor:
        """What the decoder upsamples. Here a neck has already made it."""
        return deep

    def forward(self, inputs: Sequence[Tensor]) -> Tensor:
        features = self.context(self._transform_inputs(inputs))
        if self.c1_bottleneck is not None:
            detail = self.c1_bottleneck(self.c1_attention(inputs[0]))
            features = interpolate(
                features, detail.shape[2:], mode="bilinear", align_corners=self.align_corners
            )
            features = torch.cat([features, detail], dim=1)
        return self.cls_seg(self.sep_bottleneck(features))
