import csv
import re
from base64 import b64decode
from datetime import date, datetime
from html import unescape
from pathlib import Path

import openpyxl
import pytest
from pytest import approx
from typer.testing import CliRunner

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.cli.main import app
from mm_leafdisease.tool.tables.reader import TableRow
from mm_leafdisease.tool.tables.writer import write_csv
from mm_leafdisease.tool.trial.dates import read_dates

HEADER = "photo,plot,date"


class Trial:
    """A results folder and a design, written from a few values."""

    def __init__(self, folder):
        self.results, self.design, self.out = (folder / n for n in ("results", "d.csv", "out"))

    def measure(self, photos):
        """By photo: a status, or its leaves, main first, as a severity or (severity, flags)."""
        statuses = [
            {"photo": n, "status": v if isinstance(v, str) else "ok"} for n, v in photos.items()
        ]
        leaves = [
            {"photo": name, "leaf": number, "main": number == 1, "model": "m@1"}
            | dict(
                zip(
                    ("severity_pct", "flags"),
                    leaf if isinstance(leaf, tuple) else (leaf, ""),
                    strict=True,
                )
            )
            for name, value in photos.items()
            if not isinstance(value, str)
            for number, leaf in enumerate(value, 1)
        ]
        write_csv(self.results / "photos.csv", list(statuses[0]), statuses)
        write_csv(self.results / "leaves.csv", list(leaves[0]), leaves)

    def run(self, lines, *options, status=0):
        if lines:
            self.design.write_text("\n".join(lines), encoding="utf-8")
        arguments = ["summarize", self.results, "--design", self.design, "--out", self.out]
        result = CliRunner().invoke(app, [*map(str, arguments), *options], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    def table(self, name, **where):
        with (self.out / f"{name}.csv").open(encoding="utf-8-sig") as file:
            rows = list(csv.DictReader(file))
        return [row for row in rows if where.items() <= row.items()]

    def values(self, name, columns, **where):
        (row,) = self.table(name, **where)
        return [float(row[column]) if row[column] else None for column in columns.split()]


@pytest.fixture
def trial(tmp_path):
    return Trial(tmp_path)


def test_plot_values_and_areas(trial):
    trial.measure(
        {"a/1.jpg": [0.05], "a/2.jpg": [79.95], "b/1.jpg": [80], "c/1.jpg": [90], "q.jpg": [5]}
    )
    rows = ["c,P,2026-05-28", "a/,P,2026-05-14", r"b\1.jpg,P,21/05/2026", "q.jpg,Q,2026-05-14"]
    output = trial.run([HEADER, *rows], "--scale", "bracol")
    measures = "leaves incidence_pct severity_pct severity_index"
    assert trial.values("plots", measures, plot="P", date="2026-05-14") == [2, 50, 40, 50]
    assert trial.values("plots", measures, plot="Q", date="2026-05-21") == [0, None, None, None]
    areas = "audpc audps relative_audpc relative_audps"
    assert trial.values("audpc", areas, plot="P") == [1015, 1470, 0.725, 0.7]
    assert trial.values("audpc", areas, plot="Q") == [None] * 4
    assert "No AUDPC, because a date has no value: plot Q" in output


def test_plots_are_the_replicates_and_blocks_are_respected(trial):
    plots = {"Control": [30, 42, 35, 51], "low": [22, 30, 31, 38], "high": [8, 15, 9, 21]}
    photos, lines = {}, [f"{HEADER},treatment,block"]
    for treatment, severities in plots.items():
        for block, severity in enumerate(severities):
            for day in 0, 1:
                folder = f"{day}/{treatment}{block}"
                photos[f"{folder}/1.jpg"] = [severity - 3, severity + 3] * (1 + 5 * block)
                lines.append(f"{folder},{treatment}{block},{day},{treatment},{block}")
    trial.measure(photos)
    output = trial.run(lines, "--leaves", "all", "--control", "control")
    low = {"treatment": "low", "measure": "audpc"}
    assert trial.values("treatments", "plots mean mean_low mean_high", **low) == approx(
        [4, 30.25, 19.825759, 40.674241], abs=0.01
    )
    assert trial.values(
        "treatments", "difference difference_low difference_high percent_control p_holm", **low
    ) == approx([-9.25, -13.745264, -4.754736, 23.417722, 0.002368])
    assert trial.values("anova", "treatment_df residual_df f", measure="audpc") == approx(
        [2, 6, 105.04938]
    )
    assert re.search(
        "low: less disease than Control: 30.. on 4 plots against 39.5 on 4, 23.4%", output
    )
    page = (trial.out / "summary.html").read_text()
    assert "fixed effects of treatment and block" in page and "F(2, 6) = 105.05" in page


@pytest.mark.parametrize(
    ("keep", "severity", "leaves"),
    [("", None, 3), ("blurred", 25, 4), ("partial", 10, 3), ("all", 25, 4)],
)
def test_a_plot_that_loses_over_a_fifth_gets_no_value(trial, keep, severity, leaves):
    photos = {f"p/{n}.jpg": [(10, "cut_off")] for n in range(3)}
    trial.measure(photos | {"p/3.jpg": [(70, "cut_off;blurred")], "p/4.jpg": "no_leaf"})
    output = trial.run([HEADER, "p,P,7"], "--keep", keep)
    assert trial.values("plots", "severity_pct leaves") == [severity, leaves]
    assert ("--keep partial" in output) == (severity is None)


def test_losses_are_counted_and_never_zero(trial):
    photos = {f"p/{n}.jpg": [10] for n in range(20)}
    photos |= {"p/e.jpg": "error", "p/n.jpg": "no_leaf", "p/u.jpg": [(0, "small;unfamiliar")]}
    trial.measure(photos | {"p/box.jpg": [None], "stray.jpg": [99]})
    output = trial.run([f"{HEADER},treatment", "p,P,7,T", "p/0.jpg,P,7,", "gone.jpg,P,7,T"])
    assert trial.values("plots", "severity_pct incidence_pct lost_pct") == [10, 100, 20]
    counts = "photos missing_photos error_photos no_leaf_photos left_out_leaves small_leaves"
    assert trial.values("left_out", counts, treatment="T", date="7") == [25, 1, 1, 1, 2, 1]
    assert "T: 20 of 22 leaves used; 2 left out (1 small, 1 with no severity); 3 of 25" in output
    assert trial.values("excluded", "severity_pct", photo="p/u.jpg", reason="small") == [0]
    assert "gone.jpg" in output and "stray.jpg" in output


def two_treatments(trial, untreated, copper, *options, plots=4):
    """Each plot holds the given leaves, each 1 point higher in every other plot."""
    photos, lines = {}, [f"{HEADER},treatment"]
    for name, leaves, count in ("untreated", untreated, 4), ("copper", copper, plots):
        for plot in range(count):
            photos[f"{name}{plot}.jpg"] = [(pct + plot % 2, flags) for pct, flags in leaves]
            lines.append(f"{name}{plot}.jpg,{name}{plot},7,{name}")
    trial.measure(photos)
    output = trial.run(lines, "--leaves", "all", "--control", "untreated", "--overwrite", *options)
    page = unescape(re.sub("<.*?>", "", (trial.out / "summary.html").read_text(encoding="utf-8")))
    assert all(line.strip() in page for line in output.splitlines() if line.startswith("  "))
    return output


COPPER = {"treatment": "copper", "measure": "severity_pct"}


@pytest.mark.parametrize("sick", [1, 2])  # with 2 of 5 lost, no untreated plot has a value
def test_an_effect_that_depends_on_the_leaves_left_out_has_no_single_figure(trial, sick):
    untreated = [(9.5, "")] * (5 - sick) + [(9.5 + 50 / sick, "unfamiliar")] * sick
    output = two_treatments(trial, untreated, [(9.5, "")] * 5)
    effect = "percent_control difference p"
    assert trial.values("treatments", f"mean {effect}", **COPPER) == [10, None, None, None]
    assert trial.values("treatments", "mean", **COPPER | {"treatment": "untreated"}) == [None]
    assert trial.values("anova", "p", measure="severity_pct") == [None]
    ways = [row["percent_control"] for row in trial.table("sensitivity", **COPPER)]
    assert [way and abs(float(way)) for way in ways] == [0 if sick == 1 else "", 50]
    assert "copper: no single figure" in output and "50.0% control" in output
    assert ("untreated: 16 of 20" if sick == 1 else "8 unfamiliar") in output

    two_treatments(trial, untreated, [(9.5, "")] * 5, "--keep", "unfamiliar")
    assert trial.values("treatments", "percent_control", **COPPER) == [50]


def test_leaving_out_an_ordinary_leaf_keeps_the_figure(trial):
    output = two_treatments(trial, [(19.5, "")] * 4 + [(23, "blurred")], [(9.5, "")] * 5)
    assert trial.values("treatments", "percent_control", **COPPER) == [50]
    assert "no single figure" not in output


def test_a_small_shift_that_changes_the_conclusion_has_no_single_figure(trial):
    output = two_treatments(trial, [(30, "")] * 4 + [(38, "small")], [(30, "")] * 5)
    assert "Trusted leaves only: not shown" in output and "leaf: less disease" in output


@pytest.mark.parametrize("keep", ["", "all"])
def test_greyscale_leaves_never_count(trial, keep):
    copper = [(9.5, "")] * 4 + [(0, "cut_off;greyscale")]
    output = two_treatments(trial, [(19.5, "")], copper, "--keep", keep)
    assert trial.values("treatments", "mean percent_control", **COPPER) == [10, 50]
    assert "16 of 20 leaves used; 4 left out (4 greyscale)" in output


def test_one_plot_shows_nothing(trial):
    output = two_treatments(trial, [(40, "")], [(2, "")], plots=1)
    assert "copper: nothing is shown" in output and "% control" not in output
    assert "(error unknown)" in (trial.out / "summary.html").read_text(encoding="utf-8")
    assert "One plot: error unknown" in (trial.out / "means.svg").read_text(encoding="utf-8")
    page = (trial.out / "summary.html").read_text(encoding="utf-8")
    download = re.search(r'download="treatments.csv" href="data:text/csv;base64,(.*?)"', page)
    assert b64decode(download[1]) == (trial.out / "treatments.csv").read_bytes()


@pytest.mark.parametrize(
    ("options", "means"),
    [
        (["--treatment", "cultivar", "--block", "rep"], {"A": 2, "B": 15}),
        (["--control", "a"], {"A": 2, "B": 15}),
        (["--treatment", "none"], {"": 8.5}),
        (
            ["--treatment", "Cultivar", "--treatment", "rep"],
            {"A / I": 1, "A / II": 3, "B / I": 10, "B / II": 20},
        ),
    ],
)
def test_a_treatment_column_of_another_name_is_asked_for(trial, options, means):
    trial.measure({"1.jpg": [1], "2.jpg": [3], "3.jpg": [10], "4.jpg": [20]})
    rows = "1,1,7,A,I,", "2,2,7,A,II,wet", "3,3,7,B,I,", "4,4,7,B,II,"
    refusal = trial.run([f"{HEADER},Cultivar,rep,notes", *rows], status=2)
    assert "Add --treatment cultivar or --treatment rep, or" in refusal
    output = trial.run(None, *options)
    found = trial.table("treatments", measure="severity_pct")
    assert {row["treatment"]: float(row["mean"]) for row in found} == means
    assert ("also differ in rep" in output) == (len(options) == 2)


def test_photos_of_several_leaves_need_a_choice(trial):
    trial.measure({"1.jpg": [10, 30]})
    assert "--leaves main" in trial.run([HEADER, "1.jpg,P,7"], status=2)
    trial.run(None, "--leaves", "main")
    assert trial.values("plots", "severity_pct") == [10]
    assert "--overwrite" in trial.run(None, "--leaves", "all", status=2)
    trial.run(None, "--leaves", "all", "--overwrite", "--threshold", "20")
    assert trial.values("plots", "severity_pct incidence_pct") == [20, 50]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (["a/1.jpg,P,03/04/2026,T,1"], [], "line 2: the date 03/04/2026 is ambiguous"),
        (["a/1.jpg,P,7,T,1", "b/1.jpg,P,9,U,1"], [], "line 3: plot P is under two treatments"),
        (["a/1.jpg,P,7,T,1", "b/1.jpg,P,9,T,2"], [], "plot P is under two blocks"),
        (["a/1.jpg,P,7,T,1", "b/1.jpg,Q,7,,1"], [], "plot Q has no treatment"),
        (["a/1.jpg,P,7,T,1", "a,Q,7,T,1"], [], "a/1.jpg is given to plot Q"),
        (["1.jpg,P,7,T,1"], [], "could be a/1.jpg or b/1.jpg"),
        (["a,P,7,T,1", "b,P,2026-04-03,T,1"], [], "mix numbers of days"),
        (["a,,7,T,1"], [], "plot is empty"),
        (["a,#N/A,7,T,1"], [], "plot is empty"),
        (["photos/a,P,7,T,1"], [], "names like a/1.jpg"),
        (["a,P,7,T,1"], ["--control", "water"], "Give one of: T"),
        (["a,P,7,T,1"], ["--keep", "blury"], "--keep blury is not understood"),
        (["a,P,7,T,1"], ["--leaves", "some"], "Give main or all"),
    ],
)
def test_what_could_give_a_wrong_answer_is_refused(trial, rows, options, message):
    trial.measure({"a/1.jpg": [1], "b/1.jpg": [2]})
    assert message in trial.run([f"{HEADER},treatment,block", *rows], *options, status=2)
    assert not trial.out.exists()


