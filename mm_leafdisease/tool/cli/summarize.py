from pathlib import Path
from typing import Annotated

import typer

from mm_leafdisease.tool.cli.options import Overwrite


def summarize(
    results: Annotated[Path, typer.Argument(help="The folder that predict wrote.")],
    design: Annotated[
        Path,
        typer.Option(help="A CSV or xlsx table: photo, plot, date, and maybe treatment and block."),
    ],
    out: Annotated[Path, typer.Option(help="The folder for the tables and the summary page.")],
    control: Annotated[
        str | None, typer.Option(help="The treatment that the others are compared with.")
    ] = None,
    treatment: Annotated[
        list[str] | None,
        typer.Option(
            help="The design's column of treatments, such as cultivar. "
            "Repeat it to cross factors. none: one mean of all plots."
        ),
    ] = None,
    block: Annotated[
        str | None, typer.Option(help="The design's column of blocks, such as rep.")
    ] = None,
    leaves: Annotated[
        str | None, typer.Option(help="main or all: which leaves count, in photos of several.")
    ] = None,
    keep: Annotated[
        str,
        typer.Option(
            help="Flagged leaves to use anyway: flags such as unfamiliar,small. "
            "partial gives values to plots that lost over a fifth of their leaves. all: every one."
        ),
    ] = "",
    threshold: Annotated[
        float, typer.Option(help="The severity, in percent, from which a leaf is diseased.")
    ] = 0.1,
    scale: Annotated[
        str,
        typer.Option(
            help="For the severity index: horsfall-barratt, bracol, or bounds: 0,5,10,25."
        ),
    ] = "horsfall-barratt",
    date_order: Annotated[
        str | None,
        typer.Option(
            help="dmy, mdy or ymd: how to read a date like 03/04/2026. "
            "days: the dates are numbers of days, whatever they look like."
        ),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Turn measured leaves into a trial's plot values, AUDPC and treatment comparisons."""
    from mm_leafdisease.tool.apis.summarize import PAGE, summarize
    from mm_leafdisease.tool.trial.findings import advice, findings, losses
    from mm_leafdisease.tool.trial.summary import measure_title

    summary = summarize(
        results,
        design=design,
        out=out,
        control=control,
        treatment=treatment or (),
        block=block,
        leaves=leaves,
        keep=keep,
        threshold=threshold,
        scale=scale,
        date_order=date_order,
        overwrite=overwrite,
    )
    typer.echo(f"{measure_title(*summary.main_measure)}:")
    for name, result in findings(summary):
        typer.echo(f"  {name}: {result}".replace("\n", "\n    "))
    if next_step := advice(summary):
        typer.echo(next_step)
    typer.echo("Leaves used:")
    for name, counts in losses(summary):
        typer.echo(f"  {name}: {counts}")
    for warning in summary.warnings:
        typer.echo(f"Warning: {warning}", err=True)
    typer.echo(f"Summary: {out / PAGE}")
