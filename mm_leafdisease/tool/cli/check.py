"""`leafdisease check`."""

from pathlib import Path
from typing import Annotated

import typer

from mm_leafdisease.tool.cli.exit_status import NOTHING_DONE, SOME_FAILED
from mm_leafdisease.tool.cli.options import Classes, Overwrite


def check(
    labels: Annotated[list[Path], typer.Argument(help="Folders or files of labels.")],
    classes: Classes = None,
    out: Annotated[Path, typer.Option(help="The folder for contact_sheet.jpg.")] = Path(),
    overwrite: Overwrite = False,
) -> None:
    """Report what labels hold and every problem in them, and draw a contact sheet."""
    from mm_leafdisease.tool.apis.check import check as run

    result = run(labels, classes=classes, out=out, overwrite=overwrite)
    typer.echo(result.summary)
    raise typer.Exit(NOTHING_DONE if not result.usable else SOME_FAILED if result.left_out else 0)
