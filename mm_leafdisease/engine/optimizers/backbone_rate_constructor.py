"""A lower learning rate for a pretrained backbone, and plain AdamW for the output layers."""

from typing import Any

from mmengine.optim import DefaultOptimWrapperConstructor
from mmengine.registry import OPTIM_WRAPPER_CONSTRUCTORS
from torch import nn


@OPTIM_WRAPPER_CONSTRUCTORS.register_module()
class BackboneRateConstructor(DefaultOptimWrapperConstructor):
    """A few parameter groups. `custom_keys` makes one for each tensor, which slows each step."""

    def add_params(self, params: list[dict], module: Any, *_: Any, **__: Any) -> None:
        # A convolution with a bias has no norm after it: its scale matters, and has to grow.
        outputs = [
            layer.weight
            for name, layer in module.named_modules()
            if isinstance(layer, nn.Conv2d)
            and layer.bias is not None
            and not name.startswith("backbone.")
        ]
        backbone = list(module.backbone.parameters())
        taken = set(map(id, [*outputs, *backbone]))
        # Random weights have nothing to preserve.
        trained = self.paramwise_cfg.get("backbone_is_trained", module.backbone.pretrained)
        share = self.paramwise_cfg["backbone_lr_mult"] if trained else 1
        params.append({"params": [t for t in module.parameters() if id(t) not in taken]})
        params.append({"params": backbone, "lr": self.base_lr * share})
        params.append({"params": outputs, "orthogonal": False})
