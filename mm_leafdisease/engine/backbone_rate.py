"""A lower learning rate for a pretrained backbone."""

from typing import Any

from mmengine.optim import DefaultOptimWrapperConstructor
from mmengine.registry import OPTIM_WRAPPER_CONSTRUCTORS


@OPTIM_WRAPPER_CONSTRUCTORS.register_module()
class BackboneRateConstructor(DefaultOptimWrapperConstructor):
    """Two parameter groups. `custom_keys` makes one for each tensor, which slows each step."""

    def add_params(self, params: list[dict], module: Any, *_: Any, **__: Any) -> None:
        named = list(module.named_parameters())
        backbone = [tensor for name, tensor in named if name.startswith("backbone.")]
        # Random weights have nothing to preserve.
        share = self.paramwise_cfg["backbone_lr_mult"] if module.backbone.pretrained else 1
        params.append({"params": [t for name, t in named if not name.startswith("backbone.")]})
        params.append({"params": backbone, "lr": self.base_lr * share})
