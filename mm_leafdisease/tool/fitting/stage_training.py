"""Training one stage with MMEngine's Runner."""

import logging
import shutil
import sys
import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from copy import deepcopy
from dataclasses import dataclass
from io import StringIO
from itertools import count
from math import inf
from pathlib import Path
from typing import NamedTuple

import safetensors.torch
import torch
from mmengine.config import Config
from mmengine.hooks import Hook
from mmengine.registry import DefaultScope
from mmengine.runner import Runner

from mm_leafdisease.engine.hooks.checkpoint_hook import latest_checkpoint
from mm_leafdisease.engine.runner import LeafRunner
from mm_leafdisease.engine.schedule import set_steps
from mm_leafdisease.tool.fitting.time_budget import PaceHook, TimingHook
from mm_leafdisease.tool.fitting.trained_stage import weights_of
from mm_leafdisease.utils.files import write_whole
from mm_leafdisease.utils.progress import progress_bar
from mm_leafdisease.utils.threads import usable_cores

Weights = Mapping[str, torch.Tensor]
CHECKPOINTS = 10  # in a run
_runs = count()


class Trained(NamedTuple):
    weights: Weights
    skipped_steps: int
    seconds_left: float


@dataclass(frozen=True)
class StageJob:
    name: str
    cfg: Config
    folder: Path
    start_from: Weights | None = None

    @property
    def finished(self) -> Path:
        return self.folder.with_suffix(".safetensors")

    def steps_done(self, steps: int) -> int:
        if self.finished.is_file():
            return steps
        checkpoint = latest_checkpoint(self.folder)
        return int(checkpoint.stem.removeprefix("iter_")) if checkpoint else 0

    def time_step(self, seconds: float) -> float:
        """The seconds that a step takes here, from a trial whose weights are thrown away."""
        timing = TimingHook(seconds)
        folder = self.folder.with_suffix(".trial")
        with self._runner(folder, 10_000, timing, checkpoint_interval=-1) as runner:
            runner.train()
        return timing.step_seconds

    def train(self, steps: int, seconds: float = inf, step_seconds: float = 0) -> Trained:
        """Train, or carry on training, within `seconds` if a step takes `step_seconds`."""
        skipped = 0
        if not self.finished.is_file():
            with progress_bar() as bar:
                done = self.steps_done(steps)
                task = bar.add_task(f"Training {self.name}", total=steps, completed=done)
                interval = max(steps // CHECKPOINTS, 1)
                pace = PaceHook(
                    lambda n: bar.update(task, completed=n), seconds, step_seconds, interval
                )
                with self._runner(self.folder, steps, pace, interval) as runner:
                    model = runner.train()
                    for hook in runner.hooks:
                        if hasattr(hook, "ema_model"):
                            model = hook.ema_model.module
                    write_whole(self.finished, weights_of(model))
            skipped, seconds = pace.skipped, pace.seconds_left
            shutil.rmtree(self.folder, ignore_errors=True)
        return Trained(safetensors.torch.load(self.finished.read_bytes()), skipped, seconds)

    @contextmanager
    def _runner(
        self, folder: Path, steps: int, hook: Hook, checkpoint_interval: int
    ) -> Iterator[Runner]:
        cfg = deepcopy(self.cfg)
        set_steps(cfg, steps)
        cfg.update(val_dataloader=None, val_cfg=None, val_evaluator=None, work_dir=str(folder))
        cfg.update(test_dataloader=None, test_cfg=None, test_evaluator=None, log_level="ERROR")
        cfg.experiment_name = f"{self.name}_{next(_runs)}_{time.monotonic_ns()}"
        cfg.resume = checkpoint_interval > 0 and latest_checkpoint(folder) is not None
        cfg.custom_hooks = [h for h in cfg.get("custom_hooks", []) if h.type != "LossCurvesHook"]
        cfg.default_hooks.pop("visualization")
        cfg.default_hooks.logger = None
        cfg.default_hooks.checkpoint.update(
            interval=checkpoint_interval,
            save_last=False,
            max_keep_ckpts=2,
        )
        # On few cores, a loader process only takes one from the network. Without fork,
        # each would import MM again and be sent a copy of every cached crop.
        spare = usable_cores() - 1 if torch.cuda.is_available() else usable_cores() // 4
        cfg.train_dataloader.num_workers = min(spare, 8) if sys.platform == "linux" else 0
        runner = None
        try:
            with (
                redirect_stdout(StringIO()),
                warnings.catch_warnings(action="ignore"),  # MM's, on its own deprecations
                DefaultScope.overwrite_default_scope(cfg.default_scope),
            ):
                runner = LeafRunner.from_cfg(cfg)
                runner.register_hook(hook)
                if self.start_from is not None:
                    runner.model.backbone._is_init = True  # so that nothing is fetched
                    runner.register_hook(_StartFrom({} if cfg.resume else self.start_from))
                yield runner
        finally:
            # The logger outlives the run, and Windows cannot delete its file while it is open.
            for handler in list(runner.logger.handlers) if runner else ():
                if runner and isinstance(handler, logging.FileHandler):
                    runner.logger.removeHandler(handler)
                    handler.close()


class _StartFrom(Hook):
    """Load what fits of another model's weights: all but the layers that name other classes."""

    priority = "HIGHEST"

    def __init__(self, weights: Weights) -> None:
        self.weights = weights

    def before_train(self, runner: Runner) -> None:
        own = runner.model.state_dict()
        fitting = {k: v for k, v in self.weights.items() if k in own and own[k].shape == v.shape}
        runner.model.load_state_dict(fitting, strict=False)
