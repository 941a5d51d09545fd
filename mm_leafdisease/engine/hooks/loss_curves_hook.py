"""Training and validation loss as a picture, like the cucumber paper's Fig. 9."""

from pathlib import Path
from statistics import fmean
from typing import Any

from matplotlib.figure import Figure
from mmengine.dist import all_gather_object, is_main_process
from mmengine.hooks import Hook
from mmengine.model import is_model_wrapper
from mmengine.registry import HOOKS
from mmengine.runner import Runner

from mm_leafdisease.tool.report.figures import plot_style
from mm_leafdisease.utils.files import replacing


@HOOKS.register_module()
class LossCurvesHook(Hook):
    """Redraw `loss_curves.png` in the work_dir after each validation of a segmentor.

    Both curves are the decode head's loss. They are kept in the checkpoint, so they resume.
    """

    def __init__(self) -> None:
        self.curves: dict[str, list[tuple[int, float]]] = {}
        self.photo_losses: list[float] = []

    def before_train(self, runner: Runner) -> None:
        self.curves = runner.message_hub.get_info("curves") or {"training": [], "validation": []}
        runner.message_hub.update_info("curves", self.curves)

    def after_train_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        self.curves["training"].append((runner.iter + 1, _total(outputs, "decode.loss")))

    def after_val_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        model = runner.model.module if is_model_wrapper(runner.model) else runner.model
        for sample in outputs if self.curves else ():
            losses = model.decode_head.loss_by_feat(sample.seg_logits.data[None], [sample])
            self.photo_losses.append(_total(losses, "loss"))

    def after_val_epoch(self, runner: Runner, metrics: Any = None) -> None:
        if not self.curves:  # Validation without training.
            return
        losses = [loss for share in all_gather_object(self.photo_losses) for loss in share]
        self.photo_losses = []
        self.curves["validation"].append((runner.iter, fmean(losses)))
        if is_main_process():
            self._draw(Path(runner.work_dir) / "loss_curves.png")

    @plot_style()
    def _draw(self, path: Path) -> None:
        figure = Figure(figsize=(6, 4))
        axes = figure.subplots()
        axes.plot(*zip(*self.curves["training"], strict=True), label="training", linewidth=0.8)
        axes.plot(*zip(*self.curves["validation"], strict=True), "o-", label="validation")
        axes.set(xlabel="Step", ylabel="Loss")
        axes.legend()
        with replacing(path) as scratch:
            figure.savefig(scratch, format="png", dpi=120)


def _total(losses: dict, prefix: str) -> float:
    return sum(loss.item() for name, loss in losses.items() if name.startswith(prefix))
