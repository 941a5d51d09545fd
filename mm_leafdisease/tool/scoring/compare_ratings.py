"""Setting what a cascade measures against a table of severities."""

from collections.abc import Sequence
from dataclasses import replace

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.cascade.pipeline import Cascade
from mm_leafdisease.tool.imaging.photo import open_photo
from mm_leafdisease.tool.labels.diseases import DiseaseNames
from mm_leafdisease.tool.scoring.compare import main_leaf, record_of
from mm_leafdisease.tool.scoring.ratings import RatedPhoto, Rating, not_leaf_numbers
from mm_leafdisease.tool.scoring.records import LeafRecord, PhotoRecord
from mm_leafdisease.tool.severity.leaf_choice import ALL, choice_needed
from mm_leafdisease.tool.structures import LeafResult, PhotoResult
from mm_leafdisease.utils.progress import track
from mm_leafdisease.utils.threads import map_in_threads


def rated_leaves(
    result: PhotoResult, rating: Rating, photo: str, leaves: str | None
) -> Sequence[LeafResult]:
    """The leaves that `rating` is of. `leaves` decides for a whole photo that holds several."""
    count = len(result.leaves)
    if rating.leaf and 0 < count < rating.leaf:
        cause = f"leaf is {rating.leaf}, but the model finds only {count} in {photo}"
        raise not_leaf_numbers(rating.where, cause)
    if rating.leaf:
        return result.leaves[rating.leaf - 1 : rating.leaf]
    if count > 1 and leaves is None:
        raise choice_needed(photo, count)
    main = main_leaf(result)
    return result.leaves if leaves == ALL or main is None else [main]


def compare_ratings(
    cascade: Cascade, photos: Sequence[RatedPhoto], *, leaves: str | None
) -> list[PhotoRecord]:
    """One record for each photo."""
    names = DiseaseNames(cascade.diseases)

    def record(rated: RatedPhoto) -> PhotoRecord:
        try:
            result = cascade(open_photo(rated.path))
        except InputError as error:
            return PhotoRecord(name=rated.name, path=rated.path, error=str(error))
        records = (
            replace(
                _measured(rated_leaves(result, rating, rated.name, leaves), result),
                true_severity_pct=rating.severity_pct,
                true_disease=names.spelt(rating.disease),
                ratings_pct=rating.severities_pct,
                group=rating.group,
            )
            for rating in rated.ratings
        )
        return PhotoRecord(
            name=rated.name,
            path=rated.path,
            leaves=tuple(records),
            found_flags=tuple(leaf.flags for leaf in result.leaves),
            knows_diseases=bool(cascade.diseases),
        )

    return list(track(map_in_threads(record, photos), "Scoring", len(photos)))


def _measured(leaves: Sequence[LeafResult], result: PhotoResult) -> LeafRecord:
    if len(leaves) < 2:
        return record_of(leaves[0] if leaves else None, result)
    flags = tuple(dict.fromkeys(flag for leaf in leaves for flag in leaf.flags))
    main = record_of(main_leaf(result), result)
    return replace(main, number=None, severity_pct=result.severity_pct, flags=flags)
