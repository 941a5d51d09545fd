"""Labels and a model in, scores and a report out."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.apis.inferencer import CascadeInferencer
from mm_leafdisease.tool.apis.prepare import read_prepared, to_score
from mm_leafdisease.tool.imaging.photo import open_photo, photo_digest
from mm_leafdisease.tool.labels.read import read_labels
from mm_leafdisease.tool.labels.truth import LabelSet
from mm_leafdisease.tool.own_output import is_dataset
from mm_leafdisease.tool.report.agreement_plot import agreement_plot
from mm_leafdisease.tool.report.scores_page import Example, draw_example, write_scores_page
from mm_leafdisease.tool.results.tables import FLAG_SEPARATOR
from mm_leafdisease.tool.scoring import robustness as stress
from mm_leafdisease.tool.scoring.compare_ratings import compare_ratings
from mm_leafdisease.tool.scoring.examples import worst_photos
from mm_leafdisease.tool.scoring.ratings import TABLE_SUFFIXES, read_ratings
from mm_leafdisease.tool.scoring.records import PhotoRecord
from mm_leafdisease.tool.scoring.scoring import Metrics, compare_photos, score, severity_pairs
from mm_leafdisease.tool.severity.leaf_choice import MAIN, check_leaf_choice
from mm_leafdisease.tool.tables.writer import write_csv
from mm_leafdisease.utils.files import Paths, as_paths, write_whole
from mm_leafdisease.utils.output_dir import check_output_dir
from mm_leafdisease.utils.progress import console
from mm_leafdisease.utils.threads import map_in_threads

METRICS, LEAF_SCORES, REPORT = "metrics.json", "leaf_scores.csv", "report.html"
AGREEMENT_PLOT, ROBUSTNESS = "agreement.svg", "robustness.csv"
EXAMPLES = 12


def evaluate(
    labels: Paths,
    *,
    model: str | Path,
    out: str | Path,
    classes: str | None = None,
    robustness: bool = False,
    seed: int = 0,
    photos: str | Path | None = None,
    leaves: str | None = None,
    column: str | Sequence[str] = (),
    group_by: str | None = None,
    device: str | None = None,
    overwrite: bool = False,
) -> Metrics:
    """Score `model` on labelled photos, write `out`, and return the content of metrics.json.

    `leaves="main"` scores each photo's main leaf alone. `labels` may be one table, with severities
    in `column` (several, for several raters) and photos under `photos` (by default its own folder).
    """
    paths, out = as_paths(labels), Path(out)
    suffixes = {path.suffix.lower() for path in paths}
    is_yolo = suffixes == {".txt"} and len(paths) > 1
    is_table = not is_yolo and not suffixes.isdisjoint(TABLE_SUFFIXES)
    check_leaf_choice(leaves)
    if is_table and (len(paths) > 1 or robustness or classes):
        raise InputError(
            "A table of severities is scored alone. "
            "Leave out other labels, --classes and --robustness."
        )
    if not is_table and (photos or column or group_by):
        raise InputError(
            "--photos, --column and --group-by are for a table of severities. Leave them out."
        )
    names = METRICS, LEAF_SCORES, REPORT, AGREEMENT_PLOT, ROBUSTNESS
    check_output_dir(out, names, inputs=paths, overwrite=overwrite)
    cascade = CascadeInferencer(model, device=device)

    if is_table:
        if not {"outline", "lesions"} <= cascade.stages:
            raise InputError(
                f"{model} gives no severity to compare with {paths[0]}. "
                "Use a model fitted on both leaf outlines and lesions."
            )
        truth, unedited = None, 0
        columns = [column] if isinstance(column, str) else column
        folder = Path(photos or paths[0].parent)
        rated = read_ratings(paths[0], folder, columns=columns, group_by=group_by)
        records = compare_ratings(cascade, rated, leaves=leaves)
    else:
        truth = _read_truth(paths, classes, cascade)
        unedited = sum(photo.unedited for photo in truth.photos)
        truth = to_score(truth, paths[0])
        if leaves == MAIN:
            truth = _with_leaves(truth)
        records = compare_photos(cascade, truth, main_only=leaves == MAIN)
    if all(record.error for record in records):
        raise InputError(f"No photo could be scored. The first: {records[0].error}")

    metrics = score(records)
    metrics["failed_photos"].update(truth.failed if truth else {})
    metrics.update(model=cascade.name, labels=list(map(str, paths)))
    metrics["warnings"] = _warnings(cascade, truth, records)
    if unedited:
        metrics["warnings"].append(
            f"{unedited} label files are still exactly as a model wrote them, and are not scored."
        )
    for warning in metrics["warnings"]:
        console.print(warning)
    metrics["robustness"] = (
        stress.robustness(cascade, truth, seed=seed, main_only=leaves == MAIN)
        if truth and robustness
        else None
    )
    inputs = [*paths, Path(photos)] if photos else paths
    _write(out, metrics, records, _examples(cascade, records, truth), inputs)
    return metrics


def _read_truth(paths: list[Path], classes: str | None, cascade: CascadeInferencer) -> LabelSet:
    if len(paths) == 1 and is_dataset(paths[0]):
        if not (held_out := read_prepared(paths[0], classes)["val"]).photos:
            raise InputError(f"{paths[0]} has no val photos. Prepare it again with --val.")
        console.print(f"{paths[0]} is a prepared dataset, so only its val photos are scored.")
        return held_out
    return read_labels(
        paths, classes, lesion_classes=cascade.lesion_classes, diseases=cascade.diseases
    )


def _with_leaves(truth: LabelSet) -> LabelSet:
    photos = tuple(photo for photo in truth.photos if photo.leaves)
    if not photos:
        raise InputError("--leaves main needs labels that outline or box a leaf. Leave it out.")
    if unlabelled := len(truth.photos) - len(photos):
        console.print(f"{unlabelled} photos have no labelled leaf, and are left out.")
    return replace(truth, photos=photos)


def _warnings(
    cascade: CascadeInferencer, truth: LabelSet | None, records: Sequence[PhotoRecord]
) -> list[str]:
    """Reasons why the scores say less of the model than they seem to."""
    warnings = []
    scored = [record for record in records if not record.error]
    if seen := [r.name for r in scored if photo_digest(r.path) in cascade.learnt_from]:
        warnings.append(
            f"These scores are optimistic: the model was fitted on {len(seen)} of the "
            f"{len(scored)} photos, such as {seen[0]}. Score on photos that it never saw."
        )
    leaves = [leaf for r in records if r.knows_diseases for leaf in r.leaves]
    true_classes = truth.lesion_classes if truth and cascade.lesion_classes else ()
    for kind, labelled, known in (
        ("lesion classes", set(true_classes), cascade.lesion_classes),
        ("diseases", {leaf.true_disease for leaf in leaves if leaf.true_disease}, cascade.diseases),
    ):
        if unknown := sorted(labelled - set(known)):
            warnings.append(
                f"The model does not know these {kind}, so it scores 0 on them: "
                f"{', '.join(unknown)}. It knows {', '.join(known)}."
            )
    if truth and not leaves and not any(r.knows_leaves or r.knows_lesions for r in records):
        stages = ", ".join(sorted(cascade.stages))
        warnings.append(f"These labels score none of the model's stages ({stages}).")
    return warnings


def _examples(
    cascade: CascadeInferencer, records: Sequence[PhotoRecord], truth: LabelSet | None
) -> list[Example]:
    """The worst photos, measured once more: keeping every result would fill the memory."""
    labelled = dict(zip(records, truth.photos, strict=True)) if truth else {}

    def example(record: PhotoRecord) -> Example:
        photo, classes = open_photo(record.path), truth.lesion_classes if truth else ()
        return draw_example(record, photo, cascade(photo), labelled.get(record), classes)

    return list(map_in_threads(example, worst_photos(records, EXAMPLES)))


def _write(
    out: Path,
    metrics: Metrics,
    records: Sequence[PhotoRecord],
    examples: Sequence[Example],
    inputs: Sequence[Path],
) -> None:
    if (out / METRICS).exists():  # what an earlier run left must not pass for this one's
        for name in AGREEMENT_PLOT, ROBUSTNESS:
            (out / name).unlink(missing_ok=True)
    raters = list(dict.fromkeys(row["rater"] for row in metrics["by_rater"]))[1:]
    rows = (
        vars(leaf)
        | {f"true_severity_pct_{rater}": leaf.ratings_pct[rater] for rater in raters}
        | {"photo": record.name, "leaf": leaf.number, "status": leaf.status}
        | {"error_pct": leaf.error_pct, "flags": FLAG_SEPARATOR.join(leaf.flags)}
        for record in records
        for leaf in record.leaves
    )
    columns = (
        *("photo", "leaf", "status", "true_severity_pct", "severity_pct", "error_pct"),
        *("true_disease", "disease", "outline_iou", "flags", "group"),
        *(f"true_severity_pct_{rater}" for rater in raters),
    )
    write_csv(out / LEAF_SCORES, columns, rows)
    if by_condition := metrics["robustness"]:
        rows = ({"condition": name, **scores} for name, scores in by_condition.items())
        write_csv(out / ROBUSTNESS, ("condition", "lesion_iou_change", *stress.SCORES), rows)
    true, measured = severity_pairs(leaf for record in records for leaf in record.leaves)
    plots = [agreement_plot(true, measured, stacked=each) for each in (False, True) if true]
    if plots:
        write_whole(out / AGREEMENT_PLOT, plots[0])
    write_scores_page(out / REPORT, metrics, plots, examples, inputs=inputs)
    write_whole(out / METRICS, json.dumps(metrics, indent=2, allow_nan=False) + "\n")
