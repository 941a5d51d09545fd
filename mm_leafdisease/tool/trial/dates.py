"""Assessment dates as people type them. A date that could be two days is never guessed."""

import re
from contextlib import suppress
from datetime import date, datetime

from dateutil import parser

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.tables.reader import TableRow

When = date | float  # a calendar date, or a number of days, such as days after inoculation

# dateutil's (dayfirst, yearfirst)
ORDERS = {"dmy": (True, False), "mdy": (False, False), "ymd": (False, True)}
_DAY_NUMBER = re.compile(r"[-−]?\d{1,5}([.,]\d+)?")
_YEAR_FIRST = re.compile(r"\d{4}\D|(19|20)\d{6}\b")
# A part that the text lacks is taken from the default, and so differs between these two.
_DEFAULTS = datetime(2000, 1, 1), datetime(2004, 3, 3)


def read_when(row: TableRow, order: str | None) -> When:
    """The row's `date`. `order` is a key of `ORDERS`, for dates that do not show their own."""
    text = row["date"]
    if _DAY_NUMBER.fullmatch(text):
        return _day_number(row, order)
    orders = ["ymd"] if _YEAR_FIRST.match(text) else [order] if order else list(ORDERS)
    readings = {name: day for name in orders if (day := _read_date(text, name))}
    days = sorted(set(readings.values()))
    if not days:
        raise InputError(
            f"{row.where}: '{text}' is not a whole date{f' in {order} order' if order else ''}. "
            "Write it like 2026-04-03, or give a number of days."
        )
    if len(days) > 1:
        raise InputError(
            f"{row.where}: the date {text} is ambiguous: it could be {' or '.join(map(str, days))}."
            f" Write dates as year-month-day, or add --date-order {' or '.join(readings)}."
        )
    return days[0]


def days_between(first: When, second: When) -> float:
    start, end = (when.toordinal() if isinstance(when, date) else when for when in (first, second))
    return end - start


def _day_number(row: TableRow, order: str | None) -> float:
    text = row["date"]
    # 14.04 and 28.6 are more likely a day and a month than a count of days; 14.5 and 14.25 are not.
    day_and_month = re.fullmatch(r"[0-3]?\d[.,](0[1-9]|1[0-2]|[1-46-9])", text)
    if day_and_month or (order and re.search(r"[.,]0*[1-9]", text)):
        raise InputError(f"{row.where}: the date {text} has no year. Write it like 2026-04-03.")
    days = row.number("date") or 0.0
    return int(days) if days.is_integer() else days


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
