"""Converting a photo's colours to sRGB, in which every model is trained."""

import io
import struct
from functools import lru_cache

import numpy as np
from PIL import ExifTags, Image, ImageCms

# The XYZ of the three primaries, adapted to D50.
_ADOBE_RGB = ((0.60974, 0.31111, 0.01947), (0.20528, 0.62567, 0.06087), (0.14919, 0.06322, 0.74457))
_D50 = (0.9642, 1.0, 0.8249)
_SRGB_TOLERANCE = 2  # of 255: the sRGB profiles of different makers round apart


def srgb_transform(image: Image.Image) -> ImageCms.ImageCmsTransform | None:
    """From the image's RGB or CMYK to sRGB; None if it is sRGB already, or does not say."""
    profile = image.info.get("icc_profile")
    if not profile and _is_camera_adobe_rgb(image):
        profile = matrix_profile(_ADOBE_RGB, gamma=563 / 256)
    return _transform(profile, "CMYK" if image.mode == "CMYK" else "RGB") if profile else None


def matrix_profile(primaries_xyz: tuple[tuple[float, ...], ...], *, gamma: float) -> bytes:
    """The least ICC profile of an RGB space."""

    def xyz(values: tuple[float, ...]) -> bytes:
        return struct.pack(">4s4x3i", b"XYZ ", *(round(value * 2**16) for value in values))

    curve = struct.pack(">4s4xIH6x", b"curv", 1, round(gamma * 256))
    names = (b"rXYZ", b"gXYZ", b"bXYZ", b"wtpt", b"rTRC", b"gTRC", b"bTRC")
    tags = [*map(xyz, primaries_xyz), xyz(_D50), curve, curve, curve]  # of 20 bytes each
    start = 132 + 12 * len(tags)
    header = struct.pack(">I4xB3x12s12x4s88x", start + 20 * len(tags), 2, b"mntrRGB XYZ ", b"acsp")
    index = [struct.pack(">4sII", name, start + 20 * n, 20) for n, name in enumerate(names)]
    return b"".join([header, struct.pack(">I", len(tags)), *index, *tags])


def _is_camera_adobe_rgb(image: Image.Image) -> bool:
    """A camera set to Adobe RGB embeds no profile, and says so in its EXIF instead."""
    if image.format not in ("JPEG", "MPO"):
        return False
    exif = image.getexif()
    details = exif.get_ifd(ExifTags.IFD.Exif)
    return (
        details.get(ExifTags.Base.ColorSpace) == 0xFFFF
        and ExifTags.IFD.Interop in details
        and exif.get_ifd(ExifTags.IFD.Interop).get(ExifTags.Interop.InteropIndex) == "R03"
    )


@lru_cache(maxsize=32)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    try:
        transform = ImageCms.buildTransform(
            ImageCms.getOpenProfile(io.BytesIO(profile)),
            ImageCms.createProfile("sRGB"),
            mode,
            "RGB",
            ImageCms.Intent.RELATIVE_COLORIMETRIC,
            ImageCms.Flags.BLACKPOINTCOMPENSATION,
        )
    except ImageCms.PyCMSError:
        return None  # damaged, or for grey pixels: viewers ignore it too
    if mode == "CMYK":
        return transform
    colours = (np.indices((6, 6, 6)).reshape(3, 1, -1).T * 51).astype(np.uint8)
    converted = np.asarray(transform.apply(Image.fromarray(colours)), int)
    return transform if np.abs(converted - colours).max() > _SRGB_TOLERANCE else None
