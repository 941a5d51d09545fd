"""Timing a stage's steps, and keeping its training to the time allowed."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from mmengine.hooks import Hook
from mmengine.runner import Runner

WARM_UP_STEPS, LEAST_TIMED_STEPS = 2, 2


class TimingHook(Hook):
    """Ends the run once its steps have been timed for `seconds`."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.ends: list[float] = []

    def after_train_iter(self, runner: Runner, *_: Any, **__: Any) -> None:
        self.ends.append(time.monotonic())
        timed = self.ends[WARM_UP_STEPS - 1 :]
        if len(timed) > LEAST_TIMED_STEPS and timed[-1] - timed[0] > self.seconds:
            runner.train_loop.stop_training = True

    @property
    def step_seconds(self) -> float:
        steps = np.sort(np.diff(self.ends[WARM_UP_STEPS - 1 :]))
        return float(steps[: max(len(steps) * 9 // 10, 1)].mean())


class PaceHook(Hook):
    """Reports progress, and skips steps of the schedule if they would end after `deadline`.

    A machine that turns slow then still ends on time, with the learning rate run down.
    """

    priority = "BELOW_NORMAL"  # before the scheduler's step and the checkpoint

    def __init__(
        self, report: Callable[[int], None], deadline: float | None, step_seconds: float
    ) -> None:
        self.report = report
        self.deadline = deadline
        self.step_seconds = step_seconds
        self.skipped = 0

    def after_train_iter(self, runner: Runner, *_: Any, **__: Any) -> None:
        if self.deadline is not None:
            affordable = (self.deadline - time.monotonic()) / self.step_seconds
            late = runner.max_iters - runner.iter - 1 - int(max(affordable, 0))
            for _step in range(late):
                runner.train_loop._iter += 1
                self.skipped += 1
                for scheduler in runner.param_schedulers or ():
                    scheduler.step()
        self.report(runner.iter + 1)
