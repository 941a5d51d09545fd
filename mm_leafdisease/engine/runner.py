"""MMEngine's Runner, made safe to resume and able to use a chosen device or several CPU cores."""

from pathlib import Path
from typing import Any, Self

from mmengine.config import Config
from mmengine.device import get_device
from mmengine.dist import is_distributed, master_only
from mmengine.logging import MMLogger, print_log
from mmengine.model import revert_sync_batchnorm
from mmengine.registry import MODEL_WRAPPERS, RUNNERS
from mmengine.runner import Runner
from timm.layers import convert_sync_batchnorm
from torch import distributed, nn

from mm_leafdisease.engine.hooks.checkpoint_hook import latest_checkpoint
from mm_leafdisease.errors import InputError
from mm_leafdisease.utils.files import replacing

AMP, AMP_OPTIONS = "AmpOptimWrapper", ("loss_scale", "dtype", "use_fsdp")


def device_of(cfg: Config) -> str:
    # On Apple's MPS, channels-last BatchNorm has given wrong gradients.
    return str(cfg.get("device") or ("cpu" if get_device() == "mps" else get_device()))


@RUNNERS.register_module()
class LeafRunner(Runner):
    """Chosen by `runner_type`, which the toolboxes' own training scripts honour.

    The config's `device` key ("cpu", "cuda", "cuda:1") holds the run to that device. Without it,
    the device is MMEngine's choice, but the CPU in place of Apple's MPS. Several processes on
    GPUs each take the GPU of their rank.
    """

    _load_from: str | None

    @classmethod
    def from_cfg(cls, cfg: Config) -> Self:
        cfg = cfg.copy()
        cfg.merge_from_dict(
            {"runner_type": cls.__name__, "default_hooks.guard.type": "CheckpointGuardHook"}
        )
        if (cfg.get("train_cfg") or {}).get("type") == "IterBasedTrainLoop":
            cfg.merge_from_dict({"train_cfg.type": "NoReplayTrainLoop"})
        if device_of(cfg) == "cpu" and (cfg.get("optim_wrapper") or {}).get("type") == AMP:
            print_log("--amp needs a GPU, and is ignored.", "current")
            cfg.optim_wrapper = {
                key: value for key, value in cfg.optim_wrapper.items() if key not in AMP_OPTIONS
            } | {"type": "OptimWrapper"}
        return super().from_cfg(cfg)

    @property
    def device(self) -> str:
        return device_of(self.cfg)

    def setup_env(self, env_cfg: dict) -> None:
        if self.launcher == "pytorch" and self.device == "cpu" and not is_distributed():
            distributed.init_process_group("gloo")  # Upstream would select a CUDA device first.
        super().setup_env(env_cfg)

    def build_logger(self, *args: Any, **options: Any) -> MMLogger:
        # MMEngine does not offer the plain FileHandler. With no size limit, this one acts as it.
        in_utf8 = {"type": "RotatingFileHandler", "encoding": "utf-8"}
        return super().build_logger(*args, **{"file_handler_cfg": in_utf8, **options})

    def register_hook(self, hook: Any, priority: Any = None) -> None:
        if isinstance(hook, dict) and hook.get("type") == "CheckpointHook":
            hook = {**hook, "type": "LeafCheckpointHook"}
        super().register_hook(hook, priority)

    def wrap_model(self, model_wrapper_cfg: dict | None, model: nn.Module) -> nn.Module:
        if self.distributed and self.device != "cpu":
            # Upstream's converter drops the activation from timm's fused norm layers.
            if self.cfg.pop("sync_bn", None):
                model = convert_sync_batchnorm(model)
            return super().wrap_model(model_wrapper_cfg, model)
        model = revert_sync_batchnorm(model.to(self.device))
        if not self.distributed:
            return model
        defaults = {
            "type": "MMDistributedDataParallel",
            "broadcast_buffers": False,
            "find_unused_parameters": self.cfg.get("find_unused_parameters", False),
        }
        return MODEL_WRAPPERS.build(defaults | {**(model_wrapper_cfg or {}), "module": model})

    def resume(self, filename: str, *args: Any, **options: Any) -> None:
        super().resume(filename, *args, **{"map_location": self.device, **options})

    def load_or_resume(self) -> None:
        if self._resume and not self._has_loaded:
            self._load_from = self._checkpoint_to_resume()
        source = self._load_from
        if source and "://" not in source and not Path(source).expanduser().is_file():
            raise InputError(f"{source}: no such checkpoint. Check the path.")
        super().load_or_resume()

    def _checkpoint_to_resume(self) -> str:
        """The work_dir's own progress comes before a `load_from` that the run only started from."""
        named, latest = self._load_from, latest_checkpoint(self.work_dir)
        if named and (not latest or Path(named).resolve().parent == latest.resolve().parent):
            return named
        if not latest:
            raise InputError(
                f"{self.work_dir}: holds no checkpoint to resume. "
                "Check --work-dir, or drop --resume to start from the beginning."
            )
        if named:
            self.logger.warning(f"Resuming this folder's own {latest.name}, not {named}.")
        return str(latest)

    @master_only
    def save_checkpoint(self, out_dir: str, filename: str, *args: Any, **options: Any) -> None:
        if "://" in str(out_dir):
            super().save_checkpoint(out_dir, filename, *args, **options)
            return
        with replacing(Path(out_dir) / filename) as scratch:
            super().save_checkpoint(str(scratch.parent), scratch.name, *args, **options)