def test_the_design_is_never_overwritten(trial):
    trial.measure({"1.jpg": [1]})
    trial.out.mkdir()
    trial.design = trial.out / "plots.csv"
    assert "is an input" in trial.run([HEADER, "1.jpg,P,7"], "--overwrite", status=2)


def test_a_spreadsheet_with_short_names(trial):
    trial.measure({"site/IMG_1.JPG": [4], "site/deep/2.png": [8]})
    book = openpyxl.Workbook()
    for row in ["Trial"], ["Photo", "Plot", "Date"], ["img_1", 101, datetime(2026, 4, 3)]:
        book.active.append(row)
    book.active.append([2, 101, datetime(2026, 4, 13, 9, 30)])
    trial.design = trial.design.with_suffix(".xlsx")
    book.save(trial.design)
    trial.run(None)
    assert trial.values("audpc", "audpc", plot="101") == [60]

    book.active["C4"] = "17/04/2026"
    book.save(trial.design)
    assert "may have swapped" in trial.run(None, "--overwrite", status=2)


def test_names_stay_text(trial):
    trial.measure({"=1.jpg": [1], "2.jpg": [2]})
    trial.run([f"{HEADER},treatment", r"=1.jpg,=P,7,<b>$\x$ 水", "2.jpg,Q,7,_t"])
    assert trial.values("plots", "severity_pct", plot="'=P") == [1]
    assert "&lt;b&gt;$" in (trial.out / "summary.html").read_text(encoding="utf-8")
    assert r"&lt;b&gt;$\x$ 水" in (trial.out / "progress.svg").read_text(encoding="utf-8")


