"""Every photo is measured once, under a name of its own, and in its true colours."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms
from predict.colour_cascade import ColourCascade, draw_photo, read_rows

from mm_leafdisease import InputError, predict
from mm_leafdisease.tool.imaging.colour import matrix_profile, srgb_transform
from mm_leafdisease.tool.imaging.find import find_photos
from mm_leafdisease.tool.imaging.photo import open_photo

PROPHOTO = matrix_profile(((0.7977, 0.288, 0), (0.1352, 0.7119, 0), (0.0313, 0, 0.8249)), gamma=1.8)
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def names(given, out, **options):
    predict(given, model=ColourCascade(), out=out, **options)
    return [row["photo"] for row in read_rows(out / "photos.csv")]


@pytest.mark.parametrize("keep_journal", [True, False])
def test_photos_beside_earlier_results_are_measured(tmp_path, out, keep_journal):
    april = draw_photo(tmp_path / "photos/april/1.png").parent
    names(april, april, save="overlays,labelme")
    draw_photo(april / "masks/2.png")
    if not keep_journal:
        (april / ".journal/settings.json").unlink()
    assert names(april.parent, out) == ["april/1.png", "april/masks/2.png"]


def test_several_folders_keep_their_names(tmp_path, out):
    given = [draw_photo(tmp_path / name).parent for name in ("soy/F2.png", "olive/F3.png")]
    assert names(given, out) == ["olive/F3.png", "soy/F2.png"]


def test_names_that_differ_in_case_get_files_that_differ_anywhere(tmp_path, out):
    for name in ("F2.png", "F2.PNG"):
        draw_photo(tmp_path / "photos" / name)
    if len(names(tmp_path / "photos", out)) == 1:
        pytest.skip("this file system ignores case")
    assert {path.name for path in out.glob("overlays/*")} == {"F2.PNG.jpg", "F2~2.png.jpg"}
    names(tmp_path / "photos", out, save="none", overwrite=True)
    assert not list(out.glob("overlays/*"))


def test_an_unreadable_folder_is_reported_and_stops_nothing(tmp_path, out, monkeypatch, capsys):
    for name in ("1.png", "locked/2.png", "lost+found/3.png"):
        draw_photo(tmp_path / "photos" / name)
    scandir = os.scandir

    def refuse(folder):  # permissions would not hold back root
        if Path(folder).name in ("locked", "lost+found"):
            raise PermissionError(13, "Permission denied")
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", refuse)
    summary = predict(tmp_path / "photos", model=ColourCascade(), out=out)
    assert (summary.ok, list(summary.errors)) == (1, ["locked"])
    assert len(find_photos([tmp_path / "photos"])) == 1
    assert "locked: Permission denied" in capsys.readouterr().err


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
@pytest.mark.parametrize(
    ("profile", "stored"),
    [(PROPHOTO, (112, 85, 38)), (SRGB, (160, 96, 32)), (b"damaged", (160, 96, 32))],
    ids=["prophoto", "srgb", "damaged"],
)
def test_a_colour_profile_is_converted_to_srgb(tmp_path, suffix, profile, stored):
    path = tmp_path / f"rust{suffix}"
    Image.new("RGB", (32, 32), stored).save(path, icc_profile=profile, quality=100)
    np.testing.assert_allclose(open_photo(path).pixels()[9, 9], (32, 96, 160), atol=4)
    with Image.open(path) as image:
        assert (srgb_transform(image) is None) == (profile is not PROPHOTO)


def test_a_cameras_adobe_rgb_needs_no_profile(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.ColorSpace: 0xFFFF, ExifTags.IFD.Interop: {1: "R03"}}
    Image.new("RGB", (32, 32), (144, 96, 42)).save(tmp_path / "a.jpg", exif=exif, quality=100)
    np.testing.assert_allclose(open_photo(tmp_path / "a.jpg").pixels()[9, 9], (32, 96, 160), atol=3)


def test_a_host_program_keeps_its_pillow_limit(tmp_path, monkeypatch):
    script = """
import warnings
from PIL import Image
before = Image.MAX_IMAGE_PIXELS
import mm_leafdisease.tool.apis.predict
assert Image.MAX_IMAGE_PIXELS == before and "Bomb" not in str(warnings.filters)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    with pytest.raises(InputError, match="MAX_IMAGE_PIXELS"):
        open_photo(draw_photo(tmp_path / "1.png"))
