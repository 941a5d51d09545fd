"""The stages that a new model takes over from its starting model, as they are."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from mm_leafdisease.tool.cascade.loading import load_exported_stage
from mm_leafdisease.tool.cascade.stage import Stage
from mm_leafdisease.tool.model_folder import Manifest, ModelFolder, StageName


def stages_to_keep(earlier: Manifest, trained: Collection[StageName]) -> list[StageName]:
    """Those that are not trained, and still fit with those that are."""
    # A detector serves its own outline network, and names belong to the lesions they were for.
    replaced_with = {"detector": "outline", "classifier": "lesions"}
    return [n for n in earlier.stages if n not in trained and replaced_with.get(n) not in trained]


@dataclass(frozen=True)
class KeptStages:
    folder: ModelFolder
    names: Collection[StageName]

    @cached_property
    def networks(self) -> dict[StageName, Stage]:
        return {name: load_exported_stage(self.folder, name) for name in self.names}

    def added_to(self, manifest: Manifest) -> Manifest:
        """`manifest` with these stages, and with the names that they give."""
        earlier = self.folder.manifest
        stages = {name: earlier.stages[name] for name in self.names} | manifest.stages
        merged = manifest.model_copy(update={"stages": stages})
        if "lesions" in self.names:
            # Only leaves like those that the lesion network was trained on are familiar to it.
            merged.lesion_classes, merged.norms = earlier.lesion_classes, earlier.norms
        if {"lesions", "classifier"} & set(self.names) and "classifier" not in manifest.stages:
            merged.diseases = earlier.diseases
        return merged
