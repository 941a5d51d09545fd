"""YOLOX's training phases as shares of the run, so that they follow `train_cfg.max_iters`.

MMDet fixes them at epochs 5, 285 and 300, whatever the length of the run.
"""

from math import cos, pi
from typing import Any

from mmengine.optim.scheduler.param_scheduler import _ParamScheduler
from mmengine.registry import PARAM_SCHEDULERS

WARMUP_SHARE, LAST_SHARE = 5 / 300, 15 / 300


@PARAM_SCHEDULERS.register_module()
class YOLOXPhasesLR(_ParamScheduler):
    """A quadratic warm-up, a cosine down to `floor` times the rate, then that rate to the end."""

    def __init__(
        self,
        optimizer: Any,
        *,
        end: int,
        warmup_share: float = WARMUP_SHARE,
        last_share: float = LAST_SHARE,
        floor: float = 0.05,
        **scheduler: Any,
    ) -> None:
        self.warmup_share = warmup_share
        self.last_share = last_share
        self.floor = floor
        super().__init__(optimizer, param_name="lr", end=end, **scheduler)

    def _get_value(self) -> list[float]:
        steps = self.end - self.begin
        warmup = round(self.warmup_share * steps)
        if self.last_step < warmup:
            factor = ((self.last_step + 1) / warmup) ** 2
        else:
            decay = max(steps - round(self.last_share * steps) - warmup, 1)
            progress = min((self.last_step - warmup) / decay, 1)
            factor = self.floor + (1 - self.floor) * (1 + cos(pi * progress)) / 2
        return [rate * factor for rate in self.base_values]
