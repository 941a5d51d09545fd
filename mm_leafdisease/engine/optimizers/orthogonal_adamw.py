"""An optimizer that gets more from each step, which is what a short run on a CPU is short of."""

from typing import Any

import torch
from mmengine.registry import OPTIMIZERS
from torch import Tensor

MOMENTUM = 0.9
BLOCK_ROWS = 64  # wider layers are orthogonalised in blocks, at a cost that stays linear
# Each triple (a, b, c) maps singular values s to a·s + b·s³ + c·s⁵, which drives them towards 1.
NEWTON_SCHULZ = ((4.08, -6.89, 2.93), (3.95, -6.30, 2.64), (3.74, -5.59, 2.30), (2.88, -3.14, 1.20))


@OPTIMIZERS.register_module()
class OrthogonalAdamW(torch.optim.AdamW):
    """Muon (Jordan et al. 2024) on the hidden convolutions, and AdamW on everything else.

    A step moves a kernel by `lr * kernel_rate` of its own norm, so pretrained and new layers
    need no separate tuning. A parameter group with `orthogonal=False` is left to AdamW.
    """

    def __init__(self, params: Any, *, kernel_rate: float = 7.5, **adamw: Any) -> None:
        super().__init__(params, **{"fused": True, **adamw})
        self.kernel_rate = kernel_rate
        # Else GradScaler leaves unscaling, and skipping an overflow, to the fused AdamW alone.
        self._step_supports_amp_scaling = False

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for kernel in group["params"] if group.get("orthogonal", True) else ():
                if kernel.grad is not None and kernel.ndim == 4 and min(kernel.shape[:2]) >= 16:
                    self._turn(kernel, kernel.grad, group["lr"] * self.kernel_rate)
                    kernel.grad = None  # which AdamW then passes over
        return super().step(closure)

    def _turn(self, kernel: Tensor, gradient: Tensor, rate: float) -> None:
        state = self.state[kernel]
        if not state:
            state.update(step=torch.zeros(()), momentum=torch.zeros_like(kernel))
        ahead = gradient.lerp_(state["momentum"].lerp_(gradient, 1 - MOMENTUM), MOMENTUM)
        rows = _block_rows(len(kernel))
        stored = kernel.permute(0, 2, 3, 1)  # the order in memory, when channels are last
        blocks = ahead.permute(0, 2, 3, 1).reshape(len(kernel) // rows, rows, -1)
        length = rate * kernel.norm() / len(kernel) ** 0.5
        stored.sub_((length * whitening(blocks) @ blocks).view(stored.shape))


def _block_rows(rows: int) -> int:
    if rows % BLOCK_ROWS and rows < 4 * BLOCK_ROWS:
        return rows
    return max(size for size in range(1, BLOCK_ROWS + 1) if rows % size == 0)


def whitening(matrices: Tensor) -> Tensor:
    """For each of a batch of matrices, the left factor that brings its singular values near 1.

    The iteration runs on the small Gram matrices, which need float32's precision.
    """
    gram = matrices @ matrices.mT
    squared_norm = gram.diagonal(dim1=1, dim2=2).sum(1).view(-1, 1, 1) + 1e-24
    identity = torch.eye(gram.shape[1], device=gram.device)
    gram, factor = gram / squared_norm, identity / squared_norm.sqrt()
    for linear, cubic, quintic in NEWTON_SCHULZ:
        turn = torch.baddbmm(linear * identity + cubic * gram, gram, gram, alpha=quintic)
        gram, factor = turn @ gram @ turn, turn @ factor
    return factor
