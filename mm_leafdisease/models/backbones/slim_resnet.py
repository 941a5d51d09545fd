"""A ResNet with its later blocks taken out."""

from collections.abc import Sequence
from typing import Any

from mmengine.registry import MODELS
from torch import nn

from mm_leafdisease.models.backbones.timm_encoder import TimmEncoder


@MODELS.register_module()
class SlimResNet(TimmEncoder):
    """The first `blocks[i]` blocks of each stage, which keep their ImageNet weights.

    Plain 3×3 convolutions run near a CPU's peak, in training too; the depthwise ones of mobile
    networks do not.
    """

    def __init__(
        self, *, blocks: Sequence[int], model_name: str = "resnet18.tv_in1k", **encoder: Any
    ) -> None:
        super().__init__(model_name, **{"out_indices": range(1, len(blocks) + 1), **encoder})
        self.blocks = blocks
        self._trim(self.network)

    def fetch_pretrained(self) -> nn.Module:
        return self._trim(super().fetch_pretrained())

    def _trim(self, network: Any) -> nn.Module:
        for stage, count in enumerate(self.blocks, 1):
            network[f"layer{stage}"] = network[f"layer{stage}"][:count]
        return network
