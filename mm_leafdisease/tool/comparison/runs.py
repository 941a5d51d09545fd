"""Train a set of configs under several seeds, resuming wherever it last stopped."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from copy import deepcopy
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

import torch
from mmengine.config import Config
from mmengine.runner import Runner

from mm_leafdisease.engine.hooks.checkpoint_hook import latest_checkpoint
from mm_leafdisease.engine.runner import LeafRunner
from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.comparison.table import write_table
from mm_leafdisease.tool.dataset_folder.index import read_index
from mm_leafdisease.tool.own_output import is_dataset
from mm_leafdisease.utils.files import write_whole

SCORES = "scores.json"
TIMED_PASSES = 5


def compare(configs: Mapping[str, Config], seeds: Sequence[int], out: Path) -> str:
    """Run each config in `out/<name>/seed_<n>`, and return the table, also written in `out`.

    The table is rewritten after each run. The first config is the baseline.
    """
    runs: dict[str, list[dict[str, Any]]] = {name: [] for name in configs}
    table = ""
    for seed in seeds:  # Outermost, so that a table cut short is still a fair one.
        for name, cfg in configs.items():
            runs[name].append(_run(_seeded(cfg, seed), out / name / f"seed_{seed}"))
            table = write_table(runs, out)
    return table


def _seeded(cfg: Config, seed: int) -> Config:
    cfg = deepcopy(cfg)
    cfg.merge_from_dict({"randomness.seed": seed, "work_dir": None})
    return cfg


def _run(cfg: Config, folder: Path) -> dict[str, Any]:
    _claim(folder, cfg)
    scores_file = folder / SCORES
    if not scores_file.is_file():
        cfg.work_dir = str(folder)
        cfg.experiment_name = f"{folder.parent.name}_{folder.name}"
        cfg.resume = latest_checkpoint(folder) is not None
        runner = LeafRunner.from_cfg(cfg)
        runner.train()
        scores = runner.test() | {
            "seed": runner.seed,
            "view": cfg.test_dataloader.dataset.get("view"),
            "steps": runner.max_iters,
            "parameters_M": sum(weights.numel() for weights in runner.model.parameters()) / 1e6,
            "ms_per_photo": _ms_per_photo(runner),
        }
        write_whole(scores_file, json.dumps(scores, indent=2, default=float))
    return json.loads(scores_file.read_bytes())


def _claim(folder: Path, cfg: Config) -> None:
    """A folder belongs to one config and one dataset, so a table never mixes old runs with new."""
    root = Path(cfg.get("data_root") or folder)
    data = read_index(root).model_dump_json() if is_dataset(root) else ""
    fingerprint = hashlib.sha256((cfg.pretty_text + data).encode()).hexdigest()
    stamp = folder / "fingerprint.txt"
    has_work = latest_checkpoint(folder) or (folder / SCORES).is_file()
    if has_work and not (stamp.is_file() and stamp.read_text() == fingerprint):
        raise InputError(
            f"{folder}: was trained with other settings or data. "
            "Choose another --work-dir, or remove that folder."
        )
    write_whole(stamp, fingerprint)


@torch.no_grad()
def _ms_per_photo(runner: Runner) -> float:
    """From a loaded batch to its predictions, in torch."""
    batch = next(iter(runner.test_dataloader))
    seconds = []
    for _ in range(TIMED_PASSES):
        start = perf_counter()
        runner.model.test_step(batch)[-1].cpu()  # The copy waits for a GPU to finish.
        seconds.append(perf_counter() - start)
    return 1000 * median(seconds) / len(batch["inputs"])
