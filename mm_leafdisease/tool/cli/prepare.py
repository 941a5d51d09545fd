from pathlib import Path
from typing import Annotated

import typer

from mm_leafdisease.tool.cli.exit_status import SOME_FAILED
from mm_leafdisease.tool.cli.options import Classes, Labels, Overwrite, Seed, Val


def prepare(
    labels: Labels,
    out: Annotated[Path, typer.Option(help="The dataset folder to write.")],
    val: Val = None,
    classes: Classes = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Write a dataset folder for the stock MMSegmentation and MMDetection tools."""
    from mm_leafdisease.tool.apis.prepare import prepare

    splits = prepare(
        labels, out=out, val=val or (), classes=classes, seed=seed, overwrite=overwrite
    )
    counts = " and ".join(f"{len(part.photos)} {name}" for name, part in splits.items())
    typer.echo(f"Wrote {counts} photos. Train on them with LEAF_DATA={out}")
    if any(part.failed for part in splits.values()):
        raise typer.Exit(SOME_FAILED)
