"""Refuse checkpoints that upstream would load or resume into a silently wrong run."""

from typing import Any

from mmengine.hooks import Hook
from mmengine.model import is_model_wrapper
from mmengine.registry import HOOKS
from mmengine.runner import BaseLoop, Runner

from mm_leafdisease.engine.hooks.checkpoint_hook import in_folder
from mm_leafdisease.errors import InputError

# What a scheduler takes over when it resumes; the rest of its state is its settings.
PROGRESS = {
    "seed",
    "last_step",
    "_global_step",
    "_last_value",
    "best",
    "num_bad_epochs",
    "cooldown_counter",
}
NEW_RUN = "To start a new run from its weights, drop --resume and set load_from to it."


@HOOKS.register_module()
class CheckpointGuardHook(Hook):
    """Testing and resuming need the same network and classes; resuming, the same schedule too.

    Training that only starts from a file (`load_from`) may differ from it.
    """

    priority = "HIGHEST"

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        checkpoint.get("meta", {}).pop("config", None)  # Runner.resume would run it as Python.
        training = isinstance(runner._train_loop, BaseLoop)
        if training and not runner._resume:
            return
        _check_classes(runner, checkpoint)
        _check_weights(runner, checkpoint)
        if training:
            _check_schedule(runner, checkpoint)
            _keep_best_files_here(runner, checkpoint)


def _check_classes(runner: Runner, checkpoint: dict) -> None:
    stored = checkpoint.get("meta", {}).get("dataset_meta", {}).get("classes")
    loops = (runner._train_loop, runner._test_loop, runner._val_loop)
    datasets = [loop.dataloader.dataset for loop in loops if isinstance(loop, BaseLoop)]
    wanted = getattr(datasets[0], "metainfo", {}).get("classes") if datasets else None
    if stored and wanted and list(stored) != list(wanted):
        raise InputError(
            f"{runner._load_from}: trained on the classes {list(stored)}, but the dataset has "
            f"{list(wanted)}. Set LEAF_DATA to a dataset with the same classes, in that order."
        )


def _check_weights(runner: Runner, checkpoint: dict) -> None:
    model = runner.model.module if is_model_wrapper(runner.model) else runner.model
    weights = checkpoint.get("state_dict", checkpoint)
    shapes = {name.removeprefix("module."): tensor.shape for name, tensor in weights.items()}
    unfilled = [
        name
        for name, tensor in model.state_dict().items()
        if shapes.get(name) != tensor.shape and not name.endswith("num_batches_tracked")
    ]
    if unfilled:
        raise InputError(
            f"{runner._load_from}: has no weights that fit {unfilled[0]} ({len(unfilled)} in all), "
            "so it is of another network. Use the config that training wrote beside it."
        )


def _check_schedule(runner: Runner, checkpoint: dict) -> None:
    if "optimizer" not in checkpoint:
        raise InputError(
            f"{runner._load_from}: holds no optimizer state, so it cannot be resumed. {NEW_RUN}"
        )
    schedulers = runner.param_schedulers or []
    if isinstance(schedulers, dict):  # Several optimizers, which no segmentor or detector has.
        return
    current = [scheduler.state_dict() for scheduler in schedulers]
    stored = _settings(checkpoint["optimizer"], checkpoint.get("param_schedulers", []))
    wanted = _settings(runner.optim_wrapper.state_dict(), current)
    for key in sorted(stored.keys() | wanted.keys()):
        if stored.get(key) != wanted.get(key):
            raise InputError(
                f"{runner._load_from}: its schedule has {key} = {stored.get(key)}, the config's "
                f"{wanted.get(key)}, and resuming would keep the old one. {NEW_RUN}"
            )


def _settings(optimizer: dict, schedulers: list[dict]) -> dict[str, Any]:
    rates = {group.get("initial_lr", group["lr"]) for group in optimizer["param_groups"]}
    return {"learning rate": sorted(rates)} | {
        f"param_scheduler.{index}.{key}": value
        for index, state in enumerate(schedulers)
        for key, value in state.items()
        if key not in PROGRESS
    }


def _keep_best_files_here(runner: Runner, checkpoint: dict) -> None:
    """The next best score deletes the file named here, which must not be in another folder."""
    notes = checkpoint["message_hub"]["runtime_info"]
    for key in notes:
        if key.startswith("best_ckpt"):
            notes[key] = str(in_folder(runner.work_dir, notes[key]))
