"""The runner, hooks, optimizers and schedulers, and functions that adjust a config."""

from mm_leafdisease.engine import compat  # noqa: F401
from mm_leafdisease.engine.hooks.checkpoint_guard_hook import CheckpointGuardHook
from mm_leafdisease.engine.hooks.checkpoint_hook import LeafCheckpointHook
from mm_leafdisease.engine.hooks.loss_curves_hook import LossCurvesHook
from mm_leafdisease.engine.hooks.mixed_precision_hook import MixedPrecisionHook
from mm_leafdisease.engine.hooks.patch_growth_hook import PatchGrowthHook
from mm_leafdisease.engine.hooks.yolox_last_phase_hook import YOLOXLastPhaseHook
from mm_leafdisease.engine.input_size import set_input_size
from mm_leafdisease.engine.optimizers.backbone_rate_constructor import BackboneRateConstructor
from mm_leafdisease.engine.optimizers.orthogonal_adamw import OrthogonalAdamW
from mm_leafdisease.engine.own_dataset import set_dataset
from mm_leafdisease.engine.pretrained import pretrained_stage
from mm_leafdisease.engine.runner import LeafRunner
from mm_leafdisease.engine.schedule import set_steps
from mm_leafdisease.engine.schedulers.noisy_linear_cosine import (
    NoisyLinearCosineLR,
    NoisyLinearCosineParamScheduler,
)
from mm_leafdisease.engine.schedulers.yolox_phases import YOLOXPhasesLR
from mm_leafdisease.engine.train_loop import NoReplayTrainLoop

__all__ = [
    "BackboneRateConstructor",
    "CheckpointGuardHook",
    "LeafCheckpointHook",
    "LeafRunner",
    "LossCurvesHook",
    "MixedPrecisionHook",
    "NoReplayTrainLoop",
    "NoisyLinearCosineLR",
    "NoisyLinearCosineParamScheduler",
    "OrthogonalAdamW",
    "PatchGrowthHook",
    "YOLOXLastPhaseHook",
    "YOLOXPhasesLR",
    "pretrained_stage",
    "set_dataset",
    "set_input_size",
    "set_steps",
]
