"""Results and a trial design in, the trial's tables and report out."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.report.trial_page import write_trial_page
from mm_leafdisease.tool.report.trial_plots import means_plot, progress_plot
from mm_leafdisease.tool.severity.leaf_choice import check_leaf_choice
from mm_leafdisease.tool.severity.scales import HORSFALL_BARRATT, parse_scale
from mm_leafdisease.tool.structures import HEALTHY_BELOW_PCT
from mm_leafdisease.tool.tables.writer import write_csv
from mm_leafdisease.tool.trial.design import read_design
from mm_leafdisease.tool.trial.measured import read_results
from mm_leafdisease.tool.trial.plots import Rules, parse_keep
from mm_leafdisease.tool.trial.summary import COLUMNS, TrialSummary, summarize_trial
from mm_leafdisease.utils.files import write_whole
from mm_leafdisease.utils.output_dir import check_output_dir

PAGE, MEANS_PLOT, PROGRESS_PLOT = "summary.html", "means.svg", "progress.svg"


def summarize(
    results: str | Path,
    *,
    design: str | Path,
    out: str | Path,
    control: str | None = None,
    treatment: str | Sequence[str] = (),
    block: str | None = None,
    leaves: str | None = None,
    keep: str | Iterable[str] = (),
    threshold: float = HEALTHY_BELOW_PCT,
    scale: str = HORSFALL_BARRATT,
    date_order: str | None = None,
    overwrite: bool = False,
) -> TrialSummary:
    """Join the folder that `predict` wrote to the table `design`, write `out`, and return it all.

    `treatment` and `block` name the design's columns for those, if they are called otherwise.
    A leaf with severity of `threshold` percent or more is diseased.
    """
    out, design = Path(out), Path(design)
    check_leaf_choice(leaves)
    if not 0 < threshold <= 100:
        raise InputError(f"--threshold {threshold:g} is not a severity. Give above 0, up to 100.")
    grades = parse_scale(scale, healthy_below_pct=threshold)
    rules = Rules(leaves=leaves, keep=parse_keep(keep), threshold_pct=threshold, scale=grades)
    names = [*(f"{table}.csv" for table in COLUMNS), PAGE, MEANS_PLOT, PROGRESS_PLOT]
    check_output_dir(out, names, inputs=[design], overwrite=overwrite)

    measured = read_results(Path(results))
    trial = read_design(
        design,
        list(measured),
        treatment=[treatment] if isinstance(treatment, str) else treatment,
        block=block,
        control=control,
        date_order=date_order,
    )
    control = None if control is None else trial.treatment_named(control)
    summary = summarize_trial(trial, measured, rules, control)

    plots = {MEANS_PLOT: means_plot(summary), PROGRESS_PLOT: progress_plot(summary)}
    for table, columns in COLUMNS.items():
        write_csv(out / f"{table}.csv", columns, getattr(summary, table))
    for name, plot in plots.items():
        write_whole(out / name, plot)
    write_trial_page(out / PAGE, summary, tables=[out / f"{t}.csv" for t in COLUMNS], plots=plots)
    return summary
