"""Writing an adapted model: the starting model's files, under a new manifest."""

from collections.abc import Mapping, Sequence, Set
from pathlib import Path

from mm_leafdisease.tool.adaptation.familiarity import FOLDS, detector_for, gives_names
from mm_leafdisease.tool.adaptation.weights import Weights
from mm_leafdisease.tool.cascade.pipeline import Cascade
from mm_leafdisease.tool.cascade.stage import Floats
from mm_leafdisease.tool.model_folder import ModelFolder, file_name, write_model_folder


def write_adapted_model(
    out: Path,
    folder: ModelFolder,
    start: Cascade,
    *,
    weights: Weights | None,
    embeddings: Sequence[Sequence[Floats]],
    record: Mapping[str, object],
    trained_on: Set[str],
) -> list[str]:
    """Make the leaves of `embeddings`, by photo, familiar. Return what else changes for the user.

    With no `weights`, the lesions stay as `start`, the model in `folder`, finds them.
    """
    manifest, files, changes = folder.manifest.model_copy(deep=True), {}, []
    lesions = manifest.stages["lesions"]
    if weights is not None:
        lesions.correction = tuple(weights.round(4).tolist())
    if len(embeddings) >= (1 if start.ood else FOLDS):
        content = detector_for(start.ood, embeddings).to_bytes()
        manifest.norms = file_name("norms", ".npy", content)
        files[manifest.norms] = content
        changes.append("Leaves like these are now familiar, and others are flagged unfamiliar.")
        if gives_names(start):
            lesions.unnamed = True
            manifest.stages.pop("classifier", None)
            changes.append(
                "The starting model's disease names are for another crop: none is given."
            )
    manifest.training["adaptations"] = [*manifest.training.get("adaptations", ()), record]
    manifest.learnt_from = sorted({*manifest.learnt_from, *trained_on})
    files |= {name: folder.read(name) for name in manifest.files if name not in files}
    write_model_folder(out, manifest, files)
    return changes
