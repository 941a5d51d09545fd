"""`leafdisease check`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from mm_leafdisease.cli.options import Classes, Overwrite


def check(
    labels: Annotated[list[Path], typer.Argument(help="Folders or files of labels.")],
    classes: Classes = None,
    out: Annotated[Path, typer.Option(help="The folder for contact_sheet.jpg.")] = Path(),
    overwrite: Overwrite = False,
) -> None:
    """Report what labels hold and every problem in them, and draw a contact sheet."""
    from mm_leafdisease.apis.check import check as run

    result = run(labels, classes=classes, out=out, overwrite=overwrite)
    encoding = sys.stdout.encoding  # of a pipe on Windows, it lacks most scripts
    typer.echo(result.account.encode(encoding, "backslashreplace").decode(encoding))
    raise typer.Exit(2 if not result.usable else 1 if result.left_out else 0)
