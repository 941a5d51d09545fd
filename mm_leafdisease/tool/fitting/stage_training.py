"""Training one stage with MMEngine's Runner."""

import logging
import shutil
import sys
import warnings
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from io import StringIO
from math import inf
from pathlib import Path
from typing import Any
from uuid import uuid4

import cv2
import safetensors.torch
import torch
from mmengine.config import Config
from mmengine.registry import DATASETS, DefaultScope
from mmengine.runner import BaseLoop

from mm_leafdisease.engine.runner import LeafRunner
from mm_leafdisease.engine.schedule import set_steps
from mm_leafdisease.tool.fitting.budget_loop import CHECKPOINT, BudgetTrainLoop
from mm_leafdisease.tool.fitting.time_budget import NO_DEADLINE, Deadline
from mm_leafdisease.tool.fitting.trained_stage import weights_of
from mm_leafdisease.utils.files import write_whole
from mm_leafdisease.utils.progress import progress_bar
from mm_leafdisease.utils.threads import usable_cores

Weights = Mapping[str, torch.Tensor]


@dataclass(frozen=True)
class StageJob:
    name: str
    cfg: Config
    folder: Path  # for its checkpoint; the final weights are kept beside it
    start_from: Weights | None = None
    dataset_args: Mapping[str, Any] = field(default_factory=dict)  # which a config cannot hold
    device: str = "cpu"
    spare_steps: int = 0  # whose time is left over before a deadline

    def train(self, steps: int | None = None, deadline: Deadline = NO_DEADLINE) -> None:
        """Train or resume, until `deadline` or else for `steps`; by default, the config's."""
        if not self._finished():
            with progress_bar() as bar:
                task = bar.add_task(f"Training {self.name}", total=100)
                weights, taken = self._run(
                    steps, deadline, lambda done: bar.update(task, completed=100 * done)
                )
                bar.update(task, completed=100)
            write_whole(self.folder.with_name(f"{self.folder.name}-{taken}.safetensors"), weights)
            shutil.rmtree(self.folder, ignore_errors=True)
        elif deadline.at < inf:
            deadline.clock.add(max(deadline.seconds_left, 0))

    def result(self) -> tuple[Weights, int]:
        """The final weights, and the steps taken."""
        (finished,) = self._finished()
        return safetensors.torch.load(finished.read_bytes()), int(finished.stem.split("-")[-1])

    def _finished(self) -> list[Path]:
        return list(self.folder.parent.glob(f"{self.folder.name}-*.safetensors"))

    def _run(
        self, steps: int | None, deadline: Deadline, report: Callable[[float], None]
    ) -> tuple[bytes, int]:
        cfg, opencv_threads = self._runner_config(steps), cv2.getNumThreads()
        with (
            redirect_stdout(StringIO()),
            warnings.catch_warnings(action="ignore"),  # MM's, on its own deprecations
            DefaultScope.overwrite_default_scope(cfg.default_scope),
        ):
            runner = _StageRunner.from_cfg(cfg)
            try:
                dataset = DATASETS.build({**cfg.train_dataloader.dataset, **self.dataset_args})
                runner.start_from = self.start_from
                runner.make_loop = partial(
                    BudgetTrainLoop,
                    # MMEngine deep-copies a loader's settings, but not what a function holds.
                    dataloader={**cfg.train_dataloader, "dataset": {"type": lambda: dataset}},
                    steps=cfg.train_cfg.max_iters,
                    deadline=deadline,
                    spare_steps=self.spare_steps,
                    report=report,
                )
                model = runner.train()
            finally:
                cv2.setNumThreads(opencv_threads)
                # The logger outlives the run, and Windows cannot delete its file while it is open.
                for handler in list(runner.logger.handlers):
                    if isinstance(handler, logging.FileHandler):
                        runner.logger.removeHandler(handler)
                        handler.close()
        for hook in runner.hooks:
            if hasattr(hook, "ema_model"):
                model = hook.ema_model.module
        return weights_of(model), runner.iter

    def _runner_config(self, steps: int | None) -> Config:
        cfg = deepcopy(self.cfg)
        if steps:
            set_steps(cfg, steps)
        cfg.update(val_dataloader=None, val_cfg=None, val_evaluator=None)
        cfg.update(test_dataloader=None, test_cfg=None, test_evaluator=None, log_level="ERROR")
        cfg.update(work_dir=str(self.folder), experiment_name=uuid4().hex, device=self.device)
        if (self.folder / CHECKPOINT).is_file():
            cfg.update(resume=True, load_from=str(self.folder / CHECKPOINT))
        if (cfg.resume or self.start_from) and "pretrained" in cfg.model.backbone:
            cfg.model.backbone.pretrained = False
        cfg.custom_hooks = [h for h in cfg.get("custom_hooks", []) if h.type != "LossCurvesHook"]
        cfg.default_hooks.pop("visualization")
        cfg.default_hooks.update(logger=None, checkpoint=None, param_scheduler=None)
        # On few cores, a loader process only takes one from the network. Without fork,
        # each would import MM again and be sent a copy of every cached crop.
        spare = usable_cores() // 4 if self.device == "cpu" else usable_cores() - 1
        cfg.train_dataloader.num_workers = min(spare, 8) if sys.platform == "linux" else 0
        if not cfg.train_dataloader.num_workers:  # OpenCV's threads do not survive a fork
            cfg.env_cfg.mp_cfg.opencv_num_threads = cv2.getNumThreads()
        return cfg


class _StageRunner(LeafRunner):
    make_loop: Callable[[LeafRunner], BaseLoop]
    start_from: Weights | None

    def build_train_loop(self, loop: BaseLoop | dict) -> BaseLoop:
        return loop if isinstance(loop, BaseLoop) else self.make_loop(self)

    def load_or_resume(self) -> None:
        if self.start_from:  # all but the layers that name other classes
            shapes = {name: values.shape for name, values in self.model.state_dict().items()}
            fitting = {k: v for k, v in self.start_from.items() if shapes.get(k) == v.shape}
            self.model.load_state_dict(fitting, strict=False)
        super().load_or_resume()
