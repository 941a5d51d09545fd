"""Training every stage of a recipe on one set of labels, within the time allowed."""

import time
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from pathlib import Path

import numpy as np
import safetensors.torch
import torch

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.augmentation.backgrounds import load_backgrounds
from mm_leafdisease.tool.augmentation.crop_cache import CropCache, Picture, load_crop_cache
from mm_leafdisease.tool.dataset_folder.writer import write_dataset
from mm_leafdisease.tool.fitting.finishing import OOD_SAMPLES, FinishedModel, finish
from mm_leafdisease.tool.fitting.kept_stages import KeptStages
from mm_leafdisease.tool.fitting.leaf_side import leaf_side_for
from mm_leafdisease.tool.fitting.lesion_balance import balancing_shift
from mm_leafdisease.tool.fitting.model_outlines import with_model_outlines
from mm_leafdisease.tool.fitting.recipes import RECIPES, TRAINS, Recipe, needs_disease_head
from mm_leafdisease.tool.fitting.side_by_side import Turn, training_aside
from mm_leafdisease.tool.fitting.stage_config import shipped_config, stage_spec
from mm_leafdisease.tool.fitting.stage_training import StageJob, Weights
from mm_leafdisease.tool.fitting.starting_model import light_weights
from mm_leafdisease.tool.fitting.time_budget import Deadline
from mm_leafdisease.tool.fitting.trained_stage import TrainedStage, build_network
from mm_leafdisease.tool.fitting.workspace import has_progress
from mm_leafdisease.tool.imaging.photo import open_photo
from mm_leafdisease.tool.labels.truth import LabelledPhoto, LabelSet
from mm_leafdisease.tool.model_folder import ModelFolder, StageName
from mm_leafdisease.tool.own_output import is_dataset
from mm_leafdisease.utils.progress import console
from mm_leafdisease.utils.registration import config_of_revision

# What follows the training. The out-of-distribution check and the lesion threshold get a share
# of the time, and use as many photos as it allows.
CALIBRATION_SHARE = 0.04
# Exporting a stage takes these seconds and the time of these steps, which follow the machine.
EXPORT_SECONDS, EXPORT_STEPS, HEAVY_EXPORT_STEPS = 2, 30, 12
MIN_TRAINING_SECONDS = 1
SIDE_BY_SIDE_SECONDS = 60  # with less, starting a second process takes what it gives
REFIT_RATE = 0.3  # of the learning rate, for a lesion network that is fitted to a crop already


