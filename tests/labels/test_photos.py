import io
import struct
import zlib

import cv2
import numpy as np
import pillow_heif
import pytest
from labels.label_files import HEIGHT, TO_STORED, WIDTH, picture, save, save_photo, write
from PIL import Image

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.imaging.find import find_photos
from mm_leafdisease.tool.imaging.photo import open_photo
from mm_leafdisease.tool.imaging.regions import leaf_regions

pillow_heif.register_heif_opener()
RGB = picture()


def error_from(path, expected=RGB):
    photo = open_photo(path)
    assert photo.size == (WIDTH, HEIGHT)
    return np.abs(photo.pixels()[..., ::-1].astype(int) - expected).mean()


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
def test_every_orientation_comes_out_upright(folder, orientation, suffix):
    path = save(folder / f"a{suffix}", TO_STORED[orientation](RGB), orientation)
    assert error_from(path) < 4


@pytest.mark.parametrize("suffix", [".heic", ".avif"])
def test_phone_formats_are_turned_once(folder, suffix):
    exif = Image.Exif()
    exif[274] = 6
    assert error_from(save(folder / f"a{suffix}", TO_STORED[6](RGB), exif=exif.tobytes())) < 5


@pytest.mark.parametrize("name", ["a.JPG", "a.Jpeg", "a.PNG", "a.TIFF", "a.BMP", "叶 é, 1.HEIC"])
def test_suffixes_in_any_case_and_names_in_any_script(folder, name):
    save(folder / name, RGB)
    ((found, path),) = find_photos([folder])
    assert found == name
    assert error_from(path) < 5


def test_the_content_decides_the_format(folder):
    assert error_from(save(folder / "a.jpg", RGB, format="PNG")) == 0


@pytest.mark.parametrize(("mode", "name"), [("CMYK", "a.jpg"), ("CMYK", "a.tif"), ("P", "a.png")])
def test_other_colour_modes_keep_their_colours(folder, mode, name):
    image = Image.fromarray(RGB)
    assert (
        error_from(save(folder / name, image.quantize() if mode == "P" else image.convert(mode)))
        < 4
    )


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_16_bits_are_scaled_not_clipped(folder, suffix):
    cv2.imwrite(str(folder / f"colour{suffix}"), RGB[..., ::-1].astype(np.uint16) * 257)
    cv2.imwrite(str(folder / f"grey{suffix}"), RGB[..., 1].astype(np.uint16) * 257)
    assert error_from(folder / f"colour{suffix}") == 0
    assert error_from(folder / f"grey{suffix}", RGB[..., 1:2]) == 0


def test_transparent_pixels_are_white_whatever_they_hide(folder):
    alpha = np.full((HEIGHT, WIDTH), 255, np.uint8)
    alpha[:, 100:] = 0
    expected = np.where(alpha[..., None], RGB, 255)
    assert error_from(save(folder / "a.png", np.dstack([RGB, alpha])), expected) == 0


def test_greyscale_is_known_however_it_is_stored(folder):
    grey = Image.fromarray(RGB).convert("L")
    assert open_photo(save(folder / "a.jpg", grey)).greyscale
    assert open_photo(save(folder / "b.webp", grey.convert("RGB"))).greyscale
    assert not open_photo(save(folder / "c.jpg", RGB)).greyscale


def test_a_jpeg_is_decoded_no_larger_than_needed_and_only_once(folder):
    photo = open_photo(save(folder / "a.jpg", TO_STORED[6](RGB), 6))
    assert photo.pixels(0.25).shape == (30, 40, 3)
    half = photo.pixels(0.26)
    assert half.shape == (60, 80, 3)
    assert photo.pixels(0.1) is half


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".bmp", ".heic"])
@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.9])
def test_a_cut_file_is_an_error_at_any_scale(folder, suffix, kept):
    path = save(folder / f"a{suffix}", RGB)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    for scale in (0.1, 1):
        with pytest.raises(InputError, match=rf"a\{suffix}: .*again"):
            open_photo(path).pixels(scale)


