"""Options that several commands share."""

from pathlib import Path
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
Labels = Annotated[list[Path], typer.Argument(help="Labelled photos, or a prepared dataset.")]
Val = Annotated[
    list[Path] | None,
    typer.Option(help="Labelled photos to score on. Default: 15% of LABELS, held out."),
]
Seed = Annotated[int, typer.Option(min=0, help="Seeds the split and everything random.")]
