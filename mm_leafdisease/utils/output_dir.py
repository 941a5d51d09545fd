"""Checking, before any work, that a command can write in its --out without loss."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from mm_leafdisease.errors import InputError


def check_output_dir(
    out: Path,
    names: Iterable[str],
    *,
    overwrite: bool,
    inputs: Sequence[Path] = (),
    foreign: Iterable[str] = (),
) -> None:
    """Refuse to replace any of `names` in `out` without `overwrite`.

    `inputs` are never replaced, and `out` must hold none of `foreign`, whatever `overwrite` says.
    """
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Give a folder for --out.")
    taken = [name for name in names if (out / name).exists()]
    for name in taken:
        if any(given.exists() and given.samefile(out / name) for given in inputs):
            raise InputError(
                f"{out / name} is an input, and would be replaced. Choose another --out."
            )
    for name in foreign:
        if (out / name).exists():
            raise InputError(f"{out} holds other files, such as {name}. Choose another --out.")
    if taken and not overwrite:
        raise InputError(
            f"{out} already holds {', '.join(taken)}. Add --overwrite, or choose another --out."
        )
