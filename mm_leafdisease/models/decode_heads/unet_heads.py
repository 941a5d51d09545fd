"""U-Net, Attention U-Net and UNet++ as heads on any encoder.

Their blocks are from segmentation_models_pytorch, which is imported only when one is built.
"""

from collections.abc import Sequence
from typing import Any

from mmcv.cnn import ConvModule
from mmengine.registry import MODELS
from torch import Tensor, nn
from torch.nn.functional import interpolate

from mm_leafdisease.models.decode_heads.base import CheckedDecodeHead


class AttentionGate(nn.Module):
    """Weigh each position of a skip by its agreement with the coarser map (Oktay et al. 2018)."""

    def __init__(self, skip_channels: int, gate_channels: int) -> None:
        super().__init__()
        hidden = max(skip_channels // 2, 1)
        self.from_skip = ConvModule(skip_channels, hidden, 1, norm_cfg={"type": "BN"}, act_cfg=None)
        self.from_gate = nn.Conv2d(gate_channels, hidden, 1)
        self.score = nn.Conv2d(hidden, 1, 1)

    def forward(self, skip: Tensor, gate: Tensor) -> Tensor:
        gate = interpolate(self.from_gate(gate), skip.shape[2:], mode="bilinear")
        return skip * self.score((self.from_skip(skip) + gate).relu()).sigmoid()


@MODELS.register_module()
class UNetDecoderHead(CheckedDecodeHead):
    """One block of each of `widths`, from the last map up to the size of the first.

    With `attention_gates` it is Attention U-Net.
    """

    def __init__(
        self, *, widths: Sequence[int], attention_gates: bool = False, **head: Any
    ) -> None:
        from segmentation_models_pytorch.decoders.unet.decoder import UnetDecoderBlock

        super().__init__(channels=widths[-1], input_transform="multiple_select", **head)
        *skips, deepest = self.in_channels
        levels = list(zip([deepest, *widths[:-1]], reversed(skips), widths, strict=True))
        self.blocks = nn.ModuleList(UnetDecoderBlock(*level) for level in levels)
        self.gates = nn.ModuleList(
            AttentionGate(skip, below) for below, skip, _ in levels if attention_gates
        )

    def forward(self, inputs: Sequence[Tensor]) -> Tensor:
        *skips, features = self._transform_inputs(inputs)
        for level, skip in enumerate(reversed(skips)):
            if self.gates:
                skip = self.gates[level](skip, features)
            features = self.blocks[level](features, *skip.shape[2:], skip)
        return self.cls_seg(features)


@MODELS.register_module()
class UNetPlusPlusHead(CheckedDecodeHead):
    """Nested, dense skips (Zhou et al. 2018). Each map must be exactly twice the next in size."""

    def __init__(self, *, widths: Sequence[int], **head: Any) -> None:
        from segmentation_models_pytorch.decoders.unetplusplus.decoder import UnetPlusPlusDecoder

        super().__init__(channels=widths[-1], input_transform="multiple_select", **head)
        # The library expects the image as a first map, and upsamples once past the last skip.
        self.decoder = UnetPlusPlusDecoder(
            [3, *self.in_channels], [*widths, widths[-1]], n_blocks=len(widths) + 1
        )
        self.decoder.blocks[f"x_0_{len(widths)}"] = nn.Identity()

    def forward(self, inputs: Sequence[Tensor]) -> Tensor:
        return self.cls_seg(self.decoder([None, *self._transform_inputs(inputs)]))
