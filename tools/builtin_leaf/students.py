"""Training the two networks of `builtin:leaf`. A run that is stopped resumes."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from mmengine.config import Config
from mmengine.optim import build_optim_wrapper
from mmengine.registry import MODELS, init_default_scope
from mmengine.structures import PixelData
from mmseg.structures import SegDataSample
from training_set import LEAF_SIDE

from mm_leafdisease import config_path
from mm_leafdisease.tool.augmentation.crop_cache import CropCache, LeafCrop
from mm_leafdisease.tool.augmentation.lesion_samples import LesionPatches
from mm_leafdisease.tool.augmentation.outline_targets import outline_targets
from mm_leafdisease.tool.augmentation.scene_samples import SceneSamples

# From a generator and a side: pixels, class ids and metainfo.
Draw = Callable[[np.random.Generator, int], tuple[np.ndarray, np.ndarray, dict]]
# Until this share of the steps: the side of the pictures, and how many make a batch.
OUTLINE_PHASES = ((0.4, 128, 16), (0.75, 176, 10), (1.0, 224, 8))
LESION_PHASES = ((0.33, 80, 28), (0.65, 128, 14), (1.0, 208, 6))
SAVE_EVERY = 250
CONFIGS = {"outline": "recipes/field_outline.py", "lesions": "recipes/field_lesions.py"}


def train_outline(cache: CropCache, steps: int, checkpoint: Path) -> None:
    samples = SceneSamples(cache, ())

    def draw(rng: np.random.Generator, side: int) -> tuple[np.ndarray, np.ndarray, dict]:
        scene = samples.outlines(rng, side)
        classes, extents = outline_targets(scene)
        return scene.pixels, classes, {"extents": extents}

    _train(CONFIGS["outline"], draw, OUTLINE_PHASES, steps, checkpoint)


def train_lesions(cache: CropCache, crops: list[LeafCrop], steps: int, checkpoint: Path) -> None:
    patches = LesionPatches(
        crops, LEAF_SIDE, cache.pictures, painted=0.22, outdoors=True, any_crop=True
    )
    _train(
        CONFIGS["lesions"],
        lambda rng, side: (*patches.draw(rng, side)[:2], {}),
        LESION_PHASES,
        steps,
        checkpoint,
    )


def _train(config: str, draw: Draw, phases: tuple, steps: int, checkpoint: Path) -> None:
    cfg = Config.fromfile(config_path(config))
    cfg.model.pop("auxiliary_head", None)
    # A long run takes smaller steps than `fit`, and keeps more of what ImageNet gave.
    cfg.optim_wrapper.optimizer.lr = 2e-3
    cfg.optim_wrapper.paramwise_cfg.backbone_lr_mult = 0.3
    init_default_scope("mmseg")
    torch.manual_seed(0)
    model = MODELS.build(cfg.model)
    model.init_weights()
    model.to(memory_format=torch.channels_last).train()
    optimizer = build_optim_wrapper(model, cfg.optim_wrapper).optimizer
    rates, done = [group["lr"] for group in optimizer.param_groups], 0
    if checkpoint.is_file():
        saved = torch.load(checkpoint)
        model.load_state_dict(saved["state_dict"])
        optimizer.load_state_dict(saved["optimizer"])
        done = saved["steps"]
    recent = []
    for step in range(done + 1, steps + 1):
        _, side, count = next(phase for phase in phases if step / steps <= phase[0])
        for group, rate in zip(optimizer.param_groups, rates, strict=True):
            group["lr"] = rate * min(step / 150, 1.002 - step / steps)
        rng = np.random.default_rng(step)
        pixels, classes, metainfo = zip(*(draw(rng, side) for _ in range(count)), strict=True)
        samples = [
            SegDataSample(gt_sem_seg=PixelData(data=torch.tensor(ids)[None].long()), metainfo=meta)
            for ids, meta in zip(classes, metainfo, strict=True)
        ]
        images = torch.tensor(np.stack(pixels)[..., ::-1].copy()).permute(0, 3, 1, 2)
        images = (images - model.data_preprocessor.mean) / model.data_preprocessor.std
        with torch.autocast("cpu", torch.bfloat16, torch.cpu._is_avx512_bf16_supported()):
            losses = model.loss(images, samples)
        optimizer.zero_grad()
        sum(losses.values()).backward()
        optimizer.step()
        recent.append([loss.item() for loss in losses.values()])
        if step % SAVE_EVERY == 0 or step == steps:
            state = {"state_dict": model.state_dict(), "optimizer": optimizer.state_dict()}
            torch.save({**state, "steps": step}, checkpoint.with_suffix(".partial"))
            checkpoint.with_suffix(".partial").replace(checkpoint)
            print(time.strftime("%X"), config, step, np.mean(recent, 0).round(4), flush=True)
            recent = []
