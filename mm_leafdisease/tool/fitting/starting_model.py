"""The model that a fit starts from: which stages it keeps, and the weights of the others."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from mm_leafdisease.tool.cascade.loading import load_exported
from mm_leafdisease.tool.fitting.recipes import TRAINS, Recipe
from mm_leafdisease.tool.imaging.photo import open_photo
from mm_leafdisease.tool.imaging.regions import box_ious
from mm_leafdisease.tool.labels.truth import LabelledPhoto, LabelSet
from mm_leafdisease.tool.model_folder import ModelFolder, StageName, open_model_folder
from mm_leafdisease.tool.structures import FIRST_LESION
from mm_leafdisease.utils.threads import map_in_threads

if TYPE_CHECKING:
    from torch import Tensor

GENERAL_MODEL = "builtin:leaf"
CHECKED_PHOTOS, FOUND_IOU, FOUND_SHARE = 30, 0.8, 0.9
LOGITS_PER_CLASS = 4  # in LightHead's last layer


def general_model(recipe: Recipe) -> ModelFolder:
    """`builtin:leaf`, set to look for leaves at the recipe's size."""
    model = open_model_folder(GENERAL_MODEL)
    manifest = model.manifest.model_copy(deep=True)
    manifest.stages["outline"].side = recipe.outline_side
    return replace(model, manifest=manifest)


def keeps_outline(
    model: ModelFolder, recipe: Recipe, stages: list[StageName], steps: object, labels: LabelSet
) -> bool:
    """Training an outline stage that is right already costs time, and its skill on other photos."""
    if "outline" not in model.manifest.stages or "outline" not in stages or len(stages) == 1:
        return False
    earlier = model.manifest.stages
    for_clutter = earlier["outline"].tells_leaves_apart or "detector" in earlier
    if "detector" in recipe.stages and not for_clutter:
        return False
    return "outline" not in steps if isinstance(steps, Mapping) else finds_the_leaves(model, labels)


def finds_the_leaves(model: ModelFolder, labels: LabelSet) -> bool:
    """And few that the labels do not have."""
    cascade = load_exported(model)

    def counts(photo: LabelledPhoto) -> tuple[int, int]:
        found = [leaf.bounds for leaf in cascade.forward(open_photo(photo.path))]
        true = [leaf.box_xyxy for leaf in photo.leaves]
        matched = (box_ious(true, found).max(1) >= FOUND_IOU).sum() if found else 0
        return matched, max(len(true), len(found))

    photos = list(filter(TRAINS["outline"], labels.photos))
    sample = photos[:: -(-len(photos) // CHECKED_PHOTOS)]
    matched, leaves = np.sum(list(map_in_threads(counts, sample, threads=labels.threads)), axis=0)
    return bool(matched >= FOUND_SHARE * leaves)


def light_weights(
    model: ModelFolder | None, name: StageName, lesion_classes: int, *, pretrained: bool
) -> Mapping[str, "Tensor"] | None:
    """For a light stage: those of `model` if it has that network, or else of `builtin:leaf`."""
    from safetensors.torch import load

    pretrained = pretrained or model is not None
    for source in filter(None, [model, open_model_folder(GENERAL_MODEL) if pretrained else None]):
        spec = source.manifest.stages.get(name)
        if not (spec and spec.weights and spec.config and spec.config.startswith("recipes/")):
            continue
        if name == "outline" and not spec.tells_leaves_apart:
            continue
        weights = load(source.read(spec.weights))
        if name == "lesions" and len(source.manifest.lesion_classes) == 1:
            # Each lesion class starts as a lesion of any kind.
            blocks = np.arange(LOGITS_PER_CLASS * (FIRST_LESION + 1)).reshape(-1, LOGITS_PER_CLASS)
            rows = blocks.repeat([1] * FIRST_LESION + [lesion_classes], 0).ravel()
            weights |= {k: v[rows] for k, v in weights.items() if "decode_head.conv_seg" in k}
        return weights
    if not pretrained or name != "detector":  # which has the outline network's backbone
        return None
    outline = light_weights(None, "outline", 0, pretrained=True) or {}
    return {key: values for key, values in outline.items() if key.startswith("backbone.")}
