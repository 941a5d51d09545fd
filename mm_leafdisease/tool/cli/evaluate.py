from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer

from mm_leafdisease.tool.cli.exit_status import SOME_FAILED
from mm_leafdisease.tool.cli.options import Classes, Model, Overwrite

# The title and the format of each score.
_RATER_COLUMNS = {
    "n": ("leaves", "d"),
    "ccc": ("CCC", ".3f"),
    "mae": ("MAE", ".2f"),
    "bias": ("bias", "+.2f"),
}
_ROBUSTNESS_COLUMNS = {
    "lesion_iou": ("lesion IoU", ".1f"),
    "lesion_iou_change": ("change", "+.1f"),
    "outline_iou": ("outline IoU", ".1f"),
    "severity_ccc": ("CCC", ".3f"),
    "box_ap50": ("box AP50", ".1f"),
}


def evaluate(
    labels: Annotated[
        list[Path],
        typer.Argument(help="Labelled photos, or a table of photos and their severities."),
    ],
    model: Model,
    out: Annotated[Path, typer.Option(help="The folder for metrics.json and the report.")],
    classes: Classes = None,
    robustness: Annotated[
        bool,
        typer.Option(
            "--robustness",
            help="Also score shifted, hidden, cropped, dark, grey and turned photos.",
        ),
    ] = False,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the changes of --robustness.")] = 0,
    photos: Annotated[
        Path | None, typer.Option(help="The folder of a table's photos. Default: the table's own.")
    ] = None,
    leaves: Annotated[
        str | None,
        typer.Option(
            help="main: score each photo's main leaf alone. "
            "all: a table's severity is of all the photo's leaves together."
        ),
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(
            help="The table's column of severities; repeat it for several raters. "
            "Default: severity_pct."
        ),
    ] = None,
    group_by: Annotated[
        str | None, typer.Option(help="A column of the table: also score each of its values.")
    ] = None,
    device: Annotated[str | None, typer.Option(help="cpu or cuda.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Score a model against labelled photos, or against a table of severities."""
    from mm_leafdisease.tool.apis.evaluate import REPORT, evaluate
    from mm_leafdisease.tool.scoring.headline import headline

    metrics = evaluate(
        labels,
        model=model,
        out=out,
        classes=classes,
        robustness=robustness,
        seed=seed,
        photos=photos,
        leaves=leaves,
        column=column or (),
        group_by=group_by,
        device=device,
        overwrite=overwrite,
    )
    typer.echo(headline(metrics))
    if len(metrics["by_rater"]) > 1:
        by_rater = {f"{r['group'] or 'all'}, {r['rater']}": r for r in metrics["by_rater"]}
        _print_table("Against", by_rater, _RATER_COLUMNS)
    if metrics["robustness"]:
        _print_table("Robustness", metrics["robustness"], _ROBUSTNESS_COLUMNS)
    typer.echo(f"Report: {out / REPORT}")
    for error in metrics["failed_photos"].values():
        typer.echo(f"Not scored: {error}", err=True)
    if metrics["failed_photos"]:
        raise typer.Exit(SOME_FAILED)


def _print_table(
    title: str,
    rows: Mapping[str, Mapping[str, float | None]],
    columns: Mapping[str, tuple[str, str]],
) -> None:
    lines = {f"{title}:": [heading for heading, _ in columns.values()]}
    for name, row in rows.items():
        cells = ["-" if row[k] is None else f"{row[k]:{f}}" for k, (_, f) in columns.items()]
        lines[f"  {name}"] = cells
    width = max(map(len, lines))
    for name, cells in lines.items():
        typer.echo(name.ljust(width) + "".join(f"{cell:>12}" for cell in cells))
