"""timm's networks as backbones, for segmentors and detectors."""

from functools import partial
from typing import Any

import timm
import torch
from mmengine.model import BaseModule
from mmengine.registry import MODELS
from torch import Tensor, nn

from mm_leafdisease.errors import InputError


@MODELS.register_module()
class TimmEncoder(BaseModule):
    """The feature maps of a timm model; `options` go to `timm.create_model`.

    Pretrained weights are fetched when training starts. MMSeg's TIMMBackbone fetches them
    whenever it is built, even to be overwritten by a checkpoint.
    """

    def __init__(
        self, model_name: str, *, pretrained: bool, init_cfg: dict | None = None, **options: Any
    ) -> None:
        super().__init__(init_cfg)
        self.model_name = model_name
        self.pretrained = pretrained
        self._create = partial(timm.create_model, model_name, features_only=True, **options)
        self.network = self._create(pretrained=False)

    def init_weights(self) -> None:
        if self.is_init:
            return
        super().init_weights()
        if self.pretrained:
            self.network.load_state_dict(self.fetch_pretrained().state_dict())

    def fetch_pretrained(self) -> nn.Module:
        try:
            return self._create(pretrained=True)
        except Exception as error:  # The hub's client and timm share no error type.
            raise InputError(
                f"{self.model_name}: its pretrained weights could not be fetched ({error}). "
                "Connect to huggingface.co, or train from random weights: --no-pretrained for "
                "`leafdisease fit`, --cfg-options model.backbone.pretrained=False for MM's tools."
            ) from error

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        if not self.training:  # The layout reaches MMSeg's argmax, which is then 15 times as fast.
            images = images.contiguous(memory_format=torch.channels_last)
        return tuple(self.network(images))
