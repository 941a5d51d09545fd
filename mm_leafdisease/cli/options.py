"""Options that several commands share."""

from typing import Annotated

import typer

Classes = Annotated[
    str | None,
    typer.Option(help='Mask colours, values or labels by class: "leaf=#00b000,lesion=#ff0000".'),
]
Model = Annotated[str, typer.Option(help="A model folder, a zip of one, or builtin:NAME.")]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace what an earlier run wrote in --out.")
]
