"""All the tables of a trial."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from mm_leafdisease.tool.trial.dates import When
from mm_leafdisease.tool.trial.design import Design, some
from mm_leafdisease.tool.trial.measured import MeasuredPhoto
from mm_leafdisease.tool.trial.plots import (
    COUNTS,
    LOST_PHOTOS,
    MEASURES,
    PARTIAL,
    Record,
    Rules,
    area_rows,
    left_out_rows,
    plot_rows,
)
from mm_leafdisease.tool.trial.treatments import analyse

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
    "treatments": (
        *("treatment", "measure", "date", "plots", "mean", "mean_low", "mean_high", "sd", "se"),
        *("adjusted_mean", "difference", "difference_low", "difference_high", "p", "p_holm"),
        *("percent_control", "percent_control_low", "percent_control_high"),
    ),
    "anova": ("measure", "date", "plots", "treatment_df", "residual_df", "residual_sd", "f", "p"),
    "left_out": ("treatment", "date", "plots", "plots_without_value", "leaves", *COUNTS),
}


@dataclass(frozen=True, kw_only=True)
class TrialSummary:
    """Each table is a list of rows that hold all its `COLUMNS`; None is unknown."""

    plots: list[Record]
    audpc: list[Record]
    treatments: list[Record]
    anova: list[Record]
    left_out: list[Record]
    warnings: list[str]
    design: Design
    rules: Rules
    control: str | None
    models: list[str]

    @property
    def main_measure(self) -> tuple[str, When | None]:
        """What sums the trial up: AUDPC if any plot has one, or else the last known severity."""
        if any(row["audpc"] is not None for row in self.audpc):
            return "audpc", None
        known = [row["date"] for row in self.plots if row["severity_pct"] is not None]
        return "severity_pct", max(known or self.design.dates)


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
    plots = plot_rows(design, measured, rules)
    areas = area_rows(design, plots)
    tables = {"plots": plots, "audpc": areas, "left_out": left_out_rows(plots)}
    tables |= {"treatments": [], "anova": []}
    questions: list[tuple[str, When | None]] = [(m, d) for m in MEASURES for d in design.dates]
    if len(design.dates) > 1:
        questions = [("audpc", None), ("audps", None), *questions]
    for measure, when in questions:
        units = areas if when is None else [row for row in plots if row["date"] == when]
        rows, anova = analyse(units, measure, control)
        tables["treatments"] += [row | {"date": when} for row in rows]
        tables["anova"].append(anova | {"date": when})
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
        **tables, warnings=warnings, design=design, rules=rules, control=control, models=models
    )


def _loss_warnings(tables: Mapping[str, Sequence[Record]]) -> Iterator[str]:
    plots = tables["plots"]
    photos = sum(row[key] for row in plots for key in LOST_PHOTOS)
    leaves = sum(row["left_out_leaves"] for row in plots)
    if photos or leaves:
        yield (
            f"Left out, and never taken as 0: photos that are missing, failed or show no leaf "
            f"({photos}), and doubtful leaves ({leaves}). Check in left_out.csv that the losses "
            "fall evenly on the treatments."
        )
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
    replicates = Counter(plot.treatment for plot in design.plots)
    if single := [name for name, count in replicates.items() if name and count == 1]:
        yield f"One plot gives a mean no interval, as leaves are not replicates: {some(single)}."
    if len(replicates) > 1 and not design.plots[0].block:
        yield "The design has no block column, so it is analysed as completely randomised."
    if any(row["plots"] and row["adjusted_mean"] is None for row in tables["treatments"]):
        yield (
            "Some treatments share no block, so they cannot be compared within blocks. "
            "A block should hold one plot of each treatment."
        )
