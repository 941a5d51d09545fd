"""Which columns of a design hold the treatment."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.tables.names import folded, name_key
from mm_leafdisease.tool.tables.reader import TableRow

NO_TREATMENT = "none"

Factors = dict[str, list[str]]  # by column, the value of each plot


def plot_factors(by_plot: Mapping[str, Sequence[TableRow]], used: Sequence[str]) -> Factors:
    """The columns besides `used` that give each plot one value, and not all the same."""
    columns = next(iter(by_plot.values()))[0].cells
    factors = {}
    for column in (column for column in columns if column not in map(name_key, used)):
        values = [{row.cells[column] for row in rows} - {""} for rows in by_plot.values()]
        if all(len(own) == 1 for own in values) and len(set().union(*values)) > 1:
            factors[column] = [own.pop() for own in values]
    return factors


def treatment_column(path: Path, factors: Factors, control: str | None) -> str:
    """For a design with no column called treatment: the one that holds `control`, never a guess."""
    holding = [c for c, values in factors.items() if folded(control or "") in map(folded, values)]
    if len(holding) == 1:
        return holding[0]
    options = (f'--treatment "{c}"' if " " in c else f"--treatment {c}" for c in factors)
    raise InputError(
        f"{path}: no column is called treatment, but the plots differ in {', '.join(factors)}. "
        f"Add {' or '.join(options)}, or --treatment {NO_TREATMENT} for one mean of all plots."
    )


def unused_factors(factors: Factors, *used: Sequence[str]) -> Iterator[str]:
    """Those that put plots into groups, other than the groups of any of `used`."""
    for column, values in factors.items():
        implied = any(len({*zip(own, values, strict=True)}) == len(set(own)) for own in used)
        if not implied and 2 * len(set(values)) <= len(values):
            yield column
