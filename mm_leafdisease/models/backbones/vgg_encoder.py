"""VGG-16 as FCN and the first two DeepLabs read it."""

from typing import Any

from mmengine.registry import MODELS
from torch import Tensor, nn

from mm_leafdisease.models.backbones.timm_encoder import TimmEncoder


@MODELS.register_module()
class VGG16PoolEncoder(TimmEncoder):
    """The maps after pool3, pool4 and pool5, of 256, 512 and 512 channels.

    `atrous` is DeepLab's change: 3×3 pools, the last two of stride 1, and conv5 dilated by 2, so
    that all three maps are at stride 8.
    """

    def __init__(self, *, pretrained: bool, atrous: bool = False, **encoder: Any) -> None:
        super().__init__("vgg16.tv_in1k", pretrained=pretrained, **encoder)
        pools = 0
        for layer in self.network.children() if atrous else ():
            if isinstance(layer, nn.MaxPool2d):
                pools += 1
                layer.kernel_size, layer.padding, layer.stride = 3, 1, (2 if pools <= 3 else 1)
            elif isinstance(layer, nn.Conv2d) and pools == 4:
                layer.dilation = layer.padding = (2, 2)

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        features, pooled = images, []
        for layer in self.network.children():
            features = layer(features)
            if isinstance(layer, nn.MaxPool2d):
                pooled.append(features)
        return tuple(pooled[2:])
