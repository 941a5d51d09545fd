"""The hidden folder in which a fit keeps its progress, so that it can be resumed."""

import hashlib
import json
import shutil
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.labels.truth import LabelledPhoto, LabelSet
from mm_leafdisease.utils.files import write_whole
from mm_leafdisease.utils.progress import console
from mm_leafdisease.utils.threads import map_in_threads

WORKSPACE = ".fitting"


def open_workspace(
    out: Path, settings: Mapping[str, Any], splits: Mapping[str, LabelSet], *, overwrite: bool
) -> Path:
    """Make the folder, or accept an unfinished one if it is of this very run."""
    folder = out / WORKSPACE
    record = folder / "settings.json"
    wanted = json.loads(json.dumps({**settings, "labels": _fingerprint(splits)}))
    if record.is_file() and has_progress(folder):
        stored = json.loads(record.read_bytes())
        changed = [key for key, value in wanted.items() if stored.get(key) != value]
        if not changed:
            console.print(f"Resuming the unfinished fit in {out}.")
            return folder
        if not overwrite:
            raise InputError(
                f"{out} holds an unfinished fit with other {', '.join(changed)}. Repeat that "
                "command to resume, or add --overwrite to start again."
            )
    close_workspace(out)
    write_whole(record, json.dumps(wanted))
    return folder


def has_progress(workspace: Path) -> bool:
    return any(path.suffix in (".pth", ".safetensors") for path in workspace.rglob("*"))


def close_workspace(out: Path) -> None:
    # The record goes first: without it, whatever a kill leaves behind is never resumed.
    (out / WORKSPACE / "settings.json").unlink(missing_ok=True)
    shutil.rmtree(out / WORKSPACE, ignore_errors=True)


def _fingerprint(splits: Mapping[str, LabelSet]) -> str:
    def summary(photo: LabelledPhoto) -> str:
        sums = zlib.crc32(photo.path.read_bytes()), zlib.crc32(photo.masks().classes.tobytes())
        return repr((photo.name, photo.leaves, photo.disease, sums))

    summaries = [
        (
            labels.lesion_classes,
            list(map_in_threads(summary, labels.photos, threads=labels.threads)),
        )
        for labels in splits.values()
    ]
    return hashlib.sha256(repr(summaries).encode()).hexdigest()
