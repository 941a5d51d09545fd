"""The Mult Residual ASPP of the cucumber paper (LS-ASPP)."""

from collections.abc import Sequence
from functools import partial

import torch
from mmcv.cnn import ConvModule
from mmengine.model import BaseModule
from mmengine.registry import MODELS
from torch import Tensor, nn

from mm_leafdisease.models.layers.cbam import build_attention


@MODELS.register_module()
class MRANeck(BaseModule):
    """Replace the last of a backbone's maps by one of `out_channels`, of the same size.

    Each branch is an ordinary convolution, a dilated 3×3 and attention; a 1×1 narrows the input
    of those with a kernel above 1. One residual unit (1×1 and attention) is added to each, and a
    1×1 merges them. The norm is BN and the activation ReLU unless given.
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        *,
        kernel_sizes: Sequence[int] = (1, 3, 5, 7),
        dilations: Sequence[int] = (1, 3, 3, 5),
        attention: str | dict | None = "LeafChannelAttention",
        norm_cfg: dict | None = None,
        act_cfg: dict | None = None,
        init_cfg: dict | None = None,
    ) -> None:
        super().__init__(init_cfg)
        if len(kernel_sizes) != len(dilations) or any(size % 2 == 0 for size in kernel_sizes):
            raise ValueError(
                f"kernel_sizes {kernel_sizes} must be odd, and one for each dilation {dilations}."
            )
        conv = partial(
            ConvModule,
            out_channels=out_channels,
            norm_cfg=norm_cfg or {"type": "BN"},
            act_cfg=act_cfg or {"type": "ReLU"},
        )
        self.branches = nn.ModuleList()
        for size, dilation in zip(kernel_sizes, dilations, strict=True):
            branch = nn.Sequential(conv(in_channels, kernel_size=1))
            if size > 1:
                branch.append(conv(out_channels, kernel_size=size, padding=size // 2))
            branch.append(conv(out_channels, kernel_size=3, padding=dilation, dilation=dilation))
            self.branches.append(branch.append(build_attention(attention, out_channels)))
        self.residual = nn.Sequential(
            conv(in_channels, kernel_size=1), build_attention(attention, out_channels)
        )
        self.merge = conv(len(dilations) * out_channels, kernel_size=1)

    def forward(self, inputs: Sequence[Tensor]) -> tuple[Tensor, ...]:
        *finer, last = inputs
        residual = self.residual(last)
        scales = [branch(last) + residual for branch in self.branches]
        return (*finer, self.merge(torch.cat(scales, dim=1)))
