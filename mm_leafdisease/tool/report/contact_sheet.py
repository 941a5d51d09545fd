"""One picture of many photos with their labels drawn on, to see that they line up."""

import io
from collections.abc import Collection, Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from mm_leafdisease.tool.imaging.overlay import draw_leaf, lesion_colour
from mm_leafdisease.tool.imaging.photo import open_photo
from mm_leafdisease.tool.labels.truth import LabelledPhoto, LabelSet, PackedMasks
from mm_leafdisease.tool.own_output import CONTACT_SHEET_COMMENT
from mm_leafdisease.tool.structures import FIRST_LESION, IGNORE, CellMask, Pixels, severity_pct
from mm_leafdisease.utils.files import write_whole
from mm_leafdisease.utils.threads import map_in_threads

MOST_PHOTOS = 60
_COLUMNS = 6
_WIDTH = 320
_LINE = 18
_PAPER, _INK, _ALERT = (32, 32, 32), (235, 235, 235), (66, 228, 240)  # BGR
_FONT, _FONT_SIZE = cv2.FONT_HERSHEY_SIMPLEX, 0.45


def write_contact_sheet(path: Path, labels: LabelSet, noted: Collection[Path] = ()) -> int:
    """Write a JPEG, and return how many photos it shows. Those in `noted` come first."""
    photos = _choose(labels.photos, noted)
    aspect = np.median([photo.size[1] / photo.size[0] for photo in photos])
    height = round(_WIDTH * float(np.clip(aspect, 0.5, 1.5)))
    tiles = list(map_in_threads(lambda photo: _tile(photo, height, photo.path in noted), photos))
    columns = min(_COLUMNS, max(len(tiles), 3))
    tiles += [np.full_like(tiles[0], _PAPER)] * (-len(tiles) % columns)
    rows = [np.hstack(tiles[start : start + columns]) for start in range(0, len(tiles), columns)]
    sheet = np.vstack([_legend(labels.lesion_classes, rows[0].shape[1]), *rows])
    content = io.BytesIO()
    Image.fromarray(sheet[..., ::-1]).save(
        content, "JPEG", quality=88, subsampling=0, comment=CONTACT_SHEET_COMMENT
    )
    write_whole(path, content.getvalue())
    return len(photos)


def _choose(photos: Sequence[LabelledPhoto], noted: Collection[Path]) -> list[LabelledPhoto]:
    """Noted photos on up to half of the sheet, then an even spread from each set and severity."""
    first = _spread([photo for photo in photos if photo.path in noted], MOST_PHOTOS // 2)
    rest = [photo for photo in photos if photo not in first]
    rest.sort(key=lambda photo: (photo.source, _severity_pct(photo) or 0))
    return first + _spread(rest, MOST_PHOTOS - len(first))


def _spread(photos: list[LabelledPhoto], most: int) -> list[LabelledPhoto]:
    places = np.linspace(0, len(photos) - 1, min(most, len(photos))).round().astype(int)
    return [photos[place] for place in places]


def _severity_pct(photo: LabelledPhoto) -> float | None:
    areas = PackedMasks.of(photo).areas[1:, :IGNORE]
    if not (photo.has_lesions and areas.any()):
        return None
    return severity_pct(areas[:, FIRST_LESION:].sum(), areas.sum())


def _tile(photo: LabelledPhoto, height: int, noted: bool) -> Pixels:
    scale = min((_WIDTH - 4) / photo.size[0], height / photo.size[1])
    size = (max(1, round(photo.size[0] * scale)), max(1, round(photo.size[1] * scale)))
    small = cv2.resize(open_photo(photo.path).pixels(scale), size, interpolation=cv2.INTER_AREA)
    picture = np.asarray(small, np.uint8)
    _draw_labels(picture, photo, scale)
    tile = np.full((height + 2 * _LINE + 8, _WIDTH, 3), _PAPER, np.uint8)
    tile[height - size[1] : height, 2 : 2 + size[0]] = picture
    severity = _severity_pct(photo)
    facts = [
        f"{len(photo.leaves)} leaves" if photo.has_boxes and len(photo.leaves) != 1 else None,
        None if severity is None else f"{severity:.1f}%",
        photo.disease,
    ]
    colour = _ALERT if noted else _INK
    for line, text in enumerate([photo.name, ", ".join(filter(None, facts))], 1):
        while _text_width(text) > _WIDTH - 8:
            text = "..." + text[4:]
        cv2.putText(tile, text, (3, height + line * _LINE - 4), _FONT, _FONT_SIZE, colour, 1)
    return tile


def _draw_labels(picture: Pixels, photo: LabelledPhoto, scale: float) -> None:
    masks = photo.masks()
    size = picture.shape[1], picture.shape[0]
    classes, instances = (
        cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT)
        for mask in (masks.classes, masks.instances)
    )
    picture[classes == IGNORE] //= 3
    classes[classes == IGNORE] = 0
    whole = (0, 0, *size)
    if not photo.has_outlines:
        draw_leaf(picture, CellMask(cells=classes.astype(np.uint8), box_xyxy=whole), boxed=False)
    for number, leaf in enumerate(photo.leaves, 1):
        if photo.has_outlines:
            own = (classes * (instances == number)).astype(np.uint8)
            draw_leaf(picture, CellMask(cells=own, box_xyxy=whole), boxed=False)
        else:
            x0, y0, x1, y1 = (round(edge * scale) for edge in leaf.box_xyxy)
            draw_leaf(picture[y0:y1, x0:x1], None, boxed=True)


def _legend(lesion_classes: Sequence[str], width: int) -> Pixels:
    entries = [("leaf", _INK), ("see the notes", _ALERT)]
    entries[1:1] = [(name, lesion_colour(n)[::-1]) for n, name in enumerate(lesion_classes)]
    lines, x = [], width
    for text, colour in entries:
        if x + _text_width(text) > width - 8:
            lines.append(np.full((_LINE + 6, width, 3), _PAPER, np.uint8))
            x = 3
        cv2.putText(lines[-1], text, (x, _LINE - 2), _FONT, _FONT_SIZE, colour, 1)
        x += _text_width(text) + 24
    return np.vstack(lines)


def _text_width(text: str) -> int:
    return cv2.getTextSize(text, _FONT, _FONT_SIZE, 1)[0][0]
