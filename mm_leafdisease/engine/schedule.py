"""Change how long a config trains."""

from mmengine.config import Config, ConfigDict

from mm_leafdisease.errors import InputError

LEAST_INTERVAL = 50  # steps; a short run must not spend its time on checkpoints and validation


def set_steps(cfg: Config | ConfigDict, steps: int) -> None:
    """Make `cfg` train for `steps`, with its schedulers and intervals stretched to match.

    YOLOX's phases are shares of the run and follow by themselves. Inside a config file, pass
    `_base_`.
    """
    if steps < 1:
        raise InputError(f"Cannot train for {steps} steps. Give 1 or more.")
    if "max_iters" not in cfg.train_cfg:
        raise InputError("This config trains by epochs, not steps. Change its max_epochs instead.")
    ratio = steps / cfg.train_cfg.max_iters
    cfg.train_cfg.max_iters = steps

    def stretch(owner: dict, key: str, least: int) -> None:
        if (owner.get(key) or 0) > 0:
            owner[key] = max(round(owner[key] * ratio), least)

    hooks = cfg.get("default_hooks", {})
    for owner, key in (cfg.train_cfg, "val_interval"), (hooks.get("checkpoint") or {}, "interval"):
        stretch(owner, key, min(owner.get(key) or 0, LEAST_INTERVAL))
    if logger := hooks.get("logger"):
        logger["interval"] = min(logger.get("interval", 10), steps)
    if schedulers := cfg.get("param_scheduler"):
        schedulers = [schedulers] if isinstance(schedulers, dict) else schedulers
        for scheduler in schedulers:
            for key, least in (("begin", 0), ("end", 0), ("T_max", 1), ("step_size", 1)):
                stretch(scheduler, key, least)
            if "milestones" in scheduler:
                scheduler.milestones = [round(step * ratio) for step in scheduler.milestones]
        # In a very short run, a warm-up shrinks to a step, and would never ramp up.
        cfg.param_scheduler = [
            phase
            for phase in schedulers
            if phase.get("end", steps) - phase.get("begin", 0) >= min(2, steps)
        ]
