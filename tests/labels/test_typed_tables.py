from datetime import datetime

import openpyxl
import pytest
from labels.label_files import write

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.tables.reader import read_table


def read(path):
    rows = read_table(path, ["photo", "severity_pct"], ["plot"])
    return [(row["photo"], row.number("severity_pct"), row["plot"]) for row in rows]


@pytest.mark.parametrize(
    "text",
    [
        "photo,severity_pct\né.jpg,1.5\n007,\n",
        "\ufeffphoto;severity_pct\r\né.jpg;1,5\r\n007;NA\r\n",
        "Severity pct\t PHOTO \tnotes\n1.5 %\té.jpg\ta, b; c\n\t007\t\n",
        'Trial 4, spring\n\n,photo,severity_pct,\n,,,\n, é.jpg , "1,5",\n\n,007\n,,,\n',
        "photo,severity_pct\n\xa0é.jpg,１．５\n007,n/a",
        "sep=;\nphoto;severity_pct\né.jpg;1.5\nphoto;severity_pct\n007;",
    ],
)
def test_ways_to_type_the_same_table(folder, text):
    assert read(write(folder / "t.csv", text)) == [("é.jpg", 1.5, ""), ("007", None, "")]


def test_excel_cells_read_as_they_look(folder):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the trial"])
    sheet = book.create_sheet()
    for row in (["Trial 4"], [], ["Photo", "Severity_pct", "Plot"]):
        sheet.append(row)
    sheet.append([12, 0.015, datetime(2026, 4, 3)])
    sheet.append(["b.jpg", 2])
    sheet["B4"].number_format = "0.0%"
    sheet.merge_cells("C4:C5")
    book.save(folder / "t.XLSX")
    assert read(folder / "t.XLSX") == [("12", 1.5, "2026-04-03"), ("b.jpg", 2, "2026-04-03")]


def test_an_excel_cell_is_a_percentage_if_its_format_shows_one(folder):
    percent = "0%", r"0.0\ %", "0.00\xa0%", "0.0%;[Red]-0.0%", "0.0%_)", '0.0" "%', "[$-407]0 %"
    plain = '0.0"%"', r"0.0\%", "0.0_%", "General", "0.0;-0.0%"
    book = openpyxl.Workbook()
    book.active.append(["photo", "severity_pct"])
    for line, number_format in enumerate(percent + plain, 2):
        book.active.cell(line, 1, 7).number_format = "000"
        book.active.cell(line, 2, 0.125).number_format = number_format
    book.save(folder / "t.xlsx")
    assert read(folder / "t.xlsx") == [("007", 12.5, "")] * 7 + [("007", 0.125, "")] * 5


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", b"photo;severity\na;1\n", r"no row names .*found: photo, severity\)"),
        ("t.csv", b"photo,severity_pct\na,1,5\n", "line 2: 3 cells under a header of 2"),
        ("t.csv", b"photo,severity_pct\n\na,<1\n", "line 3: severity_pct is '<1'"),
        ("t.csv", b'photo,severity_pct\n"a,1\nb,2\n', "line 2: a quote is never closed"),
        ("t.csv", b"photo,Photo,severity_pct\n", "two columns are called photo"),
        ("t.csv", b"photo,severity_pct\n\xe9,1\n", "CSV UTF-8"),
        ("t.csv", b"", "found: nothing"),
        ("t.xlsx", b"photo,severity_pct\n", "not an Excel workbook"),
    ],
)
def test_an_unclear_table_is_refused_with_its_cause(folder, name, content, message):
    (folder / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(folder / name)
