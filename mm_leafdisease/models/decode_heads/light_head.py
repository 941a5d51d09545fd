"""The decoder of the light recipes."""

from collections.abc import Sequence
from typing import Any

from mmcv.cnn import ConvModule
from mmengine.registry import MODELS
from mmseg.structures import SegDataSample
from torch import Tensor, nn
from torch.nn import functional

from mm_leafdisease.models.decode_heads.base import CheckedDecodeHead


@MODELS.register_module()
class LightHead(CheckedDecodeHead):
    """A narrow top-down decoder: at each level, add the coarser one, then one 3×3 convolution.

    `in_channels` and `widths` run from the finest level to the coarsest. With `context`, the
    mean of the coarsest map is added everywhere. Each position of the finest level predicts 2×2
    logits, which sharpens edges at no cost.
    """

    def __init__(
        self,
        in_channels: Sequence[int],
        widths: Sequence[int],
        *,
        context: bool = True,
        **head: Any,
    ) -> None:
        defaults = {"dropout_ratio": 0, "norm_cfg": {"type": "BN"}, "threshold": 0.5}
        super().__init__(
            list(in_channels),
            widths[0],
            in_index=list(range(len(widths))),
            input_transform="multiple_select",
            out_channels=head["num_classes"],
            **(defaults | head),
        )
        self.laterals = nn.ModuleList(
            ConvModule(channels, width, 1, **self.layer_cfg)
            for channels, width in zip(in_channels, widths, strict=True)
        )
        self.mixers = nn.ModuleList(
            ConvModule(width, finer, 3, padding=1, **self.layer_cfg)
            for width, finer in zip(widths, [widths[0], *widths], strict=False)
        )
        self.conv_seg = nn.Conv2d(self.channels, 4 * self.out_channels, 1)
        self.context = nn.Conv2d(in_channels[-1], widths[-1], 1) if context else None

    def decode(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        """The decoder's maps, from the finest to the coarsest."""
        *finer, coarsest = self._transform_inputs(inputs)
        mixed = self.laterals[-1](coarsest)
        if self.context is not None:
            mixed = mixed + self.context(coarsest.mean((2, 3), keepdim=True))
        maps = [self.mixers[-1](mixed)]
        for level in reversed(range(len(finer))):
            coarser = functional.interpolate(maps[0], size=finer[level].shape[2:])
            maps.insert(0, self.mixers[level](self.laterals[level](finer[level]) + coarser))
        return maps

    def classify(self, finest: Tensor) -> Tensor:
        return functional.pixel_shuffle(self.cls_seg(finest), 2)

    def forward(self, inputs: Sequence[Tensor]) -> Tensor:
        return self.classify(self.decode(inputs)[0])

    def loss_by_feat(self, logits: Tensor, samples: Sequence[SegDataSample]) -> dict[str, Tensor]:
        """MMSeg's, without its accuracy, which costs a CPU a tenth of each step."""
        truth = self._stack_batch_gt(samples)[:, 0]
        logits = functional.interpolate(logits.contiguous(), size=truth.shape[1:], mode="bilinear")
        many = isinstance(self.loss_decode, nn.ModuleList)
        weight = self.sampler and self.sampler.sample(logits, truth[:, None])
        losses: dict[str, Tensor] = {}
        for loss in self.loss_decode if many else [self.loss_decode]:
            value = loss(logits, truth, weight=weight, ignore_index=self.ignore_index)
            losses[loss.loss_name] = losses.get(loss.loss_name, 0) + value
        return losses
