"""Choosing where networks run. Apple's MPS is never used: its gradients have been wrong."""

import os
import re
import warnings

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.apis.full_install import require_full_install


def check_device(device: str | None) -> str:
    """`cpu`, unless a GPU is asked for; then its `cuda:N`, once it has been seen to work."""
    if device in (None, "cpu"):
        return "cpu"
    if not re.fullmatch(r"cuda(:\d+)?", str(device)):
        raise InputError(f"--device is {device!r}: give cpu, cuda or cuda:N.")
    require_full_install(f"--device {device}")
    import torch

    if not torch.cuda.is_available():
        raise InputError(f"--device is {device}, but torch finds no NVIDIA GPU. Use --device cpu.")
    rank = int(os.environ.get("LOCAL_RANK", 0))
    gpu = f"cuda:{rank % torch.cuda.device_count()}" if device == "cuda" else str(device)
    try:  # a card that this build of torch has no kernels for fails only when it is used
        ones = torch.ones(1, 8, 8, 8, device=gpu)
        torch.nn.functional.conv2d(ones, ones).relu().item()
    except RuntimeError as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"torch cannot run on {gpu} ({cause}). Use --device cpu.") from error
    return gpu


def training_device(device: str | None) -> str:
    """As `check_device`, but a GPU that works is taken without being asked for."""
    if device is not None:
        return check_device(device)
    try:
        with warnings.catch_warnings(action="ignore"):
            return check_device("cuda")
    except InputError:
        return "cpu"
