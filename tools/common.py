"""What the scripts in this folder share."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from mmengine.config import Config, DictAction

from mm_leafdisease import InputError
from mm_leafdisease.engine.input_size import set_input_size
from mm_leafdisease.engine.schedule import set_steps
from mm_leafdisease.tool.cli.process import tune_process


def parser(description: str | None, *, many_configs: bool = False) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("config", nargs="+" if many_configs else None, type=Path)
    arguments.add_argument("--work-dir", help="for logs and checkpoints; default under work_dirs/")
    arguments.add_argument(
        "--cfg-options", nargs="+", action=DictAction, default={}, help="overrides, as key=value"
    )
    if not many_configs:
        arguments.add_argument(
            "--launcher", choices=["none", "pytorch", "slurm", "mpi"], default="none"
        )
    return arguments


def read_config(path: Path, args: argparse.Namespace) -> Config:
    if not path.is_file():
        raise InputError(f"{path}: no such config. Check the path.")
    cfg = Config.fromfile(path)
    if getattr(args, "steps", None) is not None:
        set_steps(cfg, args.steps)
    if getattr(args, "size", None) is not None:
        set_input_size(cfg, args.size)
    cfg.merge_from_dict(args.cfg_options)
    cfg.launcher = getattr(args, "launcher", "none")
    cfg.work_dir = args.work_dir or cfg.get("work_dir") or f"work_dirs/{path.stem}"
    cfg.setdefault("runner_type", "LeafRunner")
    return cfg


def run(main: Callable[[], None]) -> None:
    tune_process()
    try:
        main()
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
