"""Training every stage of a recipe on one set of labels, within the time allowed."""

import json
import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import cycle
from math import inf
from pathlib import Path

import numpy as np
import safetensors.torch

from mm_leafdisease.datasets.leaf_samples import DRAWN_FOR_FIELD, backgrounds_of, stock_of
from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.augmentation.copy_paste import scarcity
from mm_leafdisease.tool.augmentation.field_scenes import compose
from mm_leafdisease.tool.dataset_folder.writer import write_dataset
from mm_leafdisease.tool.fitting.finishing import OOD_SAMPLES, FinishedModel, finish
from mm_leafdisease.tool.fitting.leaf_side import leaf_side_for
from mm_leafdisease.tool.fitting.lesion_balance import balancing_shift
from mm_leafdisease.tool.fitting.ood_fitting import FOLDS, OODSample, SampleLoader
from mm_leafdisease.tool.fitting.recipes import TEACHES, Recipe, names_need_learning
from mm_leafdisease.tool.fitting.stage_config import config_for, shipped_config, stage_spec
from mm_leafdisease.tool.fitting.stage_training import StageJob
from mm_leafdisease.tool.fitting.trained_stage import TrainedStage, build_network
from mm_leafdisease.tool.imaging.photo import open_photo
from mm_leafdisease.tool.labels.truth import LabelledPhoto, LabelSet
from mm_leafdisease.tool.model_folder import ModelFolder, StageName
from mm_leafdisease.tool.own_output import is_dataset
from mm_leafdisease.utils.files import write_whole
from mm_leafdisease.utils.progress import console
from mm_leafdisease.utils.registration import config_of_revision
from mm_leafdisease.utils.threads import usable_cores

PLANNED_SHARE = 0.985  # of the time that is left; the rest absorbs a machine's ups and downs
LEAST_STEPS = 2
# In log odds. Few leaves show only some kinds of lesion, and the others are partly missed.
UNSEEN_LESIONS = 0.5
SCENE_SIZE = (1280, 800)


