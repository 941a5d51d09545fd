"""Say what a set of labels holds and all that is wrong with it, before any training."""

from dataclasses import dataclass
from pathlib import Path

from mm_leafdisease.tool.labels.checks.problems import Level, Problem
from mm_leafdisease.tool.labels.checks.summary import LabelReport, describe_findings, describe_sets
from mm_leafdisease.tool.labels.read import inspect_labels
from mm_leafdisease.tool.labels.truth import LabelSet
from mm_leafdisease.tool.own_output import CONTACT_SHEET, is_contact_sheet
from mm_leafdisease.tool.report.contact_sheet import write_contact_sheet
from mm_leafdisease.utils.files import Paths, as_paths
from mm_leafdisease.utils.output_dir import check_output_dir


@dataclass(frozen=True, kw_only=True, eq=False)
class CheckResult:
    labels: LabelSet
    problems: tuple[Problem, ...]
    usable: bool  # whether `fit` and `evaluate` would take these labels
    left_out: int  # label files that they would pass over
    contact_sheet: Path | None  # None: no photo could be read, or `out` cannot be written to
    summary: str  # all of this, in words

    @property
    def account(self) -> str:
        """The earlier name of `summary`."""
        return self.summary


def check(
    labels: Paths, *, classes: str | None = None, out: str | Path = ".", overwrite: bool = False
) -> CheckResult:
    """Read labels as `fit` does, and write a contact sheet into the folder `out`."""
    sheet = Path(out) / CONTACT_SHEET
    ours = sheet.is_file() and is_contact_sheet(sheet)
    check_output_dir(Path(out), [CONTACT_SHEET], overwrite=overwrite or ours)
    report = inspect_labels(as_paths(labels), classes)
    lines = [*describe_sets(report, brief=False), *describe_findings(report, Level, brief=False)]
    photos, written = report.labels.photos, None
    try:
        if photos:
            shown = write_contact_sheet(sheet, report.labels, _noted_photos(report))
            lines.append(f"Contact sheet of {shown} of {len(photos)} photos: {sheet}")
            written = sheet
    except OSError as error:
        lines.append(f"No contact sheet: {sheet}: {error.strerror}. Give --out another folder.")
    stops, left_out, notes = map(report.count, (Level.STOP, Level.LEFT_OUT, Level.NOTE))
    verdict = "Not usable yet" if stops else "Usable"
    lines.append(f"{verdict}. Stops: {stops}. Left out: {left_out}. Notes: {notes}.")
    return CheckResult(
        labels=report.labels,
        problems=report.problems,
        usable=not stops,
        left_out=left_out,
        contact_sheet=written,
        summary="\n".join(lines),
    )


def _noted_photos(report: LabelReport) -> set[Path]:
    named = {problem.path for problem in report.problems}
    files = (pair for reading in report.sets for pair in reading.label_files.items())
    return named | {photo for photo, label_file in files if label_file in named}
