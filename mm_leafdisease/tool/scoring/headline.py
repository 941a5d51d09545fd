"""The main scores in words."""

from collections.abc import Iterator, Mapping
from math import sqrt
from typing import Any

from mm_leafdisease.tool.structures import FIRST_LESION

# A bias under either is too small to matter.
LEAST_BIAS_POINTS, LEAST_BIAS_SHARE = 0.25, 0.05


def headline(metrics: Mapping[str, Any]) -> str:
    """The main scores in a few lines, leaving out what is unknown."""
    several_lesion_classes = len(metrics["iou"]) > FIRST_LESION + 1
    parts = {
        "Pixels": {
            "lesion_iou": "lesion IoU {:.1f}",
            **({"mean_lesion_iou": "mean lesion IoU {:.1f}"} if several_lesion_classes else {}),
            "outline_iou": "outline IoU {:.1f}",
            "miou": "mIoU {:.1f}",
        },
        "Severity": {
            "severity_n": "{} leaves",
            "severity_ccc": "CCC {:.3f}",
            "severity_mae": "MAE {:.2f} points",
            "severity_bias": "bias {:+.2f}",
            "sensitivity": "sensitivity {:.1f}%",
            "specificity": "specificity {:.1f}%",
        },
        "Leaves": {
            "recall": "main leaf found {:.1f}%" if metrics["main_leaf_only"] else "{:.1f}% found",
            "missed_leaves": "{} missed",
            "extra_leaves": "{} extra",
            "box_ap50": "box AP50 {:.1f}",
            "mask_ap50": "mask AP50 {:.1f}",
        },
        "Disease": {"disease_accuracy": "accuracy {:.1f}%"},
    }
    leaves = f" with {metrics['leaves']} labelled leaves" if metrics["leaves"] else ""
    lines = [f"Scores on {metrics['photos']} photos{leaves}:"]
    for title, forms in parts.items():
        known = [form.format(metrics[k]) for k, form in forms.items() if metrics[k] is not None]
        if known:
            lines.append(f"  {title + ':':<10}{', '.join(known)}")
    lines += [f"  {sentence}" for sentence in biases(metrics)]
    if metrics["failed_photos"]:
        lines.append(f"  Not scored, because unusable: {len(metrics['failed_photos'])} files")
    return "\n".join(lines)


def biases(metrics: Mapping[str, Any]) -> Iterator[str]:
    """A sentence for each disease or group whose bias is over twice its standard error."""
    first = [row for row in metrics["by_rater"] if row["rater"] == metrics["by_rater"][0]["rater"]]
    groups = [(row["group"], row) for row in first if row["group"]]
    for name, row in [*metrics["by_disease"].items(), *groups]:
        if row["n"] < 3:
            continue
        least = max(LEAST_BIAS_POINTS, LEAST_BIAS_SHARE * row["true_mean_pct"])
        if abs(row["bias"]) > max(least, 2 * row["bias_sd"] / sqrt(row["n"])):
            yield (
                f"Severity of {name} reads {'low' if row['bias'] < 0 else 'high'}: "
                f"{row['mean_pct']:.1f}% for a true {row['true_mean_pct']:.1f}%, "
                f"on average over {row['n']} leaves."
            )