@dataclass(frozen=True, kw_only=True)
class Training:
    recipe: Recipe
    stages: list[StageName]
    steps: Mapping[StageName, int] | None  # None: as many as the time allows
    seed: int
    pretrained: bool
    backgrounds: Path | None
    start_from: ModelFolder | None
    skipped_steps: list[int] = field(default_factory=list)

    def run(
        self, labels: LabelSet, folder: Path, seconds: float | None, photos_to_score: int
    ) -> FinishedModel:
        """Train and export. `seconds` also covers scoring `photos_to_score` afterwards."""
        ends = None if seconds is None else time.monotonic() + seconds
        dataset = folder / "dataset"
        if not is_dataset(dataset):
            write_dataset({"train": labels}, dataset, views=not self.recipe.light)
        leaf_side = self._leaf_side(labels)
        jobs = {name: self._job(name, labels, folder, leaf_side) for name in self.stages}
        leaves = max(sum(len(photo.leaves) for photo in labels.photos) / len(labels.photos), 1)
        ood_samples = self._ood_samples(seconds, leaves)
        looks = 1.5 * ood_samples + photos_to_score
        reading = looks * _seconds_to_read(labels.photos[0]) / usable_cores()
        plan = self._plan(jobs, folder, ends and ends - reading, looks * leaves)
        console.print("Steps: " + ",".join(f"{name}={plan[name][0]}" for name in jobs))

        trained, spare = {}, inf if ends is None else 0.0
        for name, job in jobs.items():
            steps, step_seconds = plan[name]
            # Counted from the steps that are left, so that a resumed run has its own clock.
            allowed = spare + 1 + (steps - job.steps_done(steps)) * step_seconds / PLANNED_SHARE
            weights, skipped, spare = job.train(steps, allowed, step_seconds)
            self.skipped_steps.append(skipped)
            spec = stage_spec(job.cfg, name, name)
            spec.config, spec.steps = self.recipe.stages[name][0], steps
            network = build_network(job.cfg, name, weights)
            trained[name] = TrainedStage(spec, network, labels.lesion_classes, labels.diseases)

        judge = next(
            n for n in ("lesions", "outline", "classifier", "detector") if n in self.stages
        )
        photos = [photo for photo in labels.photos if TEACHES[judge](photo)]
        scenes = self._scenes(dataset, leaf_side, photos, ood_samples // 4)
        model = finish(trained, [photo.path for photo in photos], scenes, ood_samples - len(scenes))
        complete = [photo for photo in photos if photo.has_outlines and photo.has_lesions]
        if self.recipe.light and "lesions" in trained and complete:
            sample = complete[:: -(-2 * len(complete) // ood_samples)]
            spec = model.cascade.manifest.stages["lesions"]
            allowance = UNSEEN_LESIONS * scarcity(sum(len(photo.leaves) for photo in complete))
            spec.lesion_shift = round(balancing_shift(model.cascade, sample) + allowance, 1)
        return model

    def _leaf_side(self, labels: LabelSet) -> int:
        if not self.recipe.light:
            return 0
        usual = shipped_config(self.recipe.stages["lesions"][0], (), ()).stage.side
        return leaf_side_for(labels, usual)

    def _ood_samples(self, seconds: float | None, leaves_a_photo: float) -> int:
        """Fewer in a short or a heavy run, and where each photo holds many leaves."""
        if seconds is None and self.steps:
            seconds = sum(self.steps.values()) / 10
        most = OOD_SAMPLES / np.sqrt(leaves_a_photo) if self.recipe.light else OOD_SAMPLES / 8
        return int(np.clip((seconds or np.inf) * (1.5 if self.recipe.light else 0.05), 12, most))

    def _job(self, name: StageName, labels: LabelSet, folder: Path, leaf_side: int) -> StageJob:
        config = self.recipe.stages[name][0]
        earlier = self.start_from.manifest.stages.get(name) if self.start_from else None
        # A stage that starts from stored weights keeps the architecture that they are for.
        revision = earlier.revision if earlier and earlier.config == config else 0
        cfg = config_for(config_of_revision(config, revision), folder / "dataset")
        cfg.randomness.seed = self.seed
        if not self.pretrained and "pretrained" in cfg.model.backbone:
            cfg.model.backbone.pretrained = False
        if self.recipe.light:
            backgrounds = self.backgrounds and str(self.backgrounds)
            cfg.train_dataloader.dataset.update(leaf_side=leaf_side, backgrounds=backgrounds)
            if name == "lesions":
                cfg.stage.side = leaf_side
                if "classifier" in self.stages or not names_need_learning(labels):
                    cfg.model.pop("auxiliary_head", None)
        weights = None
        if self.start_from and earlier:
            # The light recipes' lesion networks are the same but for their training.
            same = earlier.config == config or (name == "lesions" and self.recipe.light)
            if same and earlier.weights:
                weights = safetensors.torch.load(self.start_from.read(earlier.weights))
        if self.start_from and weights is None:
            console.print(f"{self.start_from.name} has no such {name} stage: it starts afresh.")
        return StageJob(name, cfg, folder / name, weights)

    def _plan(
        self, jobs: Mapping[StageName, StageJob], folder: Path, ends: float | None, leaves: float
    ) -> dict[StageName, tuple[int, float]]:
        """Each stage's steps and the seconds that one takes, fixed once and kept."""
        record = folder / "plan.json"
        if record.is_file():
            return json.loads(record.read_bytes())
        if ends is None:
            given = self.steps or {}
            plan = {n: (given.get(n, job.cfg.train_cfg.max_iters), 0.0) for n, job in jobs.items()}
        else:
            trial = np.clip((ends - time.monotonic()) / 90, 0.3, 2.5)
            pace = {name: job.time_step(trial) for name, job in jobs.items()}
            # Seeing one leaf costs each stage at most about what training on one picture did.
            picture = sum(pace[n] / job.cfg.train_dataloader.batch_size for n, job in jobs.items())
            finishing = 4 * len(jobs) + (leaves + 60) * (0.006 + picture)
            seconds = (ends - time.monotonic() - finishing) * PLANNED_SHARE
            shares = self.recipe.seconds_by_stage(self.stages, seconds)
            plan = {name: (int(shares[name] / pace[name]), pace[name]) for name in jobs}
            if min(steps for steps, _ in plan.values()) < LEAST_STEPS:
                raise InputError(
                    "--minutes leaves no time for training after reading the labels and before "
                    f"exporting. Allow {(60 - seconds) / 60:.1f} minutes more, at the least."
                )
        write_whole(record, json.dumps(plan))
        return plan

    def _scenes(
        self, dataset: Path, leaf_side: int, photos: list[LabelledPhoto], count: int
    ) -> list[SampleLoader]:
        """Composed scenes, so that a training leaf among clutter also counts as familiar."""
        if not self.recipe.light or not {"detector", "outline"} <= set(self.stages):
            return []
        fold_of = {(photo.name, photo.group): n % FOLDS for n, photo in enumerate(photos)}
        sprites = defaultdict(list)
        for sprite in stock_of(dataset, "train", leaf_side).whole_leaves:
            if (fold := fold_of.get((sprite.photo.name, sprite.photo.group))) is not None:
                sprites[fold].append(sprite)
        behind = backgrounds_of("train", DRAWN_FOR_FIELD, None)

        def scene(number: int, fold: int) -> OODSample:
            rng = np.random.default_rng(number)
            made = compose(rng, sprites[fold], behind.cluttered(rng, SCENE_SIZE), 4)
            boxes = [made.box(leaf) for leaf in range(1, len(made.leaves) + 1)]
            return OODSample(open_photo(made.pixels), fold, boxes)

        return [partial(scene, *numbered) for numbered in zip(range(count), cycle(sprites))]


def _seconds_to_read(photo: LabelledPhoto) -> float:
    started = time.monotonic()
    open_photo(photo.path).pixels()
    photo.masks()
    return time.monotonic() - started
