"""Opening a photo of any common kind as upright 8-bit sRGB, in BGR order."""

import base64
import io
import json
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile, ImageOps, UnidentifiedImageError
from PIL.ImageCms import ImageCmsTransform

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.imaging.colour import srgb_transform
from mm_leafdisease.tool.structures import Pixels
from mm_leafdisease.utils.files import digest

MAX_PIXELS = 300_000_000
_HEIF_SUFFIXES = {".heic", ".heif", ".avif"}
PHOTO_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".webp", ".bmp", *_HEIF_SUFFIXES}
)
# Refused by name: many raw files are TIFFs inside, and would open as their small preview.
UNREAD_SUFFIXES = frozenset(
    {".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".raf", ".rw2", ".gif", ".jxl"}
)
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP")
_JPEG_FLAGS = {
    8: cv2.IMREAD_REDUCED_COLOR_8,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    2: cv2.IMREAD_REDUCED_COLOR_2,
    1: cv2.IMREAD_COLOR,
}
_JPEG_END = b"\xff\xd9"
_GREY_TOLERANCE = 2  # lossy formats round the three channels apart


def raise_pillow_limit() -> None:
    """Let Pillow open all that `opened_image` allows. This affects the whole process."""
    Image.MAX_IMAGE_PIXELS = MAX_PIXELS
    warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class Photo:
    """A photo whose header has been read. Pixels are decoded when first asked for."""

    def __init__(self, source: Path | Pixels) -> None:
        self.orientation = 1  # the EXIF turn from the stored pixels to the upright ones
        self._pixels: Pixels | None = None
        self._shrink = 1
        self._jpeg_scan_start: int | None = None
        self._shrinks = False
        self.path = source if isinstance(source, Path) else None
        if not isinstance(source, Path):
            self._pixels = source
            self.size = (source.shape[1], source.shape[0])
            return
        with opened_image(source) as image:
            self.orientation = pending_orientation(image)
            self.size = turned_size(image.size, self.orientation)
            if image.format in ("JPEG", "MPO") and image.mode != "CMYK" and image.fp:
                self._jpeg_scan_start = image.fp.tell()
            self._to_srgb = srgb_transform(image)
            # Converting colours takes longer than decoding, so it is done on no more than is asked.
            converts = self._to_srgb and image.mode == "RGB" and not image.has_transparency_data
            self._shrinks = self._jpeg_scan_start is not None or bool(converts)
            if image.format == "TIFF":
                _refuse_pages(image, source)

    def pixels(self, scale: float = 1.0) -> Pixels:
        """The whole photo, with at least `scale` of its resolution. Shared: do not write to it."""
        shrink = 1
        if self._shrinks:
            shrink = next((factor for factor in _JPEG_FLAGS if factor * scale <= 1), 1)
        if self._pixels is None or shrink < self._shrink:
            self._pixels = np.ascontiguousarray(turned(self._decode(shrink), self.orientation))
            self._shrink = shrink
        return self._pixels

    @cached_property
    def greyscale(self) -> bool:
        """Whether the photo has no colour, however it is stored."""
        pixels = self.pixels(0)
        step = max(1, min(pixels.shape[:2]) // 100)  # dense enough for a small leaf on white
        sample = cv2.resize(pixels, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_NEAREST)
        blue, green, red = cv2.split(sample)
        return max(cv2.norm(green, each, cv2.NORM_INF) for each in (blue, red)) <= _GREY_TOLERANCE

    @cached_property
    def _unconverted(self) -> Image.Image:
        assert self.path is not None
        with opened_image(self.path) as image:
            return image.copy()

    def _decode(self, shrink: int) -> Pixels:
        assert self.path is not None
        if self._jpeg_scan_start is None:
            if self._shrinks:
                return _as_bgr(self._unconverted.reduce(shrink), self.path, self._to_srgb)
            with opened_image(self.path) as image:
                return _as_bgr(image, self.path, self._to_srgb)
        content = _content(self.path)
        pixels = None
        if content.rfind(_JPEG_END, self._jpeg_scan_start) >= 0:
            flags = _JPEG_FLAGS[shrink] | cv2.IMREAD_IGNORE_ORIENTATION
            pixels = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
        if pixels is None:
            raise _damaged(self.path)
        if self._to_srgb:
            stored = Image.frombuffer("RGB", pixels.shape[1::-1], pixels, "raw", "BGR", 0, 1)
            return _as_bgr(stored, self.path, self._to_srgb)
        return np.asarray(pixels, np.uint8)


def open_photo(source: str | Path | Pixels | Image.Image) -> Photo:
    """Open an image file, a LabelMe file with its photo inside, a BGR array or a PIL image."""
    if isinstance(source, Image.Image):
        upright = ImageOps.exif_transpose(source)
        return Photo(_as_bgr(upright, Path("PIL image"), srgb_transform(source)))
    if not isinstance(source, np.ndarray):
        return Photo(Path(source))
    if source.dtype != np.uint8 or source.ndim != 3 or source.shape[2] != 3 or not source.size:
        raise InputError(
            f"The array has shape {source.shape} and type {source.dtype}. "
            "Pass a photo as (height, width, 3) uint8 in BGR order."
        )
    return Photo(np.ascontiguousarray(source))


def photo_digest(path: Path) -> str:
    """Tells a photo wherever it lies and whatever it is called, inside a LabelMe file too."""
    return digest(_content(path))


@contextmanager
def opened_image(path: Path) -> Iterator[ImageFile.ImageFile]:
    """Open an image within the size limit. A failure to decode it becomes an InputError."""
    if path.suffix.lower() in UNREAD_SUFFIXES:
        raise InputError(f"{path}: {path.suffix} files are not read. Export it as JPEG or TIFF.")
    try:
        embedded = _embedded(path)
        with io.BytesIO(embedded) if embedded else path.open("rb") as file:
            formats: tuple[str, ...] = _FORMATS
            if file.read(8)[4:] == b"ftyp":
                import pillow_heif

                pillow_heif.register_heif_opener()
                formats = ("AVIF", "HEIF")
            with Image.open(file, formats=formats) as image:
                if image.width * image.height > MAX_PIXELS:
                    raise Image.DecompressionBombError
                yield image
    except InputError:
        raise
    except Image.DecompressionBombError:
        limit = min(MAX_PIXELS, 2 * (Image.MAX_IMAGE_PIXELS or MAX_PIXELS))  # Pillow warns at half
        cure = "cut it into parts" if limit == MAX_PIXELS else "raise PIL.Image.MAX_IMAGE_PIXELS"
        raise InputError(
            f"{path}: the image is over the limit of {limit // 10**6} megapixels. "
            f"Shrink it, or {cure}."
        ) from None
    except UnidentifiedImageError:
        cause = "no JPEG, PNG, TIFF, WebP, BMP, HEIC or AVIF" if path.stat().st_size else "empty"
        raise InputError(f"{path}: the file is {cause}. Copy or export it again.") from None
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"{path}: {error.strerror}. Check the path and its permissions.") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError) as error:
        raise _damaged(path) from error


