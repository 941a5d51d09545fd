"""FCN-8s (Long et al. 2015). MMSeg's FCNHead has none of its skips."""

from collections.abc import Sequence
from typing import Any

from mmcv.cnn import ConvModule
from mmengine.registry import MODELS
from torch import Tensor, nn
from torch.nn.functional import interpolate

from mm_leafdisease.models.decode_heads.base import CheckedDecodeHead


@MODELS.register_module()
class FCN8sHead(CheckedDecodeHead):
    """Scores from fc6 and fc7 on the last map, upsampled and added to those of each finer map."""

    def __init__(self, **head: Any) -> None:
        super().__init__(input_transform="multiple_select", **head)
        *finer, deepest = self.in_channels
        self.fully_connected = nn.Sequential(
            ConvModule(deepest, self.channels, 7, padding=3, **self.layer_cfg),
            nn.Dropout(self.dropout.p if self.dropout else 0),
            ConvModule(self.channels, self.channels, 1, **self.layer_cfg),
        )
        self.skips = nn.ModuleList(nn.Conv2d(width, self.out_channels, 1) for width in finer)
        for parameter in self.skips.parameters():
            nn.init.zeros_(parameter)

    def forward(self, inputs: Sequence[Tensor]) -> Tensor:
        *finer, deepest = self._transform_inputs(inputs)
        scores = self.cls_seg(self.fully_connected(deepest))
        for skip, features in reversed(list(zip(self.skips, finer, strict=True))):
            scores = skip(features) + interpolate(scores, features.shape[2:], mode="bilinear")
        return scores
