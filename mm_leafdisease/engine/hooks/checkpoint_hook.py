"""The `last_checkpoint` file of a work_dir: writing it, and finding what it names."""

from contextlib import suppress
from pathlib import Path, PureWindowsPath

from mmengine.dist import is_main_process
from mmengine.hooks import CheckpointHook
from mmengine.registry import HOOKS
from mmengine.runner import Runner

from mm_leafdisease.utils.files import write_whole

POINTER = "last_checkpoint"


@HOOKS.register_module()
class LeafCheckpointHook(CheckpointHook):
    """MMEngine's, with `last_checkpoint` in UTF-8. LeafRunner puts it in that one's place."""

    def _save_checkpoint_with_step(self, runner: Runner, step: int, meta: dict) -> None:
        # Upstream ends by writing the path in the locale's encoding, which may not hold it.
        with suppress(UnicodeEncodeError):
            super()._save_checkpoint_with_step(runner, step, meta)
        if is_main_process():
            write_whole(Path(runner.work_dir, POINTER), str(self.last_ckpt))


def in_folder(folder: str | Path, stored_path: str) -> Path:
    """The file of that name in `folder`: a copied work_dir still names the one it came from."""
    return Path(folder) / PureWindowsPath(stored_path).name  # which splits on either slash


def latest_checkpoint(work_dir: str | Path) -> Path | None:
    """The checkpoint that `work_dir` can be resumed from, if any."""
    pointer = Path(work_dir, POINTER)
    if not pointer.is_file():
        return None
    checkpoint = in_folder(work_dir, pointer.read_text("utf-8", errors="replace").strip())
    if checkpoint.is_file():
        return checkpoint
    # MMEngine empties the pointer before it rewrites it, and may be killed in between.
    saved = Path(work_dir).glob("iter_*[0-9].pth")
    return max(saved, key=lambda path: (len(path.name), path.name), default=None)
