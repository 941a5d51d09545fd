"""The trial's design: which plot each photo is of, and when."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from unicodedata import normalize

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.tables.names import folded, name_key
from mm_leafdisease.tool.tables.photo_names import PhotoNames, tidy_path
from mm_leafdisease.tool.tables.reader import TableRow, read_table
from mm_leafdisease.tool.trial.dates import When, read_dates
from mm_leafdisease.tool.trial.factors import (
    NO_TREATMENT,
    plot_factors,
    treatment_column,
    unused_factors,
)


@dataclass(frozen=True)
class Plot:
    name: str
    treatment: str  # "" if the design names none
    block: str  # the same


@dataclass(frozen=True, kw_only=True)
class Design:
    plots: Sequence[Plot]  # in the table's order
    dates: Sequence[When]  # every date of the trial, in order
    photos: Mapping[tuple[str, When], Sequence[str]]  # by plot name and date; missing ones too
    warnings: Sequence[str]

    @property
    def treatments(self) -> list[str]:
        return list(dict.fromkeys(plot.treatment for plot in self.plots))

    def treatment_named(self, typed: str) -> str:
        names = [name for name in self.treatments if name]
        alike = [typed] if typed in names else [n for n in names if folded(n) == folded(typed)]
        if len(alike) != 1:
            cure = f"Give one of: {', '.join(names)}" if names else "Add a treatment column"
            raise InputError(f"--control {typed} is not a treatment of the design. {cure}.")
        return alike[0]


def read_design(
    path: Path,
    measured: Sequence[str],
    *,
    treatment: Sequence[str] = (),
    block: str | None = None,
    control: str | None = None,
    date_order: str | None = None,
) -> Design:
    """Read the table, and find its photos among the names `measured`.

    `treatment` and `block` name the columns that hold those, if they are called otherwise.
    """
    columns = [name for name in treatment if name != NO_TREATMENT]
    required = "photo", "plot", "date", *columns, *filter(None, [block])
    rows = read_table(path, required, optional=("treatment", "block"))
    if not rows:
        raise InputError(f"{path}: there are no rows under the header. Add one for each photo.")
    by_plot: dict[str, list[TableRow]] = defaultdict(list)
    for row in rows:
        for column in "photo", "plot", "date":
            if not row.text(column):
                raise InputError(f"{row.where}: {column} is empty. Fill it in, or remove the row.")
        by_plot[normalize("NFC", row["plot"])].append(row)
    if not treatment and any(row["treatment"] for row in rows):
        columns = ["treatment"]
    if not block and "block" not in map(name_key, columns) and any(row["block"] for row in rows):
        block = "block"
    factors = plot_factors(by_plot, used=[*required, *columns, block or ""])
    if factors and not columns and not treatment:
        columns = [treatment_column(path, factors, control)]
    plots = [
        Plot(name, " / ".join(_only(own, c) for c in columns), _only(own, block) if block else "")
        for name, own in by_plot.items()
    ]
    dates = read_dates(rows, date_order)
    photos = _photos(rows, dates, PhotoNames(measured))

    warnings = list(_spelling_warnings(plots))
    for column in unused_factors(factors, [p.treatment for p in plots], [p.block for p in plots]):
        warnings.append(
            f"The plots also differ in {column}, and each mean pools over it. To allow for it, "
            "name it with --block, or give --treatment once for each factor."
        )
    listed = {name for names in photos.values() for name in names}
    if listed.isdisjoint(measured):
        raise InputError(
            f"{path}: none of its photos is in the results. It has {rows[0]['photo']}; they have "
            f"names like {measured[0]}. Write each photo or its folder as photos.csv does."
        )
    if unlisted := [name for name in measured if name not in listed]:
        warnings.append(f"Measured, but not in the design, so not used: {some(unlisted)}.")
    if missing := sorted(listed.difference(measured)):
        warnings.append(f"In the design, but missing from the results: {some(missing)}.")
    return Design(plots=plots, dates=sorted(set(dates.values())), photos=photos, warnings=warnings)


def some(names: Sequence[str], shown: int = 5) -> str:
    rest = f" and {len(names) - shown} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + rest


def _only(rows: Sequence[TableRow], column: str) -> str:
    """The one treatment or block of a plot, which any of its rows may give."""
    filled = [
        (row, normalize("NFC", text)) for row in rows if (text := row.cells[name_key(column)])
    ]
    if not filled:
        raise InputError(f"{rows[0].where}: plot {rows[0]['plot']} has no {column}. Fill it in.")
    first, value = filled[0]
    for row, other in filled:
        if other != value:
            raise InputError(
                f"{row.where}: plot {row['plot']} is under two {column}s, {other} here and "
                f"{value} on line {first.line}. Correct one, or rename one of the plots."
            )
    return value


def _photos(
    rows: Sequence[TableRow], dates: Mapping[str, When], names: PhotoNames
) -> dict[tuple[str, When], list[str]]:
    photos: dict[tuple[str, When], list[str]] = defaultdict(list)
    claims: dict[str, TableRow] = {}
    for row in rows:
        visit = normalize("NFC", row["plot"]), dates[row["date"]]
        for name in names.find(row) or [tidy_path(row["photo"])]:
            first = claims.setdefault(name, row)
            if first is row:
                photos[visit].append(name)
            elif visit != (normalize("NFC", first["plot"]), dates[first["date"]]):
                raise InputError(
                    f"{row.where}: {name} is given to plot {row['plot']} on {row['date']}, but on "
                    f"line {first.line} to plot {first['plot']} on {first['date']}. Correct one."
                )
    return dict(photos)


def _spelling_warnings(plots: Sequence[Plot]) -> Iterable[str]:
    """Not refused: aa and AA can be two genotypes."""
    for index, column in enumerate(("plot", "treatment", "block")):
        spellings: dict[str, str] = {}
        for name in dict.fromkeys(astuple(plot)[index] for plot in plots):
            if (first := spellings.setdefault(folded(name), name)) != name:
                yield f"'{first}' and '{name}' count as two {column}s. If they are one, respell it."
