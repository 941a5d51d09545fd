"""The commands, and how their errors reach the user."""

from collections.abc import Callable
from functools import wraps
from importlib import import_module
from typing import Any

import typer

from mm_leafdisease.errors import InputError

COMMANDS = ("demo", "check", "prepare", "fit", "predict", "evaluate", "summarize", "export")
NOTHING_DONE = 2

app = typer.Typer(
    help="Disease and percent severity of every leaf in a photo.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.callback()
def _group() -> None:
    pass


def _without_traceback(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def run(**options: Any) -> None:
        try:
            command(**options)
        except (InputError, OSError) as error:
            typer.echo(f"Error: {error}", err=True)
            raise typer.Exit(NOTHING_DONE) from None

    return run


for _name in COMMANDS:
    try:
        _module = import_module(f"mm_leafdisease.cli.{_name}")
    except ModuleNotFoundError:
        continue
    app.command(_name)(_without_traceback(getattr(_module, _name)))
