"""CSV that opens right in Excel, R and pandas, and whose text never runs as a formula."""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from math import isfinite
from pathlib import Path

import numpy as np

from mm_leafdisease.utils.files import replacing

# Apostrophes already in front count too, so that `restore_text` is an exact inverse.
_FORMULA = re.compile(r"'*[=+\-@\t\r\n]")
_DECIMALS = 6


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    """Write all the rows or none. None, NaN and a missing key give an empty cell."""
    # Without the byte-order mark, Excel reads UTF-8 as a local code page.
    with (
        replacing(path) as scratch,
        scratch.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(map(_cell, columns))
        writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)


def restore_text(cell: str) -> str:
    """The text that `write_csv` was given for a cell."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, (bool, np.bool_)):
        return "TRUE" if value else "FALSE"  # the one spelling that all three read as logical
    if isinstance(value, (int, np.integer)):
        return str(value)
    if isinstance(value, (float, np.floating)):
        return str(round(float(value), _DECIMALS)) if isfinite(value) else ""
    text = str(value)
    return f"'{text}" if _FORMULA.match(text) else text
