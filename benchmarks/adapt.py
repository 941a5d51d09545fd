"""Agreement with ImageJ after `adapt`, from six ratings and from swatches; and no harm on coffee.

python benchmarks/adapt.py DATA builtin:leaf

The networks run once a photo, and each draw is scored on the pixels that `adapt` samples from it.
With --whole, every draw goes through `adapt` and the adapted model instead, which takes minutes.
"""

import argparse
import csv
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from mm_leafdisease import CascadeInferencer, adapt
from mm_leafdisease.tool.adaptation.choice import choose_correction
from mm_leafdisease.tool.adaptation.familiarity import is_own_crop
from mm_leafdisease.tool.adaptation.samples import read_swatches
from mm_leafdisease.tool.adaptation.survey import survey_photo
from mm_leafdisease.tool.adaptation.weights import fit_swatches
from mm_leafdisease.tool.cli.process import tune_process
from mm_leafdisease.tool.labels.read import read_labels
from mm_leafdisease.tool.scoring.compare import main_leaf
from mm_leafdisease.tool.scoring.ratings import RatedPhoto, Rating, read_ratings
from mm_leafdisease.tool.severity.agreement import agreement
from mm_leafdisease.tool.structures import FIRST_LESION, LEAF
from mm_leafdisease.utils.progress import console
from mm_leafdisease.utils.threads import map_in_threads

COFFEE_CLASSES = "leaf=#00b000,lesion=#ff0000"


def coffee_photos(folder: Path) -> list[RatedPhoto]:
    """Rated by their masks."""
    photos = []
    for photo in read_labels([folder], COFFEE_CLASSES).photos:
        ids = photo.masks().classes
        severity = 100 * np.mean(ids[np.isin(ids, (LEAF, FIRST_LESION))] == FIRST_LESION)
        rating = Rating(
            leaf=None, severities_pct={"mask": severity}, disease=None, group=None, where=""
        )
        photos.append(RatedPhoto(photo.name, photo.path, [rating]))
    return photos


class Crop:
    def __init__(self, model: str, photos: list[RatedPhoto], *, whole: bool) -> None:
        cascade = CascadeInferencer(model)
        surveyed = map_in_threads(lambda photo: survey_photo(cascade, photo, "main"), photos)
        self.photos = [each for each in surveyed if each.rated]
        self.rated = [each.rated[0] for each in self.photos]
        self.own_crop = is_own_crop(cascade, [each.embeddings for each in self.photos])
        self.model, self.whole = model, whole

    def ccc(self, taught: list[int], swatches: dict[str, Path] | None = None) -> float:
        """On the leaves whose ratings were not `taught`."""
        others = [index for index in range(len(self.rated)) if index not in taught]
        found = [self.rated[index].before_pct for index in others]
        if self.whole and (taught or swatches):
            found = self._through_adapt(taught, others, swatches)
        elif taught or swatches:
            wholes = [each.whole for each in self.photos]
            weights = choose_correction(
                [self.rated[index] for index in taught],
                wholes,
                fit_swatches(*read_swatches(swatches, ()), wholes) if swatches else None,
                own_crop=self.own_crop,
            ).weights
            if weights is not None:
                found = [self.rated[index].sample.severity_pct(weights) for index in others]
        return agreement([self.rated[index].rating_pct for index in others], found).ccc

    def _through_adapt(
        self, taught: list[int], others: list[int], swatches: dict[str, Path] | None
    ) -> list[float]:
        paths = [each.photo.path for each in self.photos]
        with TemporaryDirectory() as scratch:
            table, out = Path(scratch, "ratings.csv"), Path(scratch, "model")
            with table.open("w", newline="") as file:
                rows = [(paths[index].name, self.rated[index].rating_pct) for index in taught]
                csv.writer(file).writerows([("photo", "severity_pct"), *rows])
            options = {"ratings": table, "leaves": "main"} if taught else {"swatch": swatches}
            adapt(paths, model=self.model, out=out, **options)
            results = CascadeInferencer(out)([paths[index] for index in others])
        return [main_leaf(result).severity_pct for result in results]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("model")
    parser.add_argument("--ratings", type=int, default=6)
    parser.add_argument("--draws", type=int, default=20)
    parser.add_argument("--whole", action="store_true")
    options = parser.parse_args()
    tune_process()
    console.quiet = True
    rated = options.data / "rated"
    print("| Crop | Leaves | CCC before | Ratings: mean | median | worst draw | Swatches |")
    for name in "rice", "olive", "soybean", "bean", "coffee":
        if name == "coffee":
            photos = coffee_photos(options.data / "coffee/val")
        else:
            photos = read_ratings(rated / "reference.csv", rated / name, columns=["imagej"])
        crop = Crop(options.model, [p for p in photos if p.path.exists()], whole=options.whole)
        count, rng = len(crop.rated), np.random.default_rng(0)
        cells = [crop.ccc([]), None, None, None, None]
        if count >= options.ratings + 5:
            draws = (rng.permutation(count)[: options.ratings] for _ in range(options.draws))
            scores = [crop.ccc(draw.tolist()) for draw in draws]
            cells[1:4] = np.mean(scores), np.median(scores), min(scores)
        if (palette := rated / "palettes" / name / "1").is_dir():
            cells[4] = crop.ccc([], {kind: palette / f"{kind}.png" for kind in ("leaf", "lesion")})
        shown = " | ".join("" if cell is None else f"{cell:.3f}" for cell in cells)
        print(f"| {name} | {count} | {shown} |", flush=True)


if __name__ == "__main__":
    main()
