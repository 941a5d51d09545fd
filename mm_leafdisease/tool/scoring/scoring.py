"""Scores of a whole cascade. Shares are in percent; None is what labels or model cannot tell."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from itertools import product
from typing import Any

import numpy as np

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.cascade.pipeline import Cascade
from mm_leafdisease.tool.imaging.photo import open_photo
from mm_leafdisease.tool.labels.truth import LabelledPhoto, LabelSet
from mm_leafdisease.tool.scoring.compare import compare
from mm_leafdisease.tool.scoring.matching import average_precisions
from mm_leafdisease.tool.scoring.pixels import (
    Counts,
    mean_of_known,
    merged_iou,
    percent,
    pixel_scores,
)
from mm_leafdisease.tool.scoring.records import LeafRecord, PhotoRecord
from mm_leafdisease.tool.severity.agreement import agreement
from mm_leafdisease.tool.severity.scales import Scale
from mm_leafdisease.tool.structures import FIRST_LESION, HEALTHY, HEALTHY_BELOW_PCT, LEAF, Flag
from mm_leafdisease.utils.progress import track
from mm_leafdisease.utils.threads import map_in_threads

Metrics = dict[str, Any]

FORMAT = 1
MISSED, UNNAMED = "(missed)", "(unnamed)"
BANDS = Scale((HEALTHY_BELOW_PCT, 5, 10, 25, 50))


def compare_photos(
    cascade: Cascade, labels: LabelSet, *, main_only: bool = False
) -> list[PhotoRecord]:
    """One small record for each photo. One that cannot be read gets a record of its error."""

    def record(truth: LabelledPhoto) -> PhotoRecord:
        try:
            photo = open_photo(truth.path)
            return compare(cascade, photo, truth, labels.lesion_classes, main_only=main_only)
        except InputError as error:
            return PhotoRecord(name=truth.name, path=truth.path, error=str(error))

    records = map_in_threads(record, labels.photos, threads=labels.threads)
    return list(track(records, "Scoring", len(labels.photos)))


def score(records: Sequence[PhotoRecord]) -> Metrics:
    """The content of metrics.json. Records of models with the same classes can be pooled."""
    photos = [record for record in records if record.error is None]
    leaves = [leaf for photo in photos for leaf in photo.leaves]
    rated = [leaf for leaf in leaves if leaf.true_severity_pct is not None]
    named = [leaf for p in photos if p.knows_diseases for leaf in p.leaves if leaf.true_disease]
    diseases = {photo.disease for photo in photos if photo.confusion is not None}
    diseases |= {leaf.true_disease for leaf in rated}
    return {
        "format": FORMAT,
        "photos": len(photos),
        "failed_photos": {record.name: record.error for record in records if record.error},
        "main_leaf_only": any(photo.main_only for photo in photos),
        "leaves": sum(leaf.labelled for leaf in leaves),
        **_pixel_scores(photos),
        **_finding_scores([photo for photo in photos if photo.knows_leaves]),
        **_severity_scores(rated),
        **_disease_scores(named),
        **_flag_scores(photos),
        "by_disease": {
            name: _scores_of_disease(photos, rated, name) for name in sorted(filter(None, diseases))
        },
        "by_rater": _rater_scores(leaves),
    }


def _share(answers: Iterable[bool]) -> float | None:
    return mean_of_known([100.0 * answer for answer in answers])


def _pixel_scores(photos: Sequence[PhotoRecord]) -> Metrics:
    lesion_classes = photos[0].lesion_classes if photos else ()
    if any(photo.lesion_classes != lesion_classes for photo in photos):
        raise ValueError("Records with different lesion classes cannot be pooled.")
    names = ["background", "leaf", *lesion_classes]

    def pooled(chosen: Iterable[PhotoRecord]) -> Counts:
        matrices = [photo.confusion for photo in chosen if photo.confusion is not None]
        return sum(matrices, np.zeros((len(names), len(names)), np.int64))

    outlined = [photo for photo in photos if photo.knows_outlines]
    complete = pooled(photo for photo in outlined if photo.knows_lesions or not lesion_classes)
    lesions = pooled(photo for photo in photos if photo.knows_lesions)
    scores, of_lesions = pixel_scores(complete, names), pixel_scores(lesions, names)
    for key in "iou", "accuracy":
        scores[key] |= {name: of_lesions[key][name] for name in lesion_classes}
    return {
        # With no lesion labelled, one stray pixel would score 0.
        "lesion_iou": merged_iou(lesions, FIRST_LESION) if lesions[FIRST_LESION:].any() else None,
        "mean_lesion_iou": mean_of_known([scores["iou"][name] for name in lesion_classes]),
        "outline_iou": merged_iou(pooled(outlined), LEAF),
        **scores,
    }


def _scores_of_disease(
    photos: Sequence[PhotoRecord], rated: Sequence[LeafRecord], disease: str
) -> Metrics:
    chosen = [photo for photo in photos if photo.disease == disease]
    scores = _pixel_scores(chosen)
    keys = "lesion_iou", "miou", "fwiou", "pa", "mpa"
    if disease == HEALTHY:
        scores["lesion_iou"] = None
    severity = _scores_of_subset([leaf for leaf in rated if leaf.true_disease == disease])
    return {"photos": len(chosen)} | {key: scores[key] for key in keys} | severity


def _rater_scores(leaves: Sequence[LeafRecord]) -> list[Metrics]:
    """A row for each group and column of a table, after those of all groups together."""
    raters = list(leaves[0].ratings_pct) if leaves else []
    groups: dict[str | None, list[LeafRecord]] = {None: list(leaves)}
    if any(leaf.group for leaf in leaves):
        for leaf in leaves:
            groups.setdefault(leaf.group or UNNAMED, []).append(leaf)
    rows = []
    for (group, members), rater in product(groups.items(), raters):
        rated = [leaf for leaf in members if leaf.ratings_pct[rater] is not None]
        as_truth = [replace(leaf, true_severity_pct=leaf.ratings_pct[rater]) for leaf in rated]
        as_model = [replace(leaf, severity_pct=leaf.ratings_pct[rater]) for leaf in rated]
        between = None if rater == raters[0] else agreement(*severity_pairs(as_model)).ccc
        scores = _scores_of_subset(as_truth) | {"ccc_with_first_rater": between}
        rows.append({"group": group, "rater": rater, **scores})
    return rows


def _finding_scores(photos: Sequence[PhotoRecord]) -> Metrics:
    leaves = [leaf for photo in photos for leaf in photo.leaves]
    extra = [leaf for leaf in leaves if not leaf.labelled]
    box_ap50, box_ap = average_precisions([photo.boxes for photo in photos if photo.boxes])
    mask_ap50, mask_ap = average_precisions([photo.outlines for photo in photos if photo.outlines])
    scores = {
        "box_ap50": box_ap50,
        "box_ap": box_ap,
        "mask_ap50": mask_ap50,
        "mask_ap": mask_ap,
        "precision": _share(leaf.labelled for leaf in leaves if leaf.found),
        "recall": _share(leaf.found for leaf in leaves if leaf.labelled),
        "missed_leaves": sum(not leaf.found for leaf in leaves),
        "extra_leaves": len(extra),
        "extra_familiar_leaves": sum(Flag.UNFAMILIAR not in leaf.flags for leaf in extra),
        "matched_outline_iou": mean_of_known([leaf.outline_iou for leaf in leaves]),
    }
    if any(photo.main_only for photo in photos):  # other leaves are neither right nor wrong
        scores |= dict.fromkeys(("precision", "extra_leaves", "extra_familiar_leaves"))
    return scores if photos else dict.fromkeys(scores)


def severity_pairs(leaves: Iterable[LeafRecord]) -> tuple[list[float], list[float]]:
    """The true and the measured severities of the leaves that have both."""
    true, measured = [], []
    for leaf in leaves:
        if leaf.true_severity_pct is not None and leaf.severity_pct is not None:
            true.append(leaf.true_severity_pct)
            measured.append(leaf.severity_pct)
    return true, measured


def _severity_scores(leaves: Sequence[LeafRecord]) -> Metrics:
    bands: list[list[LeafRecord]] = [[] for _ in range(BANDS.top_grade + 1)]
    for leaf in leaves:
        bands[BANDS.grade(leaf.true_severity_pct or 0)].append(leaf)
    healthy, diseased = bands[0], [leaf for band in bands[1:] for leaf in band]
    edges = [0, *BANDS.bounds, 100]
    agreed = asdict(agreement(*severity_pairs(leaves)))
    return {
        **{f"severity_{key}": value if leaves else None for key, value in agreed.items()},
        "diseased_leaves": len(diseased) if leaves else None,
        "healthy_leaves": len(healthy) if leaves else None,
        "sensitivity": _share(_reads_diseased(leaf) is True for leaf in diseased),
        "specificity": _share(_reads_diseased(leaf) is False for leaf in healthy),
        "by_severity": [
            {"from_pct": edges[grade], "to_pct": edges[grade + 1], **_scores_of_subset(band)}
            for grade, band in enumerate(bands)
            if band
        ],
    }


def _reads_diseased(leaf: LeafRecord) -> bool | None:
    if leaf.severity_pct is None or not leaf.found:
        return None
    return leaf.severity_pct >= HEALTHY_BELOW_PCT


def _scores_of_subset(leaves: Sequence[LeafRecord]) -> Metrics:
    found = [leaf for leaf in leaves if leaf.found]
    true, measured = severity_pairs(leaves)
    agreed = agreement(true, measured)
    return {
        "leaves": len(leaves),
        "recall": percent(len(found), len(leaves)),
        "flag_rate": _share(bool(leaf.flags) for leaf in found),
        "healthy_rate": _share(_reads_diseased(leaf) is False for leaf in found),
        "unfamiliar_rate": _share(Flag.UNFAMILIAR in leaf.flags for leaf in found),
        "true_mean_pct": mean_of_known(true),
        "mean_pct": mean_of_known(measured),
        **{key: getattr(agreed, key) for key in ("n", "ccc", "bias", "bias_sd", "mae")},
    }


def _disease_scores(leaves: Sequence[LeafRecord]) -> Metrics:
    pairs = Counter(
        (leaf.true_disease or UNNAMED, (leaf.disease or UNNAMED) if leaf.found else MISSED)
        for leaf in leaves
    )
    rows = sorted({true for true, _ in pairs})
    columns = rows + sorted({named for _, named in pairs} - {*rows, MISSED}) + [MISSED]
    return {
        "named_leaves": len(leaves),
        "disease_accuracy": _share(leaf.disease == leaf.true_disease for leaf in leaves),
        "disease_confusion": {true: {c: pairs[true, c] for c in columns} for true in rows} or None,
    }


def _flag_scores(photos: Sequence[PhotoRecord]) -> Metrics:
    found = [flags for photo in photos for flags in photo.found_flags]
    return {
        "found_leaves": len(found),
        "flag_rate": _share(map(bool, found)),
        "flag_rates": {flag.value: _share(flag in flags for flags in found) for flag in Flag},
        "no_leaf_photos": sum(not photo.found_flags for photo in photos),
        "unfamiliar_or_no_leaf": _share(
            all(Flag.UNFAMILIAR in flags for flags in photo.found_flags) for photo in photos
        ),
    }
