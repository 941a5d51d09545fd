"""Running the starting model over the photos, and keeping what a correction is fitted on."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.adaptation.choice import RatedSample
from mm_leafdisease.tool.adaptation.samples import Sample
from mm_leafdisease.tool.cascade.correction import LeafPixels
from mm_leafdisease.tool.cascade.pasting import paste_leaves
from mm_leafdisease.tool.cascade.pipeline import Cascade
from mm_leafdisease.tool.cascade.stage import Floats
from mm_leafdisease.tool.imaging.photo import open_photo
from mm_leafdisease.tool.scoring.compare_ratings import rated_leaves
from mm_leafdisease.tool.scoring.ratings import RatedPhoto
from mm_leafdisease.tool.structures import Flag, PhotoResult

MAX_EMBEDDINGS = 8  # of one photo


@dataclass(frozen=True)
class SurveyedPhoto:
    photo: RatedPhoto
    error: str | None = None
    whole: Sample | None = None  # all its leaves; None after an error
    rated: Sequence[RatedSample] = ()
    embeddings: list[Floats] = field(default_factory=list)


def survey_photo(cascade: Cascade, given: RatedPhoto, leaves: str | None) -> SurveyedPhoto:
    """`leaves` says what a rating is of, where a photo holds several."""
    try:
        photo = open_photo(given.path)
        predictions = cascade.forward(photo)
    except InputError as error:
        return SurveyedPhoto(given, str(error))
    pixels = {
        mask.box_xyxy: LeafPixels.of(leaf, mask, photo)
        for leaf, mask in zip(predictions, paste_leaves(predictions, photo.size), strict=True)
        if mask
    }
    before = cascade.measure(photo, predictions)
    if before.severity_pct is None:
        is_grey = any(Flag.GREYSCALE in leaf.flags for leaf in before.leaves)
        cause = "the photo has no colour" if is_grey else "no leaf was found"
        return SurveyedPhoto(given, f"{given.path}: {cause}. Use another photo.")
    rated = []
    for rating in given.ratings:
        chosen = tuple(rated_leaves(before, rating, given.name, leaves))
        rated.append(
            RatedSample(
                photo=given.name,
                leaf=rating.leaf,
                sample=Sample.of([pixels[leaf.box_xyxy] for leaf in chosen]),
                rating_pct=rating.severity_pct or 0,
                before_pct=PhotoResult(size=photo.size, leaves=chosen).severity_pct or 0,
            )
        )
    embeddings = [leaf.outputs["embedding"] for leaf in predictions[:MAX_EMBEDDINGS]]
    return SurveyedPhoto(given, None, Sample.of(list(pixels.values())).binned, rated, embeddings)
