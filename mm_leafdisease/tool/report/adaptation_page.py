"""The page that `adapt` writes, to check the correction by eye."""

from collections.abc import Mapping
from pathlib import Path

from mm_leafdisease.tool.cascade.pipeline import Cascade
from mm_leafdisease.tool.imaging.overlay import draw_overlay
from mm_leafdisease.tool.imaging.photo import open_photo
from mm_leafdisease.tool.imaging.preview import encode_jpeg, shrunk
from mm_leafdisease.tool.report.page import data_uri, render
from mm_leafdisease.utils.threads import map_in_threads

_PICTURE_PX = 900


def write_adaptation_page(
    path: Path, photos: Mapping[str, Path], before: Cascade, after: Cascade, **values: object
) -> None:
    """Show each of `photos`, given by name, as both models measure it."""

    def pictures(file: Path) -> dict[str, str]:
        photo = open_photo(file)
        results = {"Before": before(photo), "After": after(photo)}
        pixels = shrunk(photo.pixels(), _PICTURE_PX / max(photo.size))
        drawn = {"Photo": pixels}
        for title, result in results.items():
            severity = "" if result.severity_pct is None else f": {result.severity_pct:.1f}%"
            drawn[title + severity] = draw_overlay(pixels, result)
        return {name: data_uri(encode_jpeg(each, quality=75)) for name, each in drawn.items()}

    examples = dict(zip(photos, map_in_threads(pictures, photos.values()), strict=True))
    render("adaptation.html", path, examples=examples, **values)
