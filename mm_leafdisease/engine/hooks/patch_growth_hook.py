"""Small patches first, large ones last."""

from typing import Any

from mmengine.hooks import Hook
from mmengine.registry import HOOKS
from mmengine.runner import Runner

from mm_leafdisease.engine.train_loop import restart_batches


@HOOKS.register_module()
class PatchGrowthHook(Hook):
    """For the last share of the steps, train `LeafSamples` on fewer, larger patches.

    Many small patches train fastest, but the network will be shown whole leaves.
    """

    def __init__(self, *, side: int, batch_size: int, last_share: float) -> None:
        self.side = side
        self.batch_size = batch_size
        self.last_share = last_share

    def after_train_iter(self, runner: Runner, *_: Any, **__: Any) -> None:
        loader = runner.train_dataloader
        due = runner.iter + 1 >= (1 - self.last_share) * runner.max_iters
        if due and loader.dataset.side != self.side:
            loader.dataset.side = self.side
            loader.batch_sampler.batch_size = self.batch_size
            restart_batches(runner.train_loop)
