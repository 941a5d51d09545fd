from pathlib import Path
from typing import Annotated

import typer

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.cli.exit_status import SOME_FAILED
from mm_leafdisease.tool.cli.options import Classes, Labels, Overwrite, Seed, Val


def fit(
    labels: Labels,
    out: Annotated[Path, typer.Option(help="The model folder to write.")],
    val: Val = None,
    classes: Classes = None,
    recipe: Annotated[
        str,
        typer.Option(
            help="field (any photo), plain (separate leaves, plain backdrop), ls-aspp, kiwi."
        ),
    ] = "field",
    minutes: Annotated[
        float | None,
        typer.Option(help="Time for the whole command. Default: 20 for field, 10 for plain."),
    ] = None,
    steps: Annotated[
        str | None,
        typer.Option(help="In place of --minutes: a count, or outline=500,lesions=4000."),
    ] = None,
    seed: Seed = 0,
    backgrounds: Annotated[
        Path | None, typer.Option(help="Photos without your leaves, to compose scenes on.")
    ] = None,
    start_from: Annotated[
        str | None, typer.Option("--from", help="An earlier model to start from.")
    ] = None,
    folds: Annotated[
        int | None, typer.Option(help="Cross-validate in this many folds, then train on all.")
    ] = None,
    holdout: Annotated[
        bool, typer.Option(help="Hold photos out to score on. Without, train on all, unscored.")
    ] = True,
    device: Annotated[
        str | None, typer.Option(help="cpu, cuda or cuda:N. Default: a GPU that works, or the CPU.")
    ] = None,
    pretrained: Annotated[
        bool, typer.Option(help="Start from builtin:leaf; the papers' recipes, from ImageNet.")
    ] = True,
    overwrite: Overwrite = False,
) -> None:
    """Train a model on labelled photos, and score it on photos that it never saw."""
    from mm_leafdisease.tool.apis.fit import fit
    from mm_leafdisease.tool.scoring.headline import headline

    result = fit(
        labels,
        out=out,
        val=val or (),
        classes=classes,
        recipe=recipe,
        minutes=minutes,
        steps=None if steps is None else _parse_steps(steps),
        seed=seed,
        backgrounds=backgrounds,
        start_from=start_from,
        folds=folds,
        holdout=holdout,
        pretrained=pretrained,
        device=device,
        overwrite=overwrite,
    )
    unscored = "No photos were held out, so there are no scores. Check the overlays of new photos."
    typer.echo(headline(result.metrics) if result.metrics else unscored)
    if seen := result.seen_in_training:
        typer.echo(
            f"These scores are optimistic: {len(seen)} of the scored photos overlap the training "
            f"photos, such as {seen[0]}. "
            + (
                "Those of --from count too: give new photos as --val."
                if start_from
                else "`leafdisease check` on both folders lists them."
            )
        )
    counts = ",".join(f"{name}={count}" for name, count in result.steps.items())
    typer.echo(f"Wrote {out}. For a repeatable run of this length: --steps {counts} --seed {seed}")
    if result.failed:
        typer.echo(f"{len(result.failed)} files were left out; `leafdisease check` lists them.")
        raise typer.Exit(SOME_FAILED)


def _parse_steps(text: str) -> int | dict[str, int]:
    try:
        if "=" not in text:
            return int(text)
        pairs = (part.split("=") for part in text.split(","))
        return {name.strip(): int(count) for name, count in pairs}
    except ValueError:
        raise InputError(
            f"--steps is {text!r}: give a count, or counts such as outline=500,lesions=4000."
        ) from None
