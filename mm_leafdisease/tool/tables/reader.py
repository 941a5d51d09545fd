"""Tables that people type, as CSV or Excel."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, time
from itertools import zip_longest
from pathlib import Path
from zipfile import BadZipFile

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.tables.names import folded, name_key

_Lines = list[tuple[int, list[str]]]  # the line number and cells of each row
_WORKBOOKS = (".xlsx", ".xlsm")
_NOT_KNOWN = {"", "na", "n/a", "#n/a", "nan", "null", "?", "-", "unknown"}
_END = "\uffff"  # put after the last line, where only an open quote can draw it into a cell
# What an Excel number format holds beside its codes: text, padding, colours and locales.
_FORMAT_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*\]')


class TableRow(dict[str, str]):
    """Trimmed text by column name. An optional column that the table lacks reads as ""."""

    def __init__(self, cells: dict[str, str], names: Iterable[str], path: Path, line: int) -> None:
        super().__init__({name: cells.get(name_key(name), "") for name in names})
        self.cells = cells  # of every column, asked for or not, by its `name_key`
        self.line = line
        self.in_workbook = path.suffix.lower() in _WORKBOOKS
        self.where = f"{path}, line {line}"

    def text(self, column: str) -> str | None:
        """None if the cell is empty, or says that its value is not known."""
        return None if folded(self[column]) in _NOT_KNOWN else self[column]

    def number(self, column: str) -> float | None:
        """A cell with a decimal point or comma and perhaps a % sign; None if not known."""
        text = folded(self[column]).removesuffix("%").strip().replace("−", "-")
        if text in _NOT_KNOWN:
            return None
        try:
            value = float(text.replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise InputError(
                f"{self.where}: {column} is {self[column]!r}, which is not a number. "
                "Write it like 12.5 or 12,5, or leave the cell empty."
            )
        return value

    def percent(self, column: str) -> float | None:
        value = self.number(column)
        if value is not None and not 0 <= value <= 100:
            raise InputError(f"{self.where}: {column} is {value:g}. Give it from 0 to 100.")
        return value


def read_table(
    path: str | Path,
    required: Sequence[str] = (),
    optional: Sequence[str] = (),
    *,
    cure: str = "Add or correct the header.",
) -> list[TableRow]:
    """The filled rows below the first row that names every `required` column."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path}: no such file. Check the path.")
    readings = list(_sheets(path) if path.suffix.lower() in _WORKBOOKS else _splits(path))
    wanted = {name_key(name) for name in required}
    tables = [table for lines in readings if (table := _from_header(lines, wanted))]
    if not tables:
        rows = [cells for lines in readings for _, cells in lines[:20]]
        nearest = max(
            rows, key=lambda cells: (len(wanted & {*map(name_key, cells)}), len(cells)), default=[]
        )
        raise InputError(
            f"{path}: no row names the columns {', '.join(required)} "
            f"(found: {', '.join(nearest)[:200] or 'nothing'}). {cure}"
        )
    if len(tables) > 1 and path.suffix.lower() in _WORKBOOKS:
        raise InputError(f"{path}: {len(tables)} sheets hold such a table. Put it all on one.")
    (_, header), *body = max(tables, key=lambda table: len(table[0][1]))
    keys = [name_key(cell) for cell in header]
    names = *required, *optional
    for name in names:
        if keys.count(name_key(name)) > 1:
            raise InputError(f"{path}: two columns are called {name}. Rename or remove one.")
    table_rows = []
    for line, cells in body:
        if cells and cells[-1].endswith(_END):
            raise InputError(f"{path}, line {line}: a quote is never closed. Close or remove it.")
        if any(cells[len(header) :]):
            raise InputError(
                f"{path}, line {line}: {len(cells)} cells under a header of {len(header)}. "
                "Put quotes around a value that holds the separator, or name the extra column."
            )
        by_key = {key: cell for key, cell in zip_longest(keys, cells, fillvalue="") if key}
        row = TableRow(by_key, names, path, line)
        if any(row.values()) and cells != header:
            table_rows.append(row)
    return table_rows


def read_text(path: Path) -> str:
    """The text of a UTF-8 file, with or without a byte-order mark."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(
            f"{path}: the file is not UTF-8 text. Save it as UTF-8 (in Excel, CSV UTF-8 or .xlsx)."
        ) from None


def _from_header(lines: _Lines, wanted: set[str]) -> _Lines:
    for index, (_, cells) in enumerate(lines):
        if any(cells) and wanted <= {name_key(cell) for cell in cells}:
            return lines[index:]
    return []


def _splits(path: Path) -> Iterator[_Lines]:
    """The file split at each separator in turn: the header shows which is right."""
    text = f"{read_text(path)}\n{_END}"
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        lines: _Lines = []
        start = 1
        try:
            for cells in reader:
                lines.append((start, [_trimmed(cell) for cell in cells]))
                start = reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"{path}, line {start}: {error}. Check its quotes.") from None
        yield lines[:-1] if lines[-1][1] == [_END] else lines


def _sheets(path: Path) -> Iterator[_Lines]:
    import openpyxl

    try:
        book = openpyxl.load_workbook(path, data_only=True)
    except (BadZipFile, KeyError, ValueError, SyntaxError):
        raise InputError(f"{path}: not an Excel workbook. Save it again as .xlsx.") from None
    for sheet in book.worksheets:
        rows = [[_cell_text(cell.value, cell.number_format) for cell in row] for row in sheet.rows]
        # A merged cell shows its value beside every row that it spans.
        for span in sheet.merged_cells.ranges:
            for row in rows[span.min_row : span.max_row]:
                row[span.min_col - 1] = rows[span.min_row - 1][span.min_col - 1]
        yield list(enumerate(rows, 1))


def _cell_text(value: object, number_format: str) -> str:
    """A cell as Excel shows it, but with dates in ISO form."""
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, int | float) and not isinstance(value, bool):
        # A format has sections for positive and negative numbers.
        sections = _FORMAT_LITERAL.sub("", number_format).split(";")
        section = sections[min(int(value < 0), len(sections) - 1)]
        if "%" in section:
            return f"{100 * value:.12g}%"
        if re.fullmatch("0+", section) and value % 1 == 0:
            return f"{int(value):0{len(section)}}"
    return "" if value is None else _trimmed(str(value))


def _trimmed(cell: str) -> str:
    return cell.replace("\N{NO-BREAK SPACE}", " ").strip()
