"""DeepLabV3+ (Chen et al. 2018), with a place for attention after its ASPP."""

from collections.abc import Sequence
from typing import Any

import torch
from mmcv.cnn import ConvModule
from mmengine.registry import MODELS
from mmseg.models.decode_heads.sep_aspp_head import DepthwiseSeparableASPPModule
from torch import Tensor, nn

from mm_leafdisease.models.decode_heads.leaf_decoder_head import LeafDecoderHead


@MODELS.register_module()
class ASPPDecoderHead(LeafDecoderHead):
    """MMSeg's DepthwiseSeparableASPPHead, in arguments, weights and output.

    It also trains at batch size 1, and is the baseline of the heads that set `attention`.
    """

    def __init__(
        self,
        c1_in_channels: int,
        c1_channels: int,
        *,
        dilations: Sequence[int] = (1, 6, 12, 18),
        **head: Any,
    ) -> None:
        head = {"c1_attention": None, "separable": True, **head}
        super().__init__(c1_in_channels, c1_channels, **head)
        self.dilations = dilations
        layers = {"conv_cfg": self.conv_cfg, **self.layer_cfg}
        self.image_pool = nn.Sequential(
            nn.AdaptiveAvgPool2d(1), ConvModule(self.in_channels, self.channels, 1, **layers)
        )
        self.aspp_modules = DepthwiseSeparableASPPModule(
            dilations=dilations, in_channels=self.in_channels, channels=self.channels, **layers
        )
        self.bottleneck = ConvModule(
            (len(dilations) + 1) * self.channels, self.channels, 3, padding=1, **layers
        )
        self.attention: nn.Module = nn.Identity()

    @property
    def context_channels(self) -> int:
        return self.channels

    def context(self, deep: Tensor) -> Tensor:
        pooled = self._pooled(deep).expand(-1, -1, *deep.shape[2:])
        return self.attention(self.bottleneck(torch.cat([pooled, *self.aspp_modules(deep)], dim=1)))

    def _pooled(self, deep: Tensor) -> Tensor:
        """One pooled image has no batch statistics, so it is normalised by the running ones."""
        alone = self.training and len(deep) == 1
        paused = [layer for layer in self.image_pool.modules() if alone and layer.training]
        for layer in paused:
            layer.training = False
        pooled = self.image_pool(deep)
        for layer in paused:
            layer.training = True
        return pooled
