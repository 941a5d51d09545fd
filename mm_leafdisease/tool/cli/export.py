from pathlib import Path
from typing import Annotated

import typer

from mm_leafdisease.tool.cli.options import Overwrite

Pair = Annotated[
    tuple[Path, Path] | None,
    typer.Option(metavar="CONFIG CHECKPOINT", help="This stage, as trained with the MM tools."),
]


def export(
    photos: Annotated[list[Path], typer.Option(help="Training photos, to check the export on.")],
    out: Annotated[Path, typer.Option(help="The model folder to write.")],
    detector: Pair = None,
    outline: Pair = None,
    lesions: Pair = None,
    classifier: Pair = None,
    overwrite: Overwrite = False,
) -> None:
    """Make a model folder from configs and checkpoints trained with the MM tools."""
    from mm_leafdisease.tool.apis.export import export

    export(
        photos=photos,
        out=out,
        detector=detector,
        outline=outline,
        lesions=lesions,
        classifier=classifier,
        overwrite=overwrite,
    )
    typer.echo(f"Wrote {out}.")
