"""The commands, and how their errors reach the user."""

import io
import sys
from collections.abc import Callable
from functools import wraps
from typing import Any

import typer

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.cli.adapt import adapt
from mm_leafdisease.tool.cli.check import check
from mm_leafdisease.tool.cli.demo import demo
from mm_leafdisease.tool.cli.evaluate import evaluate
from mm_leafdisease.tool.cli.exit_status import NOTHING_DONE
from mm_leafdisease.tool.cli.export import export
from mm_leafdisease.tool.cli.fit import fit
from mm_leafdisease.tool.cli.predict import predict
from mm_leafdisease.tool.cli.prepare import prepare
from mm_leafdisease.tool.cli.process import tune_process
from mm_leafdisease.tool.cli.summarize import summarize

app = typer.Typer(
    help="Disease and percent severity of every leaf in a photo.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _without_traceback(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def run(**options: Any) -> None:

        # A name that the console's encoding lacks must not end a finished run in a traceback.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        tune_process()
        try:
            command(**options)
        except (InputError, OSError) as error:
            typer.echo(f"Error: {error}", err=True)
            raise typer.Exit(NOTHING_DONE) from None

    return run


for _command in (demo, check, prepare, fit, predict, adapt, evaluate, summarize, export):
    app.command()(_without_traceback(_command))
