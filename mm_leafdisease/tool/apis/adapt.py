"""Photos, with a few ratings or swatches, in; a model that judges lesions as the user does, out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.adaptation.choice import Choice, RatedSample, choose_correction
from mm_leafdisease.tool.adaptation.familiarity import is_own_crop
from mm_leafdisease.tool.adaptation.folder import write_adapted_model
from mm_leafdisease.tool.adaptation.notes import is_poor, look_swapped, notes_on_ratings
from mm_leafdisease.tool.adaptation.samples import Swatches, read_swatches, spread
from mm_leafdisease.tool.adaptation.survey import SurveyedPhoto, survey_photo
from mm_leafdisease.tool.adaptation.weights import UNCORRECTED, fit_swatches
from mm_leafdisease.tool.apis.inferencer import CascadeInferencer
from mm_leafdisease.tool.imaging.find import common_folder, find_photos
from mm_leafdisease.tool.imaging.photo import photo_digest
from mm_leafdisease.tool.model_folder import MANIFEST, claim_model_folder, open_model_folder
from mm_leafdisease.tool.report.adaptation_page import write_adaptation_page
from mm_leafdisease.tool.scoring.ratings import RatedPhoto, read_ratings
from mm_leafdisease.tool.severity.agreement import Agreement, agreement
from mm_leafdisease.tool.severity.leaf_choice import check_leaf_choice
from mm_leafdisease.utils.files import Paths, as_paths
from mm_leafdisease.utils.output_dir import check_output_dir
from mm_leafdisease.utils.progress import console, track
from mm_leafdisease.utils.threads import map_in_threads

REPORT = "adaptation.html"
MAX_UNRATED, EXAMPLES = 100, 8


@dataclass(kw_only=True)
class AdaptResult:
    model: Path
    report: Path
    corrected: bool  # False: the starting model agreed as well, and its lesions are kept
    failed: dict[str, str]  # why a photo was left out, by name
    before: Agreement | None = None  # with the ratings; None if there are none
    after: Agreement | None = None  # with each rated photo left out in turn
    rated: dict[str, dict[str, float]] = field(default_factory=dict)  # rating, before, after
    summary: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def adapt(
    photos: Paths,
    *,
    model: str | Path,
    out: str | Path,
    ratings: str | Path | None = None,
    column: str | None = None,
    leaves: str | None = None,
    swatch: Swatches = (),
    overwrite: bool = False,
) -> AdaptResult:
    """Correct `model`'s lesion decision for these photos' crop, and write the model folder `out`.

    `ratings` is a table as `evaluate` reads it. `swatch` gives pictures of each kind of tissue,
    as in `{"leaf": "healthy.png", "lesion": ["rust.png", "halo.png"]}`. Give either, or both.
    """
    out = Path(out)
    check_leaf_choice(leaves)
    if not (ratings or swatch):
        raise InputError("Give --ratings TABLE, or --swatch leaf=FILE --swatch lesion=FILE.")
    folder, start = open_model_folder(model), CascadeInferencer(model)
    if not {"outline", "lesions"} <= start.stages:
        raise InputError(f"{model} gives no severity. Adapt a model with outlines and lesions.")
    inputs = [Path(str(folder.root), MANIFEST)]
    check_output_dir(out, [MANIFEST, REPORT], inputs=inputs, overwrite=overwrite)
    claim_model_folder(out, overwrite=overwrite)
    swatches = read_swatches(swatch, start.lesion_classes) if swatch else None
    by_colour = fit_swatches(*swatches) if swatches else None  # refuses bad ones before any work

    chosen = _photos_to_use(as_paths(photos), ratings, column)
    work = map_in_threads(lambda photo: survey_photo(start, photo, leaves), chosen)
    surveyed = list(track(work, "Measuring", len(chosen)))
    failed = {each.photo.name: each.error for each in surveyed if each.error}
    usable = [each for each in surveyed if each.whole]
    rated = [sample for each in usable for sample in each.rated]
    _check_enough(usable, rated, list(failed.values()), has_swatches=bool(swatch))
    wholes = {each.photo.name: each.whole for each in usable if each.whole}
    embeddings = [each.embeddings for each in usable]
    own_crop = is_own_crop(start, embeddings)
    by_swatches = fit_swatches(*swatches, list(wholes.values())) if swatches else None
    choice = choose_correction(rated, list(wholes.values()), by_swatches, own_crop=own_crop)

    result = AdaptResult(
        model=out, report=out / REPORT, corrected=choice.weights is not None, failed=failed
    )
    in_force = (w for w in (choice.weights, start.correction, UNCORRECTED) if w is not None)
    weights = next(in_force)
    severities = {name: sample.severity_pct(weights) for name, sample in wholes.items()}
    result.summary.append(f"Adapted from {folder.name} on {len(usable)} photos.")
    poor = bool(rated) and _compare(result, rated, choice, severities)
    if by_colour is not None and look_swapped(by_colour, list(wholes.values())):
        result.warnings.append("The swatches oppose the model's lesions. Are they swapped?")
    record = {
        "from": folder.name,
        "photos": len(usable),
        "ratings": len(rated),
        "swatches": bool(swatch),
        "before": result.before and vars(result.before),
        "after": result.after and vars(result.after),
    }
    result.summary += write_adapted_model(
        out,
        folder,
        start,
        weights=choice.weights,
        embeddings=[] if poor or own_crop else embeddings,
        record=record,
        trained_on={photo_digest(each.photo.path) for each in usable if each.rated},
    )
    paths = {each.photo.name: each.photo.path for each in usable}
    shown = spread(np.array(sorted(severities, key=severities.__getitem__)), EXAMPLES).tolist()
    examples = {name: paths[name] for name in shown}
    write_adaptation_page(result.report, examples, start, CascadeInferencer(out), result=result)
    return result


def _photos_to_use(
    given: Sequence[Path], table: str | Path | None, column: str | None
) -> list[RatedPhoto]:
    """Every rated photo, and an even spread of the others."""
    found = dict(find_photos(given))
    if not found:
        raise InputError(f"No photos in {', '.join(map(str, given))}. Give a folder of photos.")
    rated = {}
    if table:
        columns, root = [column] if column else [], common_folder(given) or Path()
        listed = read_ratings(Path(table), root, columns=columns, found=found)
        rated = {photo.name: photo for photo in listed if photo.name in found}
        if absent := [photo.name for photo in listed if photo.name not in found]:
            console.print(
                f"{table}: {len(absent)} of its photos, such as {absent[0]}, "
                "are not among those given, and are left out."
            )
    others = spread(np.array([name for name in found if name not in rated]), MAX_UNRATED).tolist()
    return [*rated.values(), *(RatedPhoto(name, found[name], ()) for name in others)]


def _check_enough(
    usable: Sequence[SurveyedPhoto],
    rated: Sequence[RatedSample],
    errors: Sequence[str],
    *,
    has_swatches: bool,
) -> None:
    first_error = f" {errors[0]}" if errors else ""
    if not usable:
        raise InputError(f"No photo could be used.{first_error}")
    if len(rated) < 2 and not has_swatches:
        raise InputError(
            f"Too few ratings to check a correction on: {len(rated)}. "
            f"Rate at least 2 leaves, and better 6.{first_error}"
        )


def _compare(
    result: AdaptResult, rated: Sequence[RatedSample], choice: Choice, severities: dict[str, float]
) -> bool:
    """Fill in the agreement with the ratings, and return whether it is poor."""
    truth, after = [each.rating_pct for each in rated], choice.after_pct.tolist()
    result.before = agreement(truth, [each.before_pct for each in rated])
    result.after = agreement(truth, after)
    for each, value in zip(rated, after, strict=True):
        name = f"{each.photo}, leaf {each.leaf}" if each.leaf else each.photo
        result.rated[name] = {"rating": each.rating_pct, "before": each.before_pct, "after": value}
    result.summary += [
        f"Before: {_in_words(result.before)}.",
        f"After, with each rated photo left out in turn: {_in_words(result.after)}.",
    ]
    if not result.corrected:
        result.summary.append("No correction agreed clearly better, so the lesions are unchanged.")
    rated_photos = {each.photo for each in rated}
    unrated = {name: value for name, value in severities.items() if name not in rated_photos}
    result.warnings += notes_on_ratings(truth, unrated)
    if poor := is_poor(result.after, truth):
        result.warnings.append(
            "Agreement is poor, so the crop is not made familiar. Check the ratings and the "
            "outlines. If colour does not set these lesions apart, label some photos and use fit."
        )
    return poor


def _in_words(scores: Agreement) -> str:
    ccc = "" if scores.ccc is None else f"CCC {scores.ccc:.3f}, "
    return (
        f"{ccc}mean error {scores.mae:.2f} points, bias {scores.bias:+.2f}, on {scores.n} ratings"
    )