@dataclass(frozen=True, kw_only=True)
class Training:
    recipe: Recipe
    stages: list[StageName]
    kept: list[StageName]  # of `start_from`, as they are
    steps: Mapping[StageName, int] | None  # None: until the deadline, or the configs' own
    seed: int
    pretrained: bool
    device: str
    backgrounds: Path | None
    start_from: ModelFolder | None

    def run(
        self, labels: LabelSet, folder: Path, deadline: Deadline, photos_to_score: int
    ) -> FinishedModel:
        """Train and export, leaving time before `deadline` to score `photos_to_score`."""
        leaves = max(sum(len(photo.leaves) for photo in labels.photos) / len(labels.photos), 1)
        per_photo = _seconds_to_read(labels.photos[0]) + leaves * self.recipe.leaf_seconds
        deadline = deadline.earlier(photos_to_score * per_photo / labels.threads)
        exporting = EXPORT_SECONDS * len(self.stages)
        training = deadline.share(1 - CALIBRATION_SHARE).earlier(exporting)
        if training.seconds_left < MIN_TRAINING_SECONDS and not has_progress(folder.parent):
            raise InputError(
                "--minutes leaves no time for training after reading the labels and before "
                f"exporting. Allow {1 - training.seconds_left / 60:.1f} minutes more, at the least."
            )

        labels_of = dict.fromkeys(self.stages, labels)
        if self.start_from and "lesions" in self.stages:
            labels_of["lesions"] = with_model_outlines(labels, self.start_from)
        fullest, leaf_side, crops = labels_of.get("lesions", labels), 0, {}
        if self.recipe.light:
            usual = shipped_config(self.recipe.stages["lesions"][0]).stage.side
            leaf_side = leaf_side_for(fullest, usual)
            crops = {
                each: load_crop_cache(each, leaf_side, folder.parent)
                for each in {*labels_of.values()}
            }
        elif not is_dataset(folder / "dataset"):  # the papers' configs read their crops from files
            write_dataset({"train": fullest}, folder / "dataset")

        jobs = {
            name: self._job(name, own, folder, leaf_side, crops.get(own))
            for name, own in labels_of.items()
        }
        self._train(jobs, training)
        trained = {}
        for name, job in jobs.items():
            own, (weights, steps) = labels_of[name], job.result()
            spec = stage_spec(job.cfg, name, name)
            spec.config, spec.steps = self._config_of(name), steps
            network = build_network(job.cfg, name, weights)
            cannot_name = name == "lesions" and not self.recipe.light and needs_disease_head(own)
            diseases = () if cannot_name else own.diseases
            trained[name] = TrainedStage(spec, network, own.lesion_classes, diseases)
        samples = OOD_SAMPLES / np.sqrt(leaves) if self.recipe.light else OOD_SAMPLES / 8
        if self.steps:  # a very short run is a trial, and should end soon
            samples = min(samples, max(sum(self.steps.values()) * 0.15, 12))
        return self._finish(trained, fullest, int(samples), deadline)

    def _train(self, jobs: Mapping[StageName, StageJob], deadline: Deadline) -> None:
        """Against the clock on a CPU, the longest stage trains beside the others."""

        def turns(names: list[StageName]) -> list[Turn]:
            spare = len(jobs) * (EXPORT_STEPS if self.recipe.light else HEAVY_EXPORT_STEPS)
            return [
                (
                    replace(jobs[name], spare_steps=spare * (name == names[-1])),
                    self.recipe.time_shares(names[number:], deadline.seconds_left)[name],
                )
                for number, name in enumerate(names)
            ]

        shares = self.recipe.time_shares(self.stages, deadline.seconds_left)
        here, cores = self.stages, torch.get_num_threads()
        with ExitStack() as stack:
            in_parallel = self.device == "cpu" and min(cores, len(here)) > 1
            if in_parallel and SIDE_BY_SIDE_SECONDS < deadline.seconds_left < inf:
                here = [max(shares, key=shares.__getitem__)]
                others = [name for name in self.stages if name not in here]
                threads = min(max(round(cores * (1 - shares[here[0]])), 1), cores - 1)
                console.print(f"Training {' and '.join(others)} alongside {here[0]}.")
                stack.enter_context(training_aside(turns(others), deadline, threads))
            for name, (job, share) in zip(here, turns(here), strict=True):
                job.train((self.steps or {}).get(name), deadline.share(share))

    def _config_of(self, name: StageName) -> str:
        """A paper's stage that starts from stored weights keeps the config that they are for."""
        earlier = self.start_from.manifest if self.start_from else None
        same = (
            earlier and not self.recipe.light and RECIPES.get(earlier.recipe or "") is self.recipe
        )
        stage = earlier.stages.get(name) if earlier and same else None
        return stage.config if stage and stage.config else self.recipe.stages[name][0]

    @cached_property
    def _backgrounds(self) -> list[Picture]:
        return load_backgrounds(self.backgrounds, "train")

    def _job(
        self,
        name: StageName,
        labels: LabelSet,
        folder: Path,
        leaf_side: int,
        crops: CropCache | None,
    ) -> StageJob:
        config = self._config_of(name)
        earlier = self.start_from.manifest.stages.get(name) if self.start_from else None
        # A stage that starts from stored weights keeps the architecture that they are for.
        revision = earlier.revision if earlier and earlier.config == config else 0
        if self.recipe.light:
            revision = 0
        cfg = shipped_config(
            config_of_revision(config, revision),
            labels.lesion_classes,
            labels.diseases,
            photos=labels.photos,
            data_root=folder / "dataset",
        )
        cfg.randomness.seed = self.seed
        if not self.pretrained and "pretrained" in cfg.model.backbone:
            cfg.model.backbone.pretrained = False
        if self.recipe.light:
            cfg.train_dataloader.dataset.leaf_side = leaf_side
            if name == "lesions":
                cfg.stage.side = leaf_side
                if "classifier" in self.stages or not needs_disease_head(labels):
                    cfg.model.pop("auxiliary_head", None)
        weights = self._starting_weights(name, len(labels.lesion_classes))
        if weights and self.recipe.light:
            cfg.optim_wrapper.paramwise_cfg.backbone_is_trained = True
            if name == "lesions" and self.start_from and self.start_from.manifest.norms:
                cfg.optim_wrapper.optimizer.lr *= REFIT_RATE
        dataset_args = {"crops": crops, "backgrounds": self._backgrounds} if crops else {}
        return StageJob(name, cfg, folder / name, weights, dataset_args, self.device)

    def _starting_weights(self, name: StageName, lesion_classes: int) -> Weights | None:
        if self.recipe.light:
            return light_weights(self.start_from, name, lesion_classes, pretrained=self.pretrained)
        if not self.start_from:
            return None
        config, earlier = self._config_of(name), self.start_from.manifest.stages.get(name)
        if earlier and earlier.weights and earlier.config == config:
            return safetensors.torch.load(self.start_from.read(earlier.weights))
        console.print(f"{self.start_from.name} has no such {name} stage: it starts afresh.")
        return None

    def _finish(
        self,
        trained: Mapping[StageName, TrainedStage],
        labels: LabelSet,
        samples: int,
        deadline: Deadline,
    ) -> FinishedModel:
        order: tuple[StageName, ...] = "lesions", "outline", "classifier", "detector"
        judge = min(trained, key=order.index)
        photos = [photo for photo in labels.photos if TRAINS[judge](photo)]
        model = finish(
            trained,
            [photo.path for photo in photos],
            samples=samples,
            kept=KeptStages(self.start_from, self.kept) if self.start_from else None,
            deadline=deadline,
        )
        complete = [photo for photo in photos if photo.has_outlines and photo.has_lesions]
        if self.recipe.light and "lesions" in trained and complete:
            chosen = np.random.default_rng(0).permutation(len(complete))[: samples // 2]
            shift = balancing_shift(model.cascade, [complete[n] for n in chosen], deadline)
            model.cascade.manifest.stages["lesions"].lesion_shift = shift
        return model


def _seconds_to_read(photo: LabelledPhoto) -> float:
    started = time.monotonic()
    open_photo(photo.path).pixels()
    photo.masks()
    return time.monotonic() - started
