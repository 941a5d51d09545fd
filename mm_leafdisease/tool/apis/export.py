"""Configs and checkpoints from the stock tools in, a model folder out."""

from pathlib import Path

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.apis.full_install import require_full_install
from mm_leafdisease.tool.apis.inferencer import Checkpoint
from mm_leafdisease.tool.imaging.find import find_photos
from mm_leafdisease.tool.imaging.photo import photo_digest
from mm_leafdisease.tool.model_folder import StageName, claim_model_folder
from mm_leafdisease.utils.files import Paths, as_paths


def export(
    *,
    photos: Paths,
    out: str | Path,
    detector: Checkpoint | None = None,
    outline: Checkpoint | None = None,
    lesions: Checkpoint | None = None,
    classifier: Checkpoint | None = None,
    overwrite: bool = False,
) -> Path:
    """Write a model folder from (config, checkpoint) pairs, one for each stage that it has.

    `photos` are training photos. The export is checked against torch on them, and leaves unlike
    them will be flagged `unfamiliar`.
    """
    require_full_install("export")
    from mm_leafdisease.tool.fitting.finishing import finish
    from mm_leafdisease.tool.fitting.trained_stage import load_checkpoints

    claim_model_folder(Path(out), overwrite=overwrite)
    paths = [path for _, path in find_photos(as_paths(photos))]
    given: dict[StageName, Checkpoint | None] = {
        "detector": detector,
        "outline": outline,
        "lesions": lesions,
        "classifier": classifier,
    }
    if not paths:
        raise InputError("--photos holds no photos. Give some of the training photos.")
    model = finish(load_checkpoints(given), paths)
    model.cascade.manifest.learnt_from = sorted(set(map(photo_digest, paths)))
    model.write(Path(out))
    return Path(out)
