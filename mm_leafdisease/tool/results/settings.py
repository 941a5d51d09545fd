"""What decides the content of a results folder, other than the photos."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import inf

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.own_output import OUTPUT_FOLDERS

OUTPUTS = (*OUTPUT_FOLDERS, "report")
_MM_PER_INCH = 25.4


@dataclass(frozen=True, kw_only=True)
class Settings:
    """A run may resume only one whose settings are equal."""

    model: str  # name and hash
    lesion_classes: list[str]
    save: list[str]
    px_per_mm: float | None
    grade_bounds: list[float] | None


def parse_outputs(save: str | Iterable[str]) -> list[str]:
    """The outputs asked for, in a fixed order."""
    names = {name.strip().lower() for name in (save.split(",") if isinstance(save, str) else save)}
    if names != {"none"} and not names <= set(OUTPUTS):
        raise InputError(
            f"--save {','.join(sorted(names))} is not understood. "
            f"Give any of {','.join(OUTPUTS)}, or none alone."
        )
    return [name for name in OUTPUTS if name in names]


def parse_px_per_mm(dpi: float | None, px_per_mm: float | None) -> float | None:
    """The photos' scale, if the user gave one."""
    if dpi is not None and px_per_mm is not None:
        raise InputError("--dpi and --px-per-mm both set the scale. Give one of them.")
    for option, value in (("--dpi", dpi), ("--px-per-mm", px_per_mm)):
        if value is not None and not 0 < value < inf:
            raise InputError(f"{option} {value:g} is not a scale. Give a number above 0.")
    return px_per_mm if dpi is None else dpi / _MM_PER_INCH
