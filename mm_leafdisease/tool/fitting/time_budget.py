"""Timing a stage's steps, and keeping its training to the time allowed."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from mmengine.hooks import Hook
from mmengine.runner import Runner

WARM_UP_STEPS, LEAST_TIMED_STEPS = 2, 2
PAUSE_SECONDS = 3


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
        steps = np.diff(self.ends[WARM_UP_STEPS - 1 :])
        return float(np.quantile(steps, 0.25))  # many of the first still fill caches


class PaceHook(Hook):
    """Reports progress, and skips steps of the schedule that `seconds_left` has no room for.

    A machine that turns slow then still ends on time, with the learning rate run down. Starting
    up and being paused do not count.
    """

    priority = "BELOW_NORMAL"  # before the scheduler's step and the checkpoint

    def __init__(
        self,
        report: Callable[[int], None],
        seconds_left: float,
        step_seconds: float,
        checkpoint_interval: int,
    ) -> None:
        self.report = report
        self.seconds_left = seconds_left
        self.step_seconds = step_seconds
        self.checkpoint_interval = checkpoint_interval
        self.skipped = 0
        self._last: float | None = None

    def after_train_iter(self, runner: Runner, *_: Any, **__: Any) -> None:
        now = time.monotonic()
        self.seconds_left -= min(now - (self._last or now), PAUSE_SECONDS + 5 * self.step_seconds)
        self._last = now
        done = runner.iter + 1
        if (runner.max_iters - done) * self.step_seconds > self.seconds_left:
            late = runner.max_iters - done - int(max(self.seconds_left, 0) / self.step_seconds)
            for _step in range(min(late, -done % self.checkpoint_interval)):
                runner.train_loop._iter += 1
                self.skipped += 1
                for scheduler in runner.param_schedulers or ():
                    scheduler.step()
        self.report(runner.iter + 1)
