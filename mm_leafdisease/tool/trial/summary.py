"""All the tables of a trial."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from mm_leafdisease.tool.trial.dates import When
from mm_leafdisease.tool.trial.design import Design, some
from mm_leafdisease.tool.trial.measured import MeasuredPhoto
from mm_leafdisease.tool.trial.plots import (
    COUNTS,
    KEEPABLE,
    MEASURES,
    PARTIAL,
    Record,
    Rules,
    area_rows,
    left_out_rows,
    plot_rows,
)
from mm_leafdisease.tool.trial.sensitivity import EVERY, TRUSTED, reconcile
from mm_leafdisease.tool.trial.treatments import COMPARISON, MEANS, analyse

# By table: the name of its CSV file, and of its field of TrialSummary.
COLUMNS = {
    "plots": (
        *("plot", "date", "leaves", *MEASURES, "treatment", "block", "day"),
        *(*COUNTS, "lost_pct", "note"),
    ),
    "audpc": (
        *("plot", "audpc", "audps", "relative_audpc", "relative_audps"),
        *("treatment", "block", "dates", "note"),
    ),
    "treatments": ("treatment", "measure", "date", "plots", *MEANS, *COMPARISON, "note"),
    "sensitivity": ("treatment", "measure", "date", "leaves_used", "plots", *MEANS, *COMPARISON),
    "anova": (
        *("measure", "date", "plots", "treatment_df", "residual_df", "residual_sd"),
        *("f", "p", "note"),
    ),
    "excluded": ("treatment", "plot", "date", "photo", "leaf", "severity_pct", "reason"),
    "left_out": ("treatment", "date", "plots", "plots_without_value", "leaves", *COUNTS),
}


@dataclass(frozen=True, kw_only=True)
class TrialSummary:
    """Each table is a list of rows that hold all its `COLUMNS`; None is unknown."""

    plots: list[Record]
    audpc: list[Record]
    treatments: list[Record]
    sensitivity: list[Record]
    anova: list[Record]
    excluded: list[Record]
    left_out: list[Record]
    warnings: list[str]
    design: Design
    rules: Rules
    control: str | None
    models: list[str]
    main_measure: tuple[str, When | None]  # what sums the trial up, and its date

    @property
    def main_values(self) -> list[Record]:
        """The row of each plot that holds the main measure."""
        return _units(self.plots, self.audpc, self.main_measure[1])

    def ways(self, measure: str, when: When | None) -> dict[str, dict[str, Record]]:
        """The rows of `sensitivity` for one measure, by the leaves used and by treatment."""
        rows = of_measure(self.sensitivity, measure, when)
        return {
            way: {row["treatment"]: row for row in rows if row["leaves_used"] == way}
            for way in (TRUSTED, EVERY)
        }


def of_measure(table: Sequence[Record], measure: str, when: When | None) -> list[Record]:
    return [row for row in table if (row["measure"], row["date"]) == (measure, when)]


def measure_title(measure: str, when: When | None) -> str:
    titles = {
        "audpc": "AUDPC (% × days)",
        "audps": "AUDPS (% × days)",
        "incidence_pct": "Incidence (%)",
        "severity_pct": "Severity (%)",
        "severity_index": "Severity index",
    }
    day = "day " if isinstance(when, int | float) else ""
    return titles[measure] + ("" if when is None else f" on {day}{when}")


def summarize_trial(
    design: Design, measured: Mapping[str, MeasuredPhoto], rules: Rules, control: str | None
) -> TrialSummary:
    plots, excluded = plot_rows(design, measured, rules)
    every_plot, _ = plot_rows(design, measured, replace(rules, keep=frozenset(KEEPABLE)))
    areas, every_area = area_rows(design, plots), area_rows(design, every_plot)
    tables = {"plots": plots, "audpc": areas, "left_out": left_out_rows(plots)}
    tables |= {"excluded": excluded, "treatments": [], "sensitivity": [], "anova": []}
    questions: list[tuple[str, When | None]] = [(m, d) for m in MEASURES for d in design.dates]
    if len(design.dates) > 1:
        questions = [("audpc", None), ("audps", None), *questions]
    for measure, when in questions:
        trusted = analyse(_units(plots, areas, when), measure, control)
        every = analyse(_units(every_plot, every_area, when), measure, control)
        rows, anova = reconcile(trusted, every, control)
        tables["treatments"] += [row | {"date": when} for row in rows]
        tables["anova"].append(anova | {"date": when})
        for pair in zip(trusted[0], every[0], strict=True):
            for way, row in zip((TRUSTED, EVERY), pair, strict=True):
                tables["sensitivity"].append(row | {"date": when, "leaves_used": way})
    tables = {
        name: [{column: row.get(column) for column in COLUMNS[name]} for row in rows]
        for name, rows in tables.items()
    }
    used = [measured[n] for names in design.photos.values() for n in names if n in measured]
    models = sorted({leaf.model for photo in used for leaf in photo.leaves} - {""})
    warnings = [*design.warnings, *_loss_warnings(tables), *_design_warnings(design, tables)]
    if len(models) > 1:
        warnings.append(f"The leaves were measured by different models: {some(models)}.")
    return TrialSummary(
        **tables,
        warnings=warnings,
        design=design,
        rules=rules,
        control=control,
        models=models,
        # Chosen with every leaf in, so that losing the late, sick ones cannot change the question.
        main_measure=_main_measure(every_plot, every_area),
    )


def _units(plots: list[Record], areas: list[Record], when: When | None) -> list[Record]:
    return areas if when is None else [row for row in plots if row["date"] == when]


def _main_measure(plots: Sequence[Record], areas: Sequence[Record]) -> tuple[str, When | None]:
    """AUDPC if any plot has one, or else the last known severity."""
    if any("audpc" in row for row in areas):
        return "audpc", None
    known = [row for row in plots if row["severity_pct"] is not None]
    return "severity_pct", max(row["date"] for row in known or plots)


def _loss_warnings(tables: Mapping[str, Sequence[Record]]) -> Iterator[str]:
    plots = tables["plots"]
    withheld = [row for row in plots if row["leaves"] and row["severity_pct"] is None]
    if withheld:
        places = some([f"{row['plot']} on {row['date']}" for row in withheld])
        yield (
            f"No value, because over a fifth of the leaves were lost: plot {places}. "
            f"--keep {PARTIAL} uses the leaves that remain; --keep all uses the flagged ones too."
        )
    lacking = [row["plot"] for row in tables["audpc"] if row["audpc"] is None]
    if lacking and len(plots) > len(tables["audpc"]):
        yield f"No AUDPC, because a date has no value: plot {some(lacking)}."


def _design_warnings(design: Design, tables: Mapping[str, Sequence[Record]]) -> Iterator[str]:
    if len(design.treatments) > 1 and not design.plots[0].block:
        yield "The design names no blocks, so it is analysed as completely randomised."
    if any(row["plots"] and row["adjusted_mean"] is None for row in tables["sensitivity"]):
        yield (
            "Some treatments share no block, so they cannot be compared within blocks. "
            "A block should hold one plot of each treatment."
        )