def dates(*texts, order=None):
    rows = [TableRow({"date": t}, ["date"], Path("d.csv"), n) for n, t in enumerate(texts, 2)]
    return list(read_dates(rows, order).values())


def when(text, order=None):
    return dates(text, order=order)[0]


def test_one_date_settles_the_order_of_its_column():
    expected = [date(2026, 4, 3), date(2026, 4, 17), date(2026, 5, 1)]
    assert dates("03/04/2026", "17/04/2026", "2026-05-01") == expected
    assert dates("4/3/2026", "4/17/2026", "1 May 2026") == expected


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ("0403 0417 0501", "0403, 0417, 0501 could be days and months"),
        ("403 417 501", "403, 417, 501 could be days and months"),
        ("304 1704 105", "could be days and months"),
        ("1220 110", "could be days and months"),
        ("40326 41726", "1400 days after"),
        ("2026-04-03 2027-04-17 2026-05-01", "line 3: 2027-04-17 is 351 days after 2026-05-01"),
        ("2025-04-03 2026-04-17", "379 days after 2025-04-03 on line 2"),
        ("03/04/2026 01/05/2026", "is ambiguous"),
        ("03/04/2026 17/04/2026 04/28/2026", "03/04/2026 is ambiguous"),
    ],
)
def test_a_column_of_doubtful_dates_is_refused(texts, message):
    with pytest.raises(InputError, match=message):
        dates(*texts.split())


