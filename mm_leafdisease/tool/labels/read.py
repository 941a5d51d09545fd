"""The one call through which training and scoring read labels."""

from collections.abc import Sequence
from pathlib import Path

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.labels.problems import Level
from mm_leafdisease.tool.labels.summary import describe_findings, describe_sets
from mm_leafdisease.tool.labels.survey import survey_labels
from mm_leafdisease.tool.labels.truth import LabelSet
from mm_leafdisease.utils.progress import console


def read_labels(
    paths: Sequence[Path],
    classes: str | None = None,
    *,
    lesion_classes: Sequence[str] = (),
    diseases: Sequence[str] = (),
) -> LabelSet:
    """Read sets of labels with all of `check`'s checks, and print a short account.

    `lesion_classes` come first, in that order, so that ids line up with a model's, and `diseases`
    keep their spelling. A few files that cannot be used are left out; where going on would take a
    guess, InputError is raised.
    """
    survey = survey_labels(paths, classes, lesion_classes=lesion_classes, diseases=diseases)
    if survey.count(Level.STOP):
        reasons = describe_findings(survey, [Level.LEFT_OUT, Level.STOP], brief=True)
        raise InputError("\n".join(["The labels cannot be used as they are.", *reasons]))
    for line in (*describe_sets(survey, brief=True), *describe_findings(survey, Level, brief=True)):
        console.print(line)
    return survey.labels
