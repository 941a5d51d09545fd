"""Checking, before any work, that a command's few files can be written without loss."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from mm_leafdisease.errors import InputError


def check_vacant(
    out: Path, names: Iterable[str], *, inputs: Sequence[Path], overwrite: bool
) -> None:
    """Refuse to replace any of `names` in `out` without `overwrite`, and an input at all."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Give a folder for --out.")
    taken = [out / name for name in names if (out / name).exists()]
    for path in taken:
        if any(given.exists() and path.samefile(given) for given in inputs):
            raise InputError(f"{path} is an input, and would be replaced. Choose another --out.")
    if taken and not overwrite:
        raise InputError(f"{taken[0]} already exists. Add --overwrite, or choose another --out.")
