from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer

from mm_leafdisease.tool.cli.exit_status import SOME_FAILED
from mm_leafdisease.tool.cli.options import Classes, Model, Overwrite


def evaluate(
    labels: Annotated[
        list[Path],
        typer.Argument(help="Labelled photos, or a table with photo and severity_pct columns."),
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
            help="main or all: what a table's severity is of, in photos of several leaves."
        ),
    ] = None,
    device: Annotated[str | None, typer.Option(help="cpu or cuda.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Score a model against labelled photos, or against a table of severities."""
    from mm_leafdisease.tool.apis.evaluate import REPORT, evaluate
    from mm_leafdisease.tool.scoring.scoring import headline

    metrics = evaluate(
        labels,
        model=model,
        out=out,
        classes=classes,
        robustness=robustness,
        seed=seed,
        photos=photos,
        leaves=leaves,
        device=device,
        overwrite=overwrite,
    )
    typer.echo(headline(metrics))
    if metrics["robustness"]:
        _print_robustness(metrics["robustness"])
    typer.echo(f"Report: {out / REPORT}")
    for error in metrics["failed_photos"].values():
        typer.echo(f"Not scored: {error}", err=True)
    if metrics["failed_photos"]:
        raise typer.Exit(SOME_FAILED)


def _print_robustness(by_condition: Mapping[str, Mapping[str, float | None]]) -> None:
    columns = {
        "lesion_iou": ("lesion IoU", ".1f"),
        "lesion_iou_change": ("change", "+.1f"),
        "outline_iou": ("outline IoU", ".1f"),
        "severity_ccc": ("CCC", ".3f"),
        "box_ap50": ("box AP50", ".1f"),
    }
    typer.echo(f"{'Robustness:':<18}" + "".join(f"{title:>12}" for title, _ in columns.values()))
    for name, scores in by_condition.items():
        cells = ["-" if scores[k] is None else f"{scores[k]:{f}}" for k, (_, f) in columns.items()]
        typer.echo(f"  {name:<16}" + "".join(f"{cell:>12}" for cell in cells))
