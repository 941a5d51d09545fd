"""Learning what familiar leaves look like, by running the cascade on the training photos."""

from collections.abc import Callable, Sequence

import numpy as np

from mm_leafdisease.cascade.norms import Norms
from mm_leafdisease.cascade.pipeline import Cascade
from mm_leafdisease.imaging.photo import Photo
from mm_leafdisease.progress import map_in_threads, track

MOST_LEAVES_A_PHOTO = 8
LEAST_SOURCES = 3

# A picture, and a number that it shares with every other picture of the same leaves.
Sighting = Callable[[], tuple[Photo, int]]


def learn_norms(cascade: Cascade, sightings: Sequence[Sighting]) -> Norms | None:
    """None if the cascade finds too few leaves, or has no network that describes them."""

    def describe(sighting: Sighting) -> list[tuple[np.ndarray, int]]:
        photo, source = sighting()
        leaves = cascade.see(photo)[:MOST_LEAVES_A_PHOTO]
        return [(leaf.outputs["embedding"], source) for leaf in leaves]

    if set(cascade.networks) == {"detector"}:
        return None
    work = track(map_in_threads(describe, sightings), "Learning the familiar", len(sightings))
    described = [pair for pairs in work for pair in pairs]
    sources = [source for _, source in described]
    if len(set(sources)) < LEAST_SOURCES:
        return None
    return Norms.fit(np.array([embedding for embedding, _ in described]), sources)
