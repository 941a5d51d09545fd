"""`leafdisease predict`."""

from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from mm_leafdisease.tool.cli.exit_status import NOTHING_DONE, SOME_FAILED
from mm_leafdisease.tool.cli.options import Model, Overwrite

_ERRORS_SHOWN = 10


def predict(
    photos: Annotated[list[Path], typer.Argument(help="Photos, and folders to search in depth.")],
    model: Model,
    out: Annotated[Path, typer.Option(help="The results folder.")],
    save: Annotated[
        str, typer.Option(help="Beside the tables: any of masks,overlays,labelme,report, or none.")
    ] = "overlays,report",
    dpi: Annotated[
        float | None, typer.Option(help="The scans' dots per inch, to add areas in mm².")
    ] = None,
    px_per_mm: Annotated[
        float | None, typer.Option(help="Pixels per mm at the leaf, to add areas in mm².")
    ] = None,
    grades: Annotated[
        str | None, typer.Option(help="Add a grade: horsfall-barratt, or bounds as 0.1,5,10,15.")
    ] = None,
    device: Annotated[str | None, typer.Option(help="cpu, cuda or cuda:N.")] = None,
    shard: Annotated[
        str | None,
        typer.Option("--shard", "--share", help="K/N: measure every N-th photo, from the K-th."),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Measure every leaf in the photos. Run it again to resume where it stopped."""
    from mm_leafdisease.tool.apis.predict import predict as run

    summary = run(
        photos,
        model=model,
        out=out,
        save=save,
        dpi=dpi,
        px_per_mm=px_per_mm,
        grades=grades,
        device=device,
        shard=shard,
        overwrite=overwrite,
    )
    failed = len(summary.errors)
    for message in islice(summary.errors.values(), _ERRORS_SHOWN):
        typer.echo(f"Error: {message}", err=True)
    if failed > _ERRORS_SHOWN:
        typer.echo(f"{failed - _ERRORS_SHOWN} more errors are listed in photos.csv.", err=True)
    typer.echo(
        f"Photos: {summary.ok} measured, {summary.no_leaf} with no leaf, {failed} failed. "
        f"Leaves: {summary.leaves}."
    )
    if not summary.waiting:
        typer.echo(summary.headline)
    for flag, count in sorted(summary.flags.items(), key=lambda item: not item[0].serious):
        kind = "Do not trust" if flag.serious else "Minor"
        typer.echo(f"{kind}: {count} {flag} ({flag.meaning}). {flag.advice}")
    if summary.waiting:
        typer.echo(
            f"{summary.waiting} photos are left to other shards; the last writes the tables."
        )
    else:
        typer.echo(f"Table: {out / 'leaves.csv'}")
    if summary.report:
        typer.echo(f"Report: {summary.report}")
    # torchrun would stop the shards that are still at work, so only the last reports failures.
    if failed and not summary.waiting:
        raise typer.Exit(NOTHING_DONE if failed == summary.photos else SOME_FAILED)
