"""A training loop that ends after so many steps or at a deadline, and can be resumed."""

import sys
from collections import deque
from collections.abc import Callable
from math import inf
from statistics import median
from typing import Any

from mmengine.runner import Runner

from mm_leafdisease.engine.train_loop import NoReplayTrainLoop
from mm_leafdisease.tool.fitting.time_budget import Deadline

CHECKPOINT = "progress.pth"
CHECKPOINT_SECONDS = 30.0
SAVING_SHARE = 0.02  # of the time, at most, for a network whose checkpoints are large
PAUSE_SECONDS = 10


class BudgetTrainLoop(NoReplayTrainLoop):
    """With a deadline, the schedule of `steps` steps is stretched over the time that is left.

    It leaves the time of `spare_steps` steps unused, for work that is slow where steps are.
    It steps the schedulers and saves the checkpoints itself, so the runner needs neither hook.
    """

    def __init__(
        self,
        runner: Runner,
        dataloader: dict,
        *,
        steps: int,
        deadline: Deadline,
        spare_steps: int,
        report: Callable[[float], None],
    ) -> None:
        self.timed = deadline.at < inf
        super().__init__(runner, dataloader, max_iters=sys.maxsize if self.timed else steps)
        self.steps, self.deadline, self.report = steps, deadline, report
        self.spare_steps = spare_steps
        self.progress = 0.0  # from 0 to 1
        self._step_seconds: deque[float] = deque(maxlen=9)

    @property
    def max_iters(self) -> int:
        """Hooks find their phase as `iter / max_iters`, which this keeps equal to `progress`."""
        return round(self.iter / self.progress) if self.progress else self.steps

    def run(self) -> Any:
        clock = self.deadline.clock
        self.progress = self.runner.message_hub.get_info("progress", 0.0)
        self._seconds = max(self.deadline.seconds_left, 1e-3)
        if self.timed:
            clock.add(self.progress * self._seconds)
        self._step_began = clock.now()
        self._save_at = clock.now() + CHECKPOINT_SECONDS
        return super().run()

    def run_iter(self, data_batch: Any) -> None:
        super().run_iter(data_batch)
        clock, before = self.deadline.clock, self.progress
        seconds = clock.now() - self._step_began
        usual = median(self._step_seconds or [seconds])
        if seconds > PAUSE_SECONDS + 5 * usual:
            clock.add(usual - seconds)
        self._step_seconds.append(seconds)
        if self.timed:
            spare = min(self.spare_steps * usual, self._seconds / 2)
            left = self.deadline.seconds_left - spare
            self.progress = min(max(1 - left / (self._seconds - spare), before), 1)
            self.stop_training = left < usual / 2
        else:
            self.progress = self.iter / self.steps
        for _ in range(round(self.progress * self.steps) - round(before * self.steps)):
            for scheduler in self.runner.param_schedulers or ():
                scheduler.step()
        self.report(self.progress)
        if clock.now() >= self._save_at and self.progress < 1 and not self.stop_training:
            self._save()
        self._step_began = clock.now()

    def _save(self) -> None:
        runner, clock = self.runner, self.deadline.clock
        began = clock.now()
        runner.message_hub.update_info("progress", self.progress)
        runner.save_checkpoint(runner.work_dir, CHECKPOINT, meta={"iter": self.iter})
        self._save_at = began + max(CHECKPOINT_SECONDS, (clock.now() - began) / SAVING_SHARE)
