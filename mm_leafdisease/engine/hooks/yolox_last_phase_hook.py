"""MMDet's YOLOXModeSwitchHook, for a run that is counted in steps."""

from typing import Any

from mmengine.hooks import Hook
from mmengine.model import is_model_wrapper
from mmengine.registry import HOOKS
from mmengine.runner import Runner

from mm_leafdisease.engine.schedulers.yolox_phases import LAST_SHARE
from mm_leafdisease.engine.train_loop import restart_batches


@HOOKS.register_module()
class YOLOXLastPhaseHook(Hook):
    """For the last share of the steps, stop mosaic and mixup and add the L1 box loss."""

    def __init__(self, *, last_share: float = LAST_SHARE) -> None:
        self.last_share = last_share

    def before_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None) -> None:
        model = runner.model.module if is_model_wrapper(runner.model) else runner.model
        first_step = runner.max_iters - round(self.last_share * runner.max_iters)
        if runner.iter < first_step or model.bbox_head.use_l1:
            return
        runner.logger.info("Last phase: no mosaic or mixup, and an L1 loss on the boxes.")
        model.bbox_head.use_l1 = True
        dataset = runner.train_dataloader.dataset
        if hasattr(dataset, "update_skip_type_keys"):
            dataset.update_skip_type_keys(("Mosaic", "RandomAffine", "MixUp"))
            restart_batches(runner.train_loop)  # Workers hold their own copy of the dataset.
