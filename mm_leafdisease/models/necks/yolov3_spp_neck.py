"""The neck of YOLOX-Darknet53 (Ge et al. 2021), the variant that the kiwifruit paper draws."""

from collections.abc import Sequence
from typing import Any

from mmdet.models.backbones.csp_darknet import SPPBottleneck
from mmdet.models.necks import YOLOV3Neck
from mmengine.registry import MODELS
from torch import Tensor


@MODELS.register_module()
class YOLOv3SPPNeck(YOLOV3Neck):
    """YOLOv3's top-down neck with pyramid pooling in its deepest block.

    Channels are listed from the deepest map, as MMDet's neck wants them; the maps come out finest
    first, as YOLOX's head wants them.
    """

    def __init__(self, *, norm_cfg: dict, act_cfg: dict, **neck: Any) -> None:
        layers = {"norm_cfg": norm_cfg, "act_cfg": act_cfg}
        super().__init__(**neck, **layers)
        width = self.out_channels[0]
        self.detect1.conv3 = SPPBottleneck(2 * width, width, **layers)

    def forward(self, feats: Sequence[Tensor]) -> tuple[Tensor, ...]:
        return super().forward(feats)[::-1]