def pending_orientation(image: Image.Image) -> int:
    """The EXIF orientation that the decoder will not apply by itself."""
    if image.format == "TIFF":
        return 1
    # The PNG plugin's own getexif decodes the whole image.
    orientation = Image.Image.getexif(image).get(ExifTags.Base.Orientation)
    return orientation if isinstance(orientation, int) and 1 <= orientation <= 8 else 1


def turned(stored: NDArray, orientation: int) -> NDArray:
    """The upright version of an array stored with an EXIF orientation."""
    if orientation >= 5:
        stored = cv2.transpose(stored)
    flip = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}.get(orientation)
    return stored if flip is None else cv2.flip(stored, flip)


def turned_size(size: tuple[int, int], orientation: int) -> tuple[int, int]:
    return (size[1], size[0]) if orientation >= 5 else size


def _content(path: Path) -> bytes:
    return _embedded(path) or path.read_bytes()


def _embedded(path: Path) -> bytes | None:
    if path.suffix.lower() != ".json":
        return None
    document = json.loads(path.read_bytes())
    return base64.b64decode(document.get("imageData") or "") if isinstance(document, dict) else None


def _as_bgr(image: Image.Image, path: Path, to_srgb: ImageCmsTransform | None) -> Pixels:
    if image.mode in ("I", "F"):
        raise InputError(f"{path}: 32-bit pixels have no fixed white. Export it with 8 or 16 bits.")
    if image.mode.startswith("I;16"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        layer = image if image.mode == "RGBA" else image.convert("RGBA")
        image = Image.new("RGB", layer.size, "white")
        image.paste(layer, mask=layer)
    if to_srgb:
        image = to_srgb.apply(image if image.mode in ("RGB", "CMYK") else image.convert("RGB"))
    rgb = np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
    return np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), np.uint8)


def _refuse_pages(image: Image.Image, path: Path) -> None:
    """Further pages would go unmeasured. Previews and pyramid levels are small, and pass."""
    first_area = image.width * image.height
    if getattr(image, "is_animated", False):
        image.seek(1)
        if image.width * image.height > first_area / 2:
            raise InputError(f"{path}: the TIFF has several pages. Save each as its own file.")


def _damaged(path: Path) -> InputError:
    return InputError(f"{path}: the image is cut short or damaged. Copy it again from its source.")
