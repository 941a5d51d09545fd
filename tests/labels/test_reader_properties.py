import csv
import json

import cv2
import numpy as np
import pytest
from labels.label_files import (
    HEIGHT,
    LEAF,
    LESION,
    PALETTE,
    WIDTH,
    labelme,
    masked,
    only_photo,
    picture,
    save,
    shape,
    survey,
    write,
)
from pycocotools import mask as coco_mask

from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.imaging.photo import open_photo
from mm_leafdisease.tool.imaging.runs import Runs
from mm_leafdisease.tool.labels.raster.shapes import polygons
from mm_leafdisease.tool.tables.reader import read_table


@pytest.fixture(params=range(10))
def rng(request):
    return np.random.default_rng(request.param)


def star(rng, radius):
    angles = np.sort(rng.uniform(0, 2 * np.pi, 9))
    rim = np.column_stack([np.cos(angles), np.sin(angles)]) * rng.uniform(0.4, 1, (9, 1))
    return rng.uniform(0, (WIDTH, HEIGHT)) + radius * rim


def test_runs_give_back_their_array(rng):
    array = rng.integers(0, 3, rng.integers(1, 30, 2), np.uint16)
    runs = Runs.pack(array)
    np.testing.assert_array_equal(runs.unpack(), array)
    np.testing.assert_array_equal(runs.areas(), np.bincount(array.ravel()))


def test_a_polygon_covers_the_pixels_whose_centres_are_inside(folder, rng):
    points = star(rng, 70)
    labelme(folder / "a.jpg", [shape("leaf", points=points.tolist())])
    drawn = only_photo(folder).masks().instances > 0
    ring = np.float32(points)
    depth = [
        [cv2.pointPolygonTest(ring, (x + 0.5, y + 0.5), True) for x in range(WIDTH)]
        for y in range(HEIGHT)
    ]
    clear = np.abs(depth) > 0.35
    np.testing.assert_array_equal(drawn[clear], np.greater(depth, 0)[clear])


def test_a_long_jagged_polygon_is_filled_in_parts_with_the_same_pixels():
    angles = np.linspace(0, 2 * np.pi, 2000, endpoint=False)
    radii = np.random.default_rng(0).uniform(10, 490, (2000, 1))
    ring = 500 + radii * np.column_stack([np.cos(angles), np.sin(angles)])
    ring = (ring - ring.min(0)).round()
    whole = coco_mask.decode(coco_mask.frPyObjects([ring.ravel().tolist()], 1000, 1000)[0])
    filled = polygons([ring])((1000, 1000))
    assert filled.area == whole.sum()
    np.testing.assert_array_equal(filled.inside, filled.view(whole))


def test_any_shapes_give_consistent_masks_and_the_same_in_yolo(folder, rng):
    labels = ["leaf", "lesion", "background"]
    drawn = [(0, star(rng, 60))] + [
        (int(n), star(rng, 60 - 20 * n)) for n in rng.integers(0, 3, 12)
    ]
    labelme(folder / "x" / "a.jpg", [shape(labels[n], points=ring.tolist()) for n, ring in drawn])
    save(folder / "y" / "a.jpg", picture())
    rows = (" ".join(map(str, [n, *(ring / (WIDTH, HEIGHT)).ravel()])) for n, ring in drawn)
    write(folder / "y" / "a.txt", "\n".join(rows))
    write(folder / "y" / "classes.txt", "\n".join(labels))
    photo, other = only_photo(folder / "x"), only_photo(folder / "y")
    masks = photo.masks()
    np.testing.assert_array_equal(masks.classes > 0, masks.instances > 0)
    np.testing.assert_array_equal(masks.classes, other.masks().classes)
    assert masks.instances.max() == len(photo.leaves)
    for number, leaf in enumerate(photo.leaves, 1):
        x, y, width, height = cv2.boundingRect(np.uint8(masks.instances == number))
        assert leaf.box_xyxy == (x, y, x + width, y + height)


def test_a_mask_comes_back_in_any_colours(folder, rng):
    ids = rng.integers(1, 5, (HEIGHT, WIDTH))
    colours = np.vstack([PALETTE[:1], rng.integers(1, 256, (4, 3), np.uint8)])
    masked(folder, mask=colours[ids])
    names = ["leaf", "a", "b", "c"]
    option = ",".join(f"{n}=#{c.tobytes().hex()}" for n, c in zip(names, colours[1:], strict=True))
    np.testing.assert_array_equal(only_photo(folder, option).masks().classes, ids)


def test_a_table_comes_back_with_any_separator(folder, rng):
    letters = list('ab1,;\t"= é叶\n')
    cells = [["x" + "".join(rng.choice(letters, 5)) + "x" for _ in range(2)] for _ in range(6)]
    with (folder / "t.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=rng.choice(list(",;\t"))).writerows([["photo", "plot"], *cells])
    assert [[*row.values()] for row in read_table(folder / "t.csv", ["photo", "plot"])] == cells


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp", ".bmp"])
def test_a_corrupted_photo_decodes_at_its_stated_size_or_is_refused(folder, rng, suffix):
    path = save(folder / f"a{suffix}", picture(), 6)
    content = np.frombuffer(path.read_bytes(), np.uint8).copy()
    content[rng.integers(0, 200, 3)] = rng.integers(0, 256, 3)
    path.write_bytes(content.tobytes())
    try:
        photo = open_photo(path)
        assert photo.pixels().shape == (*photo.size[::-1], 3)
    except InputError as error:
        assert str(error).startswith(str(path))


def test_a_corrupted_label_file_never_costs_the_others(folder, rng):
    labelme(folder / "a.jpg")
    document = json.loads(labelme(folder / "b.jpg", [LEAF, LESION]).read_text())
    junk = [None, -1, 1e30, "", "\0", "../..", [], [[]], [[1, 2]], {}, {"a": 1}, True]
    for _ in range(6):
        changed = json.loads(json.dumps(document))
        target = changed if rng.random() < 0.5 else changed["shapes"][rng.integers(2)]
        target[rng.choice([*target, "flags", "group_id"])] = junk[rng.integers(len(junk))]
        write(folder / "b.json", changed)
        assert survey(folder).labels.photos[0].name == "a.jpg"