def test_a_jpeg_whose_end_is_zeros_is_an_error_but_one_with_a_trailer_is_not(folder):
    content = save(folder / "a.jpg", RGB).read_bytes()
    (folder / "a.jpg").write_bytes(content[: len(content) // 2].ljust(4 * len(content), b"\0"))
    (folder / "b.jpg").write_bytes(content + b"the video of a motion photo")
    with pytest.raises(InputError, match="cut short"):
        open_photo(folder / "a.jpg").pixels()
    assert error_from(folder / "b.jpg") < 4


def png_header(width, height):
    content = io.BytesIO()
    Image.new("RGB", (1, 1)).save(content, "PNG")
    data = content.getvalue()
    chunk = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + data[33:]


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_the_size_limit_is_applied_from_the_header(folder, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", None)
    (folder / "scan.png").write_bytes(png_header(9921, 14031))
    assert open_photo(folder / "scan.png").size == (9921, 14031)
    for side in (20_000, 100_000):
        (folder / "huge.png").write_bytes(png_header(side, side))
        with pytest.raises(InputError, match=r"huge\.png: .*300 megapixels"):
            open_photo(folder / "huge.png")


def test_files_that_would_be_measured_only_in_part_are_refused(folder):
    save(folder / "pages.tif", RGB, save_all=True, append_images=[Image.fromarray(RGB)])
    save(folder / "raw.NEF", RGB, format="TIFF")
    assert [name for name, _ in find_photos([folder])] == ["pages.tif", "raw.NEF"]
    with pytest.raises(InputError, match="several pages"):
        open_photo(folder / "pages.tif")
    with pytest.raises(InputError, match="Export it as JPEG"):
        open_photo(folder / "raw.NEF")


def test_an_array_must_be_8_bit_bgr():
    assert open_photo(RGB).size == (WIDTH, HEIGHT)
    with pytest.raises(InputError, match=r"\(120, 160, 3\) and type float"):
        open_photo(RGB / 255)


def test_clutter_and_our_own_results_are_not_photos(folder):
    for name in ("a/1.jpg", "a/1.png", "b/1.jpg", "._1.jpg", "__MACOSX/1.jpg", "out/x.jpg"):
        save_photo(folder / name)
    for name in ("Thumbs.db", "old/leaves.csv", "old/photos.csv", "old/overlays/1.jpg.jpg"):
        write(folder / name, "")
    write(folder / "out/dataset.json", {"format": 1})
    write(folder / "b/dataset.json", {"images": []})
    (folder / "a" / "loop").symlink_to(folder)
    found = find_photos([folder, folder / "b" / "1.jpg"])
    assert [name for name, _ in found] == ["a/1.jpg", "a/1.png", "b/1.jpg"]


def test_equal_names_in_two_inputs_gain_their_folders(folder):
    for name in ("monday/1.jpg", "friday/1.jpg", "friday/2.jpg"):
        save_photo(folder / name)
    found = find_photos([folder / "monday", folder / "friday"])
    assert [name for name, _ in found] == ["friday/1.jpg", "friday/2.jpg", "monday/1.jpg"]
    with pytest.raises(InputError, match="sunday: no such file"):
        find_photos([folder / "sunday"])


@pytest.mark.parametrize("zoom", [1, 4])
def test_a_scan_keeps_its_small_leaves_and_loses_its_specks_at_any_resolution(zoom):
    mask = np.zeros((400, 400), np.uint8)
    for index in range(64):
        row, column = (50 * place for place in divmod(index, 8))
        side = 6 + index * 34 // 63
        mask[row : row + side, column : column + side] = 1
        mask[row + 45 : row + 47, column + 45 : column + 47] = 2
    instances, boxes = leaf_regions(np.kron(mask, np.ones((zoom, zoom), np.uint8)))
    assert len(boxes) == 64
    np.testing.assert_array_equal(instances[::zoom, ::zoom] > 0, mask == 1)
    for number, (x0, y0, x1, y1) in enumerate(boxes, 1):
        assert (instances[y0:y1, x0:x1] == number).all()
        assert np.count_nonzero(instances == number) == (x1 - x0) * (y1 - y0)
