"""Assessment dates as people type them. A date that could be two days is never guessed."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime
from itertools import pairwise

from dateutil import parser

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.tables.reader import TableRow

When = date | float  # a calendar date, or a number of days, such as days after inoculation

# dateutil's (dayfirst, yearfirst)
ORDERS = {"dmy": (True, False), "mdy": (False, False), "ymd": (False, True)}
DAYS = "days"  # in place of an order: the numbers are days, whatever they look like
LONGEST_GAP_DAYS = 200
_DAY_NUMBER = re.compile(r"[-−]?\d{1,5}([.,]\d+)?")
_YEAR_FIRST = re.compile(r"\d{4}\D|(19|20)\d{6}\b")
# A part that the text lacks is taken from the default, and so differs between these two.
_DEFAULTS = datetime(2000, 1, 1), datetime(2004, 3, 3)
_CURE = f"Write dates like 2026-04-03, or give numbers of days and add --date-order {DAYS}."

_Rows = Mapping[str, TableRow]  # the first row with each text


def read_dates(rows: Sequence[TableRow], order: str | None) -> Mapping[str, When]:
    """Each `date` by its text. The column is read as a whole, as one date can settle the others."""
    if order not in (None, *ORDERS, DAYS):
        raise InputError(
            f"--date-order {order} is not understood. Give {', '.join(ORDERS)} or {DAYS}."
        )
    firsts: dict[str, TableRow] = {}
    for row in rows:
        firsts.setdefault(row["date"], row)
    if order == DAYS:
        return _day_numbers(firsts)
    kinds = {bool(_DAY_NUMBER.fullmatch(text)): row for text, row in firsts.items()}
    if len(kinds) > 1:
        raise InputError(
            f"{kinds[True].where}: {kinds[True]['date']} and {kinds[False]['date']} on line "
            f"{kinds[False].line} mix numbers of days with calendar dates. Use one kind throughout."
        )
    if True in kinds:
        _refuse_days_and_months(firsts, order)
    dates = _day_numbers(firsts) if True in kinds else _calendar_dates(firsts, order)
    for early, late in pairwise(sorted(dates, key=dates.__getitem__)):
        if (gap := days_between(dates[early], dates[late])) > LONGEST_GAP_DAYS:
            raise InputError(
                f"{firsts[late].where}: {late} is {gap:g} days after {early} on line "
                f"{firsts[early].line}, with no assessment between. Correct a mistyped date, or "
                "summarise each season on its own. If the gap is meant, give numbers of days and "
                f"add --date-order {DAYS}."
            )
    return dates


def days_between(first: When, second: When) -> float:
    start, end = (when.toordinal() if isinstance(when, date) else when for when in (first, second))
    return end - start


def _day_numbers(rows: _Rows) -> Mapping[str, When]:
    days = {text: row.number("date") or 0.0 for text, row in rows.items()}
    return {text: int(day) if day.is_integer() else day for text, day in days.items()}


def _refuse_days_and_months(rows: _Rows, order: str | None) -> None:
    for text, row in rows.items():
        # 14.04 and 28.6 are more likely a day and a month than days; 14.5 and 14.25 are not.
        day_and_month = re.fullmatch(r"[0-3]?\d[.,](0[1-9]|1[0-2]|[1-46-9])", text)
        if day_and_month or (order and re.search(r"[.,]0*[1-9]", text)):
            raise InputError(f"{row.where}: the date {text} has no year. {_CURE}")
    for step in 1, -1:  # 0403 or 0304, and 403 once a spreadsheet has dropped the zero
        with suppress(ValueError):
            numbers = list(map(int, rows))
            days = [date(2000, *divmod(number, 100)[::step]) for number in numbers]
            closer = (max(days) - min(days)).days < max(numbers) - min(numbers)
            if closer or max(map(len, rows)) > 3:
                break
    else:
        return
    raise InputError(
        f"{next(iter(rows.values())).where}: the dates {', '.join(list(rows)[:5])} could be "
        f"days and months with no year. {_CURE}"
    )


def _calendar_dates(rows: _Rows, order: str | None) -> Mapping[str, When]:
    orders = [order] if order else list(ORDERS)
    readings = {}
    for text, row in rows.items():
        own = {o: _read_date(text, "ymd" if _YEAR_FIRST.match(text) else o) for o in orders}
        readings[text] = {name: day for name, day in own.items() if day}
        if not readings[text]:
            raise InputError(
                f"{row.where}: '{text}' is not a whole date{f' in {order} order' if order else ''}."
                " Write it like 2026-04-03, or give a number of days."
            )
    shared = [name for name in orders if all(name in each for each in readings.values())]
    dates = {}
    for text, each in readings.items():
        days = sorted({each[name] for name in shared or each})
        if len(days) > 1:
            raise InputError(
                f"{rows[text].where}: the date {text} is ambiguous: it could be "
                f"{' or '.join(map(str, days))}. Write dates as year-month-day, or add "
                f"--date-order {' or '.join(shared or each)}."
            )
        dates[text] = days[0]
    _refuse_swapped(rows, dates)
    return dates


def _refuse_swapped(rows: _Rows, dates: Mapping[str, date]) -> None:
    """Excel set to the other order makes 03/04/2026 the wrong date, and leaves 17/04/2026 text."""
    texts = [text for text in rows if re.match(r"\d\d?[/.-]\d\d?[/.-]", text)]
    converted = [day for text, day in dates.items() if _YEAR_FIRST.match(text)]
    swappable = [day for day in converted if day.day != day.month]
    if texts and rows[texts[0]].in_workbook and swappable and all(d.day <= 12 for d in swappable):
        raise InputError(
            f"{rows[texts[0]].where}: Excel kept {texts[0]} as text, so it may have swapped the "
            f"day and month of others, such as {swappable[0]}. Type them all like 2026-04-03."
        )


def _read_date(text: str, order: str) -> date | None:
    dayfirst, yearfirst = ORDERS[order]
    # dateutil reads the dots of 3.4.2026 as decimal points.
    text = re.sub(r"^(\d+)\. ?(\d+)\. ?(\d+)\.?", r"\1/\2/\3", text)
    with suppress(ValueError, OverflowError):
        first, second = (
            parser.parse(
                text, default=default, dayfirst=dayfirst, yearfirst=yearfirst, ignoretz=True
            ).date()
            for default in _DEFAULTS
        )
        if first == second and _is_in_order(text, first, order):
            return first
    return None


def _is_in_order(text: str, day: date, order: str) -> bool:
    """dateutil takes an order as a hint, and swaps day and month when it does not fit."""
    numbers = re.match(r"(\d+)[/-](\d+)[/-](\d+)", text)
    if not numbers:
        return True
    parts = dict(zip(order, map(int, numbers.groups()), strict=True))
    return (parts["d"], parts["m"]) == (day.day, day.month)
