"""Which stages a recipe has, and which of them these labels can train."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.labels.truth import LabelledPhoto, LabelSet
from mm_leafdisease.tool.model_folder import StageName
from mm_leafdisease.tool.structures import HEALTHY

MIN_STAGE_SECONDS = 15


@dataclass(frozen=True)
class Recipe:
    stages: dict[StageName, tuple[str, float]]  # a shipped config, and its share of the time
    light: bool = False  # small networks that train on `LeafSamples`, from crops in memory
    minutes: float | None = None  # None: the configs' own schedules
    outline_side: int = 0  # for an outline stage that is kept from `builtin:leaf`

    @property
    def leaf_seconds(self) -> float:
        """Set aside for measuring each held-out leaf."""
        return 0.03 if self.light else 0.15

    def time_shares(self, stages: list[StageName], seconds: float) -> dict[StageName, float]:
        """In a short run, a stage with a small share still gets enough to learn anything."""
        total = sum(self.stages[name][1] for name in stages)
        least = min(MIN_STAGE_SECONDS / max(seconds, 1), 1 / 3)
        shares = {name: max(self.stages[name][1] / total, least) for name in stages}
        return {name: share / sum(shares.values()) for name, share in shares.items()}


RECIPES = {
    "field": Recipe(
        {
            "detector": ("recipes/field_detector.py", 0.5),
            "outline": ("recipes/field_outline.py", 0.3),
            "lesions": ("recipes/field_lesions.py", 0.7),
            "classifier": ("recipes/light_classifier.py", 0.3),
        },
        light=True,
        minutes=20,
        outline_side=224,
    ),
    "plain": Recipe(
        {
            "outline": ("recipes/plain_outline.py", 0.15),
            "lesions": ("recipes/plain_lesions.py", 0.85),
            "classifier": ("recipes/light_classifier.py", 0.3),
        },
        light=True,
        minutes=10,
        outline_side=160,
    ),
    "ls-aspp": Recipe({"outline": ("leaf_aspp.py", 1), "lesions": ("spot_aspp.py", 2.5)}),
    "kiwi": Recipe(
        {
            "detector": ("yolox_leaf.py", 1),
            "lesions": ("axial_deeplabv3plus.py", 3),
            "classifier": ("leaf_classifier.py", 0.4),
        }
    ),
}


def is_named(photo: LabelledPhoto) -> bool:
    if photo.has_boxes:
        return any(leaf.disease for leaf in photo.leaves)
    return bool(photo.disease)


TRAINS: dict[StageName, Callable[[LabelledPhoto], bool]] = {
    "detector": lambda photo: photo.has_boxes and bool(photo.leaves),
    "outline": lambda photo: photo.has_outlines and bool(photo.leaves),
    "lesions": lambda photo: photo.has_lesions,
    "classifier": is_named,
}


def recipe_named(name: str) -> Recipe:
    if name not in RECIPES:
        raise InputError(f"There is no recipe {name!r}. Choose one of {', '.join(RECIPES)}.")
    return RECIPES[name]


def needs_disease_head(labels: LabelSet) -> bool:
    """Not if the lesions already tell the disease: one disease only, or a class for each."""
    sick = set(labels.diseases) - {HEALTHY}
    if not labels.lesion_classes:
        return len(labels.diseases) > 1
    return len(sick) > 1 and not sick <= set(labels.lesion_classes)


def stages_to_train(recipe: Recipe, labels: LabelSet) -> list[StageName]:
    trained = [name for name in recipe.stages if any(map(TRAINS[name], labels.photos))]
    if not labels.lesion_classes and "lesions" in trained:
        trained.remove("lesions")
    # A light outline network finds leaves itself, but cannot be trained on boxes.
    boxed = filter(TRAINS["detector"], labels.photos)
    if recipe.light and "detector" in trained and all(photo.has_outlines for photo in boxed):
        trained.remove("detector")
    if "classifier" in trained:
        # A light lesion network names diseases itself, if it sees every named leaf.
        covered = all(photo.has_lesions for photo in labels.photos if is_named(photo))
        shared = "lesions" in trained and covered
        if len(labels.diseases) < 2 or (recipe.light and shared):
            trained.remove("classifier")
    if not trained:
        raise InputError(
            "These labels train no stage of this recipe, which needs "
            f"{', '.join(recipe.stages)} labels. For boxes alone, use --recipe field."
        )
    return trained


def describe_stages(
    recipe: Recipe, stages: list[StageName], kept: list[StageName], labels: LabelSet
) -> str:
    """What each stage is trained on, for the user."""
    lines = []
    for name in dict.fromkeys([*recipe.stages, *kept]):
        sources = Counter(Path(p.source).name for p in labels.photos if TRAINS[name](p))
        summary = ", ".join(f"{count} photos of {source}" for source, count in sources.items())
        if name in kept:
            why = "its leaves will do" if sources and name != "classifier" else "no labels"
            summary = f"{why}: kept from the starting model"
        elif name == "detector" and sources and name not in stages:
            continue
        elif name not in stages:
            named = name == "classifier" and "lesions" in stages and len(labels.diseases) > 1
            summary = f"{summary}, within the lesion stage" if named else "no labels: left out"
        lines.append(f"  {name + ':':<12}{summary}")
    return "\n".join(["Each stage is trained on:", *lines])
