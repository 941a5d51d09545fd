"""What our losses share: MMSeg's calling convention, ignored pixels and class weights."""

from collections.abc import Sequence
from typing import Any

import torch
from mmseg.models.losses.utils import get_class_weight
from torch import Tensor, nn

from mm_leafdisease.tool.structures import IGNORE


class SegmentationLoss(nn.Module):
    """A loss on (N, C, ...) logits and (N, ...) class ids. One channel means class 1 against 0.

    `use_sigmoid` is accepted so that changing `type` in a stock config is enough; it is valid
    only with one channel. `class_weight` is one number a class, or a file that holds them.
    """

    default_name: str
    class_weight: Tensor | None

    def __init__(
        self,
        *,
        loss_weight: float = 1.0,
        class_weight: Sequence[float] | str | None = None,
        use_sigmoid: bool = False,
        loss_name: str | None = None,
    ) -> None:
        super().__init__()
        self.loss_weight = loss_weight
        self.use_sigmoid = use_sigmoid
        self.loss_name = loss_name or self.default_name
        weights = get_class_weight(class_weight)
        weights = None if weights is None else torch.tensor(weights, dtype=torch.float32)
        self.register_buffer("class_weight", weights, persistent=False)

    def class_logits(self, logits: Tensor) -> Tensor:
        """One float32 channel a class, laid out as the CPU's softmax is fastest on."""
        logits = logits.float().contiguous()
        if logits.shape[1] == 1:
            logits = torch.cat([torch.zeros_like(logits), logits], dim=1)
        elif self.use_sigmoid:
            raise ValueError(
                f"use_sigmoid=True needs one channel, but the head gives {logits.shape[1]}. "
                "Set use_sigmoid=False, or out_channels=1 in the head."
            )
        if self.class_weight is not None and len(self.class_weight) != logits.shape[1]:
            raise ValueError(
                f"class_weight has {len(self.class_weight)} values for {logits.shape[1]} classes."
            )
        return logits


class PixelLoss(SegmentationLoss):
    """A penalty on each pixel's probability of its true class.

    The mean is over the class weights of the pixels that are not ignored, or over all pixels
    with `avg_non_ignore=False`, as in MMSeg. `reduction` is "mean", "sum" or "none".
    """

    def __init__(
        self, *, reduction: str = "mean", avg_non_ignore: bool = True, **common: Any
    ) -> None:
        super().__init__(**common)
        if reduction not in ("mean", "sum", "none"):
            raise ValueError(f"reduction is {reduction!r}; use 'mean', 'sum' or 'none'.")
        self.reduction = reduction
        self.avg_non_ignore = avg_non_ignore

    def penalty(self, log_p: Tensor) -> Tensor:
        """The loss of each pixel, from the log probability of its true class."""
        raise NotImplementedError

    def forward(
        self,
        logits: Tensor,
        target: Tensor,
        weight: Tensor | None = None,
        *,
        ignore_index: int = IGNORE,
    ) -> Tensor:
        counted = target != ignore_index
        target = target.long() * counted
        log_p = self.class_logits(logits).log_softmax(dim=1).gather(1, target[:, None])[:, 0]
        share = counted.float()
        if self.class_weight is not None:
            share = share * self.class_weight[target]
        losses = self.penalty(log_p) * (share if weight is None else share * weight)
        if self.reduction == "none":
            return self.loss_weight * losses
        if self.reduction == "sum":
            return self.loss_weight * losses.sum()
        total = share.sum().clamp(min=1e-12) if self.avg_non_ignore else losses.numel()
        return self.loss_weight * (losses.sum() / total)
