"""`leafdisease adapt`."""

from pathlib import Path
from typing import Annotated

import typer

from mm_leafdisease.tool.cli.exit_status import SOME_FAILED
from mm_leafdisease.tool.cli.options import Model, Overwrite


def adapt(
    photos: Annotated[list[Path], typer.Argument(help="Photos of the crop, rated or not.")],
    model: Model,
    out: Annotated[Path, typer.Option(help="The new model folder.")],
    ratings: Annotated[
        Path | None, typer.Option(help="A table of some of the photos and their severities.")
    ] = None,
    column: Annotated[
        str | None, typer.Option(help="The table's column of severities. Default: severity_pct.")
    ] = None,
    leaves: Annotated[
        str | None,
        typer.Option(help="Where a photo has several leaves, its rating is of: main, or all."),
    ] = None,
    swatch: Annotated[
        list[str] | None,
        typer.Option(help="leaf=FILE or lesion=FILE: a picture of that tissue alone. Repeatable."),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Adapt a model's lesions to your crop, from a few ratings or colour swatches."""
    from mm_leafdisease.tool.apis.adapt import adapt as run

    result = run(
        photos,
        model=model,
        out=out,
        ratings=ratings,
        column=column,
        leaves=leaves,
        swatch=swatch or (),
        overwrite=overwrite,
    )
    for line in result.summary:
        typer.echo(line)
    for warning in result.warnings:
        typer.echo(f"Warning: {warning}")
    typer.echo(f"Model: {result.model}\nCheck the overlays in {result.report}")
    for error in result.failed.values():
        typer.echo(f"Not used: {error}", err=True)
    if result.failed:
        raise typer.Exit(SOME_FAILED)
