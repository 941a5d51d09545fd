from pathlib import Path

import numpy as np
import pytest
from labels.label_files import (
    COLOURS,
    LEAF,
    LESION,
    labelme,
    masked,
    picture,
    save,
    save_photo,
    shape,
    survey,
    write,
)
from PIL import Image

from mm_leafdisease.tool.apis.check import check
from mm_leafdisease.tool.labels.read import read_labels
from mm_leafdisease.tool.labels.split import overlap

DATA = Path(__file__).parents[3] / "shared" / "data"
POTATO = "leaf=#aa5500,early_blight=#ffaaff,late_blight=#55aa7f"
real_data = pytest.mark.skipif(not DATA.is_dir(), reason="the public data sets are not here")


def test_clean_labels_get_counts_a_spread_and_a_sheet(folder, run_check, tmp_path):
    labelme(folder / "a.jpg", flags={"rust": True})
    labelme(folder / "叶 =b.jpg", [LEAF], flags={"healthy": True})
    result = run_check(folder)
    assert result.exit_code == 0
    for line in (
        "2 photos (LabelMe), 2 leaves; leaf boxes, outlines, lesion labels, disease names",
        "Lesion class lesion: 400 px in 1 photo",
        "Leaves by disease: rust 1, healthy 1",
        "0.00% to 10.00%, median 5.00%",
    ):
        assert line in result.stdout
    # The sick leaf is the second tile, at about twice its size; lesions are tinted blue.
    sheet = np.asarray(Image.open(tmp_path / "checked" / "contact_sheet.jpg"), int)
    sick, healthy = (sheet[77:97, x + 50 : x + 70].mean((0, 1)) for x in (320, 0))
    assert sick[2] - healthy[2] > 25


def test_every_problem_is_listed_in_one_pass(folder, run_check):
    for name in "abc":
        labelme(folder / f"{name}.jpg")
    labelme(folder / "stray.jpg", [LEAF, LESION, shape("lesion", (120, 80, 130, 90))])
    labelme(folder / "orphan.jpg", photo=False)
    labelme(folder / "resized.jpg", imageWidth=320, imageHeight=240)
    labelme(folder / "cut.jpg")
    (folder / "cut.jpg").write_bytes((folder / "cut.jpg").read_bytes()[:1500])
    save_photo(folder / "new.jpg")
    result = run_check(folder)
    assert result.exit_code == 1
    for text in (
        "stray.json: lesion at 125,85",
        "orphan.json: it names orphan.jpg",
        "resized.json: 320×240",
        "cut.jpg: the image is cut short",
        "new.jpg",
        "Usable. Stops: 0. Left out: 3. Notes: 2.",
    ):
        assert text in result.stdout


def test_a_needed_guess_exits_with_2_and_the_option(folder, run_check):
    masked(folder)
    result = run_check(folder)
    assert result.exit_code == 2
    assert f'--classes "{COLOURS}"' in result.stdout
    assert run_check(folder, "--classes", COLOURS).exit_code == 0


def test_a_missing_folder_is_one_message(folder, run_check):
    result = run_check(folder / "nowhere")
    assert result.exit_code == 2
    assert "nowhere: no such file or folder" in result.stderr


def test_only_our_own_sheet_is_replaced_without_asking(folder, run_check, tmp_path):
    labelme(folder / "a.jpg")
    theirs = save(tmp_path / "checked" / "contact_sheet.jpg", picture())
    before = theirs.read_bytes()
    assert "--overwrite" in run_check(folder).stderr
    assert theirs.read_bytes() == before
    assert run_check(folder, "--overwrite").exit_code == run_check(folder).exit_code == 0


def test_findings_are_printed_where_no_sheet_can_be_written(folder):
    labelme(folder / "a.jpg")
    result = check(folder, out=folder / "a.json" / "sheets")
    assert (result.usable, result.contact_sheet) == (True, None)
    assert "10.00%" in result.summary
    assert "No contact sheet" in result.account


def test_a_sheet_left_among_the_labels_is_not_a_photo(folder):
    labelme(folder / "a.jpg")
    write(folder / "notes.md", "")
    assert check(folder, out=folder).contact_sheet.is_file()
    assert check(folder, out=folder).problems == ()


@real_data
@pytest.mark.parametrize(
    ("name", "classes", "summary"),
    [
        (
            "coffee/val",
            COLOURS,
            "50 photos (masks), 50 leaves; leaf boxes, outlines, lesion labels",
        ),
        ("leaf-boxes/val", "", "101 photos (COCO), 445 leaves; leaf boxes, no outlines, no lesion"),
        ("wild/val", "leaf=main_leaf,lesion=masks", "80 photos (masks), 47 leaves"),
        ("vine", "background=Grappe", "48 photos (LabelMe)"),
        ("tomato", "", "129 photos (LabelMe); no leaf boxes, no outlines, lesion labels"),
        ("labelme-examples/classification", "cat=cat,dog=dog", "Photos by disease: cat 1, dog 1"),
    ],
)
def test_public_sets(run_check, name, classes, summary):
    result = run_check(DATA / name, "--classes", classes)
    assert result.exit_code == 0
    assert summary in result.stdout


@real_data
def test_fruit_is_not_taken_for_a_lesion():
    assert survey(DATA / "vine").suggested_option == '--classes "background=Grappe"'


@real_data
def test_all_the_potato_duplicates_are_found():
    val, twins = (read_labels([DATA / "potato" / part], POTATO) for part in ("val", "twins"))
    assert len(overlap(val, twins)) == len(overlap(twins, val)) == 20
