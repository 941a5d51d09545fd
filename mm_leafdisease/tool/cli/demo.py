from pathlib import Path
from typing import Annotated

import typer

from mm_leafdisease.tool.cli.options import Overwrite


def demo(
    out: Annotated[Path, typer.Option(help="The folder to write.")] = Path("demo"),
    steps: Annotated[
        int | None, typer.Option(min=1, help="Steps for each stage, in place of 90 seconds.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Draw labelled leaves, fit a model, and measure new photos. Needs no download."""
    from mm_leafdisease.tool.apis.demo import demo
    from mm_leafdisease.tool.scoring.headline import headline

    result = demo(out=out, steps=steps, overwrite=overwrite)
    typer.echo(headline(result.metrics))
    typer.echo(f"Open {result.results.report}. The rows are in {out / 'results' / 'leaves.csv'}.")
