import cv2
import numpy as np
import pytest
from labels.label_files import (
    COLOURS,
    LEAF,
    LESION,
    PALETTE,
    TO_STORED,
    labelme,
    picture,
    problems,
    save,
    save_photo,
    standard_ids,
    survey,
    write,
)

from mm_leafdisease import prepare
from mm_leafdisease.errors import InputError
from mm_leafdisease.tool.labels.read import read_labels
from mm_leafdisease.tool.labels.split import folds, overlap, split


def names(labels):
    return {photo.name for photo in labels.photos}


def add(path, pixels, **options):
    save(path, pixels, **options)
    labelme(path, [LEAF, LESION], photo=False, imageWidth=None, imageHeight=None)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_turned_resized_darkened_copy_is_a_duplicate(folder, orientation):
    for seed in range(6):
        add(folder / "train" / f"{seed}.jpg", picture(seed))
    copy = cv2.resize(TO_STORED[orientation](picture(3)), None, fx=1.7, fy=1.7)
    add(folder / "val" / "copy.jpg", (0.8 * copy).astype(np.uint8), quality=60)
    add(folder / "val" / "new.jpg", picture(9))
    assert overlap(read_labels([folder / "train"]), read_labels([folder / "val"])) == ["copy.jpg"]
    assert problems(survey(folder)) == [("DUPLICATES", "3.jpg"), ("LEAK", "copy.jpg")]


def test_one_outline_with_other_lesions_is_no_duplicate(folder):
    for index, x in enumerate((20, 45, 65)):
        ids = np.minimum(standard_ids(), 1)
        ids[25:40, x : x + 15] = 2
        add(folder / f"{index}.png", PALETTE[ids])
    assert problems(survey(folder)) == []


@pytest.mark.parametrize("table", ["groups.csv", "diseases.csv"])
def test_duplicates_and_groups_stay_on_one_side(folder, table):
    for index in range(20):
        add(folder / f"{index}.jpg", picture(index))
    add(folder / "mirror.jpg", np.fliplr(picture(0)))
    add(folder / "p_jpg.rf.1.jpg", picture(30))
    add(folder / "p_jpg.rf.2.jpg", picture(31))
    rows = "".join(f"{index}.jpg,rust,P{index // 4},1\n" for index in range(8))
    write(folder / table, f"photo,disease,Plot,plant\n{rows}")
    labels = read_labels([folder])
    together = [
        {"mirror.jpg", *(f"{index}.jpg" for index in range(4))},
        {f"{index}.jpg" for index in range(4, 8)},
        {"p_jpg.rf.1.jpg", "p_jpg.rf.2.jpg"},
    ]
    assert len({photo.group for photo in labels.photos}) == 15
    for train, val in [
        *(split(labels, val_share=0.4, seed=n) for n in range(20)),
        *folds(labels, 4),
    ]:
        assert names(train) | names(val) == names(labels)
        assert not names(train) & names(val)
        assert all(group <= names(train) or group <= names(val) for group in together)


def test_a_split_is_seeded_and_keeps_every_disease_in_training(folder):
    for index in range(21):
        disease = "smut" if index == 20 else ("rust", "scab")[index % 2]
        labelme(folder / f"{index}.jpg", flags={disease: True})
    labels = read_labels([folder])
    splits = [split(labels, val_share=0.2, seed=seed) for seed in (0, 0, 1)]
    assert names(splits[0][1]) == names(splits[1][1]) != names(splits[2][1])
    for _, val in splits:
        assert sorted(photo.disease for photo in val.photos) == ["rust", "rust", "scab", "scab"]
    held_out = [names(val) for _, val in folds(labels, 3)]
    assert [len(part) for part in held_out] == [7, 7, 7]
    assert set.union(*held_out) == names(labels)


@pytest.mark.parametrize(
    ("photo", "mask", "val"),
    [
        ("img_dir/{}", "ann_dir/{}", "val"),
        ("{}/images", "{}/masks", "valid"),
        ("{}_images", "{}_masks", "test"),
        ("JPEGImages", "SegmentationClass", "val"),
    ],
)
def test_a_set_that_came_split_stays_so(folder, tmp_path, photo, mask, val):
    parts = {"train": "ab", val: "cde"} | ({} if val == "test" else {"test": "f"})
    for part, stems in parts.items():
        for stem in stems:
            save_photo(folder / photo.format(part) / f"{stem}.jpg")
            save(folder / mask.format(part) / f"{stem}.png", PALETTE[standard_ids()])
        if photo == "JPEGImages":
            write(folder / f"ImageSets/Segmentation/{part}.txt", "\n".join(stems))
    written = prepare(folder, out=tmp_path / "data", classes=COLOURS)
    stems = {side: "".join(p.name[-5] for p in part.photos) for side, part in written.items()}
    assert stems == {"train": "ab", "val": "cde"}


def test_parts_given_one_by_one_stay_split_and_other_sets_are_split_afresh(folder):
    for name in ("train/a", "valid/b", "valid/c", "more/train/d", "more/train/e"):
        labelme(folder / f"{name}.jpg")
    train, val = split(read_labels([folder / "train", folder / "valid", folder / "more"]))
    assert (len(train.photos), len(val.photos)) == (2, 3)
    assert names(val) > {"b.jpg", "c.jpg"}


@pytest.mark.parametrize("apart", [True, False])
def test_roboflows_copies_on_both_sides_are_reported(folder, tmp_path, capsys, apart):
    for name in ("train/a_jpg.rf.1", "train/b_jpg.rf.2", "valid/a_jpg.rf.3", "valid/c_jpg.rf.4"):
        labelme(folder / f"{name}.jpg")
    given = {"labels": folder / "train", "val": folder / "valid"} if apart else {"labels": folder}
    prepare(**given, out=tmp_path / "data")
    printed = capsys.readouterr().err
    assert "(1): validation photos with a copy in training" in printed
    assert "a_jpg.rf.3.jpg" in printed


def test_the_smallest_sets(folder):
    labelme(folder / "a.jpg")
    assert [len(side.photos) for side in split(read_labels([folder]))] == [1, 0]
    labelme(folder / "b.jpg")
    assert [len(side.photos) for side in split(read_labels([folder]))] == [1, 1]
    with pytest.raises(InputError, match="3 folds cannot be made from 2"):
        folds(read_labels([folder]), 3)
