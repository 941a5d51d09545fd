"""Noisy linear cosine decay (Bello et al. 2017), as the kiwifruit paper uses it."""

from math import cos, pi, sqrt
from typing import Any, Self

import numpy as np
import torch
from mmengine.dist import broadcast_object_list
from mmengine.optim.scheduler.lr_scheduler import LRSchedulerMixin
from mmengine.optim.scheduler.param_scheduler import INF, _ParamScheduler
from mmengine.registry import PARAM_SCHEDULERS


def _seed_of_run() -> int:
    """`randomness.seed`, which a Runner gives to torch. Other ranks may have added to it."""
    seeds = [torch.initial_seed()]
    broadcast_object_list(seeds)
    return seeds[0]


@PARAM_SCHEDULERS.register_module()
class NoisyLinearCosineParamScheduler(_ParamScheduler):
    """Scale a parameter's distance from `eta_min`, at step t of T = end − begin, by

        max(0, (alpha + ((T − t)/T)^power + ξ) · ½(1 + cos(2π·periods·t/T))) + beta

    ξ is normal with variance initial_variance / (1 + n)^variance_decay, drawn once for each n.
    n is t, or with `epochs` the epoch that t falls in when the T steps make that many. ξ depends
    only on n and `seed`, by default the run's, so resumed runs and all ranks agree. `eta_min` and
    `power` are PolyLR's.
    """

    def __init__(
        self,
        optimizer: Any,
        param_name: str,
        *,
        alpha: float = 0.0,
        beta: float = 0.001,
        periods: float = 0.5,
        initial_variance: float = 1.0,
        variance_decay: float = 0.55,
        epochs: int | None = None,
        seed: int | None = None,
        eta_min: float = 0.0,
        power: float = 1.0,
        begin: int = 0,
        end: int = INF,
        **scheduler: Any,
    ) -> None:
        if end == INF:
            raise ValueError("Give `end`, the step at which the decay is complete.")
        self.alpha = alpha
        self.beta = beta
        self.periods = periods
        self.initial_variance = initial_variance
        self.variance_decay = variance_decay
        self.epochs = epochs
        self.seed = _seed_of_run() if seed is None else seed
        self.eta_min = eta_min
        self.power = power
        super().__init__(optimizer, param_name=param_name, begin=begin, end=end, **scheduler)

    @classmethod
    def build_iter_from_epoch(
        cls, *args: Any, end: int, epoch_length: int, begin: int = 0, **options: Any
    ) -> Self:
        """Serve `convert_to_iter_based=True`: bounds in epochs, a new value every iteration."""
        options = {"epochs": end - begin, **options, "by_epoch": False}
        return cls(*args, begin=begin * epoch_length, end=end * epoch_length, **options)

    def factor(self, step: int) -> float:
        progress = step / (self.end - self.begin)
        draw = step * self.epochs // (self.end - self.begin) if self.epochs else step
        spread = sqrt(self.initial_variance / (1 + draw) ** self.variance_decay)
        noise = float(np.random.default_rng([self.seed, draw]).normal(scale=spread))
        linear = self.alpha + (1 - progress) ** self.power + noise
        return max(0.0, linear * (1 + cos(2 * pi * self.periods * progress)) / 2) + self.beta

    def _get_value(self) -> list[float]:
        # Relative to the current value, as upstream's are, so that an overlapping warm-up counts.
        before = self.factor(self.last_step - 1) if self.last_step else 1.0
        values = [group[self.param_name] for group in self.optimizer.param_groups]
        if not before:  # Only with beta=0.
            before, values = 1.0, self.base_values
        ratio = self.factor(self.last_step) / before
        return [self.eta_min + (value - self.eta_min) * ratio for value in values]


@PARAM_SCHEDULERS.register_module()
class NoisyLinearCosineLR(LRSchedulerMixin, NoisyLinearCosineParamScheduler):
    """NoisyLinearCosineParamScheduler on the learning rate."""