@pytest.mark.parametrize(
    ("texts", "order"),
    [("98 105 112", None), ("105 112 119", None), ("196 210", None), ("120 205 610", "days")],
)
def test_large_numbers_of_days(texts, order):
    assert dates(*texts.split(), order=order) == list(map(int, texts.split()))


@pytest.mark.parametrize(
    ("text", "order"),
    [
        *((text, None) for text in ("2026-04-03", "2026/4/3", "20260403", "2026.04.03")),
        *((text, None) for text in ("3 April 2026", "Apr 3, 2026", "2026-04-03T23:30:00+02:00")),
        *((text, "dmy") for text in ("03/04/2026", "3.4.2026", "3. 4. 26", "03-Apr-26")),
        ("2026-04-03", "dmy"),
        ("4/3/26 09:00", "mdy"),
        ("26-04-03", "ymd"),
    ],
)
def test_dates(text, order):
    assert when(text, order) == date(2026, 4, 3)


def test_dates_that_show_their_own_order_and_numbers_of_days():
    assert when("13/04/2026") == when("4/13/2026") == date(2026, 4, 13)
    assert (when("14"), when("3,5"), when("-2")) == (14, 3.5, -2)


@pytest.mark.parametrize(
    ("text", "order", "message"),
    [
        ("3.4.2026", None, "2026-03-04 or 2026-04-03"),
        ("14/04/26", None, "2014-04-26 or 2026-04-14"),
        ("04/13/2026", "dmy", "not a whole date in dmy order"),
        ("2026-13-04", None, "not a whole date"),
        ("3 April", None, "not a whole date"),
        ("April 2026", None, "not a whole date"),
        ("14.04", None, "has no year"),
        ("week 2", None, "not a whole date"),
    ],
)
def test_doubtful_dates_are_refused(text, order, message):
    with pytest.raises(InputError, match=re.escape(message)):
        when(text, order)


@pytest.mark.parametrize(("text", "order"), [("28.6", None), ("14,04", None), ("5.5", "dmy")])
def test_a_day_and_month_is_not_a_count_of_days(text, order):
    with pytest.raises(InputError, match="has no year"):
        when(text, order)
