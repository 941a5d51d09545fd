"""The trial's design: which plot each photo is of, and when."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from unicodedata import normalize

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.tables.names import folded
from mm_leafdisease.tool.tables.photo_names import PhotoNames, tidy_path
from mm_leafdisease.tool.tables.reader import TableRow, read_table
from mm_leafdisease.tool.trial.dates import ORDERS, When, read_when

_NAMES = "plot", "treatment", "block"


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


def read_design(path: Path, measured: Sequence[str], *, date_order: str | None = None) -> Design:
    """Read the table, and find its photos among the names `measured`."""
    if date_order not in (None, *ORDERS):
        raise InputError(f"--date-order {date_order} is not understood. Give {', '.join(ORDERS)}.")
    rows = read_table(path, required=("photo", "plot", "date"), optional=("treatment", "block"))
    if not rows:
        raise InputError(f"{path}: there are no rows under the header. Add one for each photo.")
    by_plot: dict[str, list[TableRow]] = defaultdict(list)
    for row in rows:
        row.update({column: normalize("NFC", row[column]) for column in _NAMES})
        for column in "photo", "plot", "date":
            if not row.text(column):
                raise InputError(f"{row.where}: {column} is empty. Fill it in, or remove the row.")
        by_plot[row["plot"]].append(row)
    in_use = [column for column in ("treatment", "block") if any(row[column] for row in rows)]
    plots = [
        Plot(name, _only(own, "treatment", in_use), _only(own, "block", in_use))
        for name, own in by_plot.items()
    ]
    dates = _dates(rows, date_order)
    photos = _photos(rows, dates, PhotoNames(measured))

    warnings = list(_spelling_warnings(rows))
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


def _only(rows: Sequence[TableRow], column: str, in_use: Sequence[str]) -> str:
    """The one treatment or block of a plot, which any of its rows may give."""
    if column not in in_use:
        return ""
    filled = [row for row in rows if row[column]]
    if not filled:
        raise InputError(f"{rows[0].where}: plot {rows[0]['plot']} has no {column}. Fill it in.")
    first = filled[0]
    for row in filled:
        if row[column] != first[column]:
            raise InputError(
                f"{row.where}: plot {row['plot']} is under two {column}s, {row[column]} here and "
                f"{first[column]} on line {first.line}. Correct one, or rename one of the plots."
            )
    return first[column]


def _dates(rows: Sequence[TableRow], order: str | None) -> dict[str, When]:
    """Each date by its text."""
    dates: dict[str, When] = {}
    for row in rows:
        if row["date"] not in dates:
            dates[row["date"]] = when = read_when(row, order)
            if isinstance(when, date) != isinstance(dates[rows[0]["date"]], date):
                raise InputError(
                    f"{row.where}: {row['date']} and {rows[0]['date']} on line {rows[0].line} mix "
                    "numbers of days with calendar dates. Use one kind throughout."
                )
    return dates


def _photos(
    rows: Sequence[TableRow], dates: Mapping[str, When], names: PhotoNames
) -> dict[tuple[str, When], list[str]]:
    photos: dict[tuple[str, When], list[str]] = defaultdict(list)
    claims: dict[str, TableRow] = {}
    for row in rows:
        visit = row["plot"], dates[row["date"]]
        for name in names.find(row) or [tidy_path(row["photo"])]:
            first = claims.setdefault(name, row)
            if first is row:
                photos[visit].append(name)
            elif visit != (first["plot"], dates[first["date"]]):
                raise InputError(
                    f"{row.where}: {name} is given to plot {row['plot']} on {row['date']}, but on "
                    f"line {first.line} to plot {first['plot']} on {first['date']}. Correct one."
                )
    return dict(photos)


def _spelling_warnings(rows: Sequence[TableRow]) -> Iterable[str]:
    """Not refused: aa and AA can be two genotypes."""
    for column in _NAMES:
        spellings: dict[str, str] = {}
        for name in dict.fromkeys(row[column] for row in rows):
            if (first := spellings.setdefault(folded(name), name)) != name:
                yield f"'{first}' and '{name}' count as two {column}s. If they are one, respell it."
