"""DeepLab v1 and v2 (Chen et al. 2015, 2017), without their CRF."""

from collections.abc import Sequence
from typing import Any

import torch
from mmcv.cnn import ConvModule
from mmengine.registry import MODELS
from torch import Tensor, nn

from mm_leafdisease.models.decode_heads.base import CheckedDecodeHead


@MODELS.register_module()
class SummedAtrousHead(CheckedDecodeHead):
    """For each rate a dilated fc6, fc7 and fc8, with their scores summed.

    One rate is v1 (LargeFOV), and several are v2's ASPP. `channels` is the width of a branch.
    """

    def __init__(self, *, channels: int, dilations: Sequence[int], **head: Any) -> None:
        # One 1×1 over the joined branches is the sum of an fc8 on each.
        super().__init__(channels=channels * len(dilations), **head)
        self.branches = nn.ModuleList(
            nn.Sequential(
                ConvModule(
                    self.in_channels, channels, 3, padding=rate, dilation=rate, **self.layer_cfg
                ),
                nn.Dropout(self.dropout.p if self.dropout else 0),
                ConvModule(channels, channels, 1, **self.layer_cfg),
            )
            for rate in dilations
        )

    def forward(self, inputs: Sequence[Tensor]) -> Tensor:
        deep = self._transform_inputs(inputs)
        return self.cls_seg(torch.cat([branch(deep) for branch in self.branches], dim=1))
