"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from mm_leafdisease.utils.builtin_models import model_choices


def _missing_model() -> str:
    raise typer.BadParameter(f"it is missing. Give {model_choices()}.", param_hint="--model")


Classes = Annotated[
    str | None,
    typer.Option(help='The class of each label, colour, value or mask: "leaf=1,lesion=2".'),
]
Model = Annotated[
    str,
    typer.Option(
        default_factory=_missing_model, show_default=False, help=f"Required: {model_choices()}."
    ),
]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace what an earlier run wrote in --out.")
]
Labels = Annotated[list[Path], typer.Argument(help="Labelled photos, or a prepared dataset.")]
Val = Annotated[
    list[Path] | None,
    typer.Option(help="Labelled photos to score on. Default: the val part or 15% of LABELS."),
]
Seed = Annotated[int, typer.Option(min=0, help="Seeds the split and everything random.")]
