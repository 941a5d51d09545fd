"""bfloat16 and channels-last, on a CPU as on a GPU. MMEngine's AMP wrapper needs a GPU."""

from collections.abc import Callable
from typing import Any

import torch
from mmengine.hooks import Hook
from mmengine.model import is_model_wrapper
from mmengine.registry import HOOKS
from mmengine.runner import Runner
from torch.utils._pytree import tree_map


def has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


@HOOKS.register_module()
class MixedPrecisionHook(Hook):
    """Runs the layers in bfloat16 where the hardware has it. Boxes and losses stay in float32."""

    def before_train(self, runner: Runner) -> None:
        model = runner.model.module if is_model_wrapper(runner.model) else runner.model
        device = next(model.parameters()).device
        self._parts = [part for name, part in model.named_children() if name != "data_preprocessor"]
        model.backbone.register_forward_pre_hook(
            lambda _, inputs: inputs[0].contiguous(memory_format=torch.channels_last)
        )
        if not is_model_wrapper(runner.model):  # DDP has already laid out its buckets
            model.to(memory_format=torch.channels_last)
            for state in runner.optim_wrapper.optimizer.state.items():
                _lay_out_like(*state)
        if has_fast_bfloat16(device):
            for part in self._parts:
                is_head = part is not model.backbone and part is not getattr(model, "neck", None)
                part.forward = _autocast(part.forward, device.type, to_float=is_head)

    def after_train(self, runner: Runner) -> None:
        for part in self._parts:
            vars(part).pop("forward", None)


def _lay_out_like(parameter: torch.Tensor, state: dict[str, Any]) -> None:
    """A fused optimizer walks a parameter and its moments in memory order."""
    for key, value in state.items():
        if torch.is_tensor(value) and value.shape == parameter.shape:
            state[key] = torch.empty_like(parameter).copy_(value)


def _autocast(forward: Callable[..., Any], device: str, *, to_float: bool) -> Callable[..., Any]:
    def run(*inputs: Any) -> Any:
        with torch.autocast(device, torch.bfloat16):
            outputs = forward(*inputs)
        return tree_map(torch.Tensor.float, outputs) if to_float else outputs

    return run
