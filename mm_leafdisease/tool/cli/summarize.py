from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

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
    leaves: Annotated[
        str | None, typer.Option(help="main or all: which leaves count, in photos of several.")
    ] = None,
    keep: Annotated[
        str,
        typer.Option(
            help="Flagged leaves to use anyway: any of unfamiliar,hidden,small,blurred. "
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
        str | None, typer.Option(help="dmy, mdy or ymd: how to read a date like 03/04/2026.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Turn measured leaves into a trial's plot values, AUDPC and treatment comparisons."""
    from mm_leafdisease.tool.apis.summarize import PAGE, summarize
    from mm_leafdisease.tool.trial.summary import measure_title, of_measure

    summary = summarize(
        results,
        design=design,
        out=out,
        control=control,
        leaves=leaves,
        keep=keep,
        threshold=threshold,
        scale=scale,
        date_order=date_order,
        overwrite=overwrite,
    )
    typer.echo(f"{measure_title(*summary.main_measure)}, with 95% intervals:")
    for row in of_measure(summary.treatments, *summary.main_measure):
        parts = [f"{_interval(row, 'mean')} over {row['plots']} plots"]
        if row["adjusted_mean"] is not None and abs(row["adjusted_mean"] - row["mean"]) >= 0.05:
            parts.append(f"{row['adjusted_mean']:.1f} adjusted for blocks")
        for key in "difference", "percent_control":
            if row[key] is not None:
                parts.append(f"{key.replace('_', ' ')} {_interval(row, key)}")
        typer.echo(f"  {row['treatment'] or 'All plots'}: {', '.join(parts)}")
    for warning in summary.warnings:
        typer.echo(f"Warning: {warning}", err=True)
    typer.echo(f"Summary: {out / PAGE}")


def _interval(row: Mapping[str, Any], key: str) -> str:
    if row[key] is None:
        return "no value"
    low, high = row[f"{key}_low"], row[f"{key}_high"]
    return f"{row[key]:z.1f}" + ("" if low is None else f" ({low:z.1f} to {high:z.1f})")
