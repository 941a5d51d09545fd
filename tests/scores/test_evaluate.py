"""Scores of a cascade that reads class ids off the colours, so that we set its faults."""

import csv
import json
import re
from base64 import b64decode
from dataclasses import replace

import cv2
import numpy as np
import pytest
from pytest import approx
from typer.testing import CliRunner

from mm_leafdisease.tool.cli.main import app
from mm_leafdisease.tool.labels.truth import LabelledPhoto, LabelSet, TrueLeaf, TrueMasks
from mm_leafdisease.tool.scoring.headline import headline
from mm_leafdisease.tool.scoring.robustness import robustness
from mm_leafdisease.tool.scoring.scoring import compare_photos, score
from mm_leafdisease.tool.structures import CellMask, Flag, LeafResult, PhotoResult

COLOURS = np.array([(255, 255, 255), (0, 160, 0), (0, 0, 200), (200, 0, 0)], np.uint8)
CLASSES = "leaf=1,rust=2,blight=3"


def regions(leaf):
    _, instances, stats, _ = cv2.connectedComponentsWithStats(leaf.astype(np.uint8))
    return instances, [(x, y, x + w, y + h) for x, y, w, h, _ in stats[1:].tolist()]


class ColourReader:
    name = "colours@0"
    lesion_classes = ("rust", "blight")
    learnt_from = frozenset()

    def __init__(self, model=None, *, device=None, stages=("outline", "lesions", "classifier")):
        self.stages = set(stages)
        self.diseases = ("healthy", "rust", "blight") if "classifier" in stages else ()

    def __call__(self, photo):
        ids = (photo.pixels()[:, :, None] == COLOURS).all(axis=3).argmax(axis=2).astype(np.uint8)
        leaves = []
        for number, box in enumerate(regions(ids > 0)[1]):
            own = ids[box[1] : box[3], box[0] : box[2]]
            leaf = LeafResult(
                box_xyxy=box,
                photo_size=photo.size,
                score=1 - number / 100,
                main=number == 0,
                classes=CellMask(cells=own, box_xyxy=box),
                leaf_area_px=int((own > 0).sum()),
                lesion_areas_px={"rust": int((own == 2).sum()), "blight": int((own == 3).sum())},
                disease=self.diseases[own.max() - 1] if self.diseases else None,
                flags=(Flag.UNFAMILIAR,) if own.size < 50 else (),
            )
            if "outline" not in self.stages:
                leaf = replace(leaf, classes=None, leaf_area_px=None, lesion_areas_px=None)
            leaves.append(leaf)
        return PhotoResult(
            size=photo.size, leaves=tuple(leaves), lesion_classes=self.lesion_classes
        )

    def detect(self, photo):
        leaves = self(photo).leaves
        return np.array([leaf.box_xyxy for leaf in leaves]), np.array([f.score for f in leaves])


def row_of_leaves(*lesion_px, class_id=2):
    """Leaves of 100 pixels with so many of lesion; None leaves that place empty."""
    ids = np.zeros((20, 100), np.uint8)
    for place, count in enumerate(lesion_px):
        if count is not None:
            leaf = np.where(np.arange(100) < count, class_id, 1).reshape(10, 10)
            ids[5:15, 20 * place + 5 : 20 * place + 15] = leaf
    return ids


@pytest.fixture
def labels(tmp_path):
    def make(seen, true, diseases=(), classes=("rust", "blight"), **overrides):
        path = tmp_path / "photo.png"
        cv2.imwrite(str(path), COLOURS[seen])
        instances, boxes = regions((true > 0) & (true != 255))
        names = diseases or [None] * len(boxes)
        photo = LabelledPhoto(
            path=path,
            name=path.name,
            source="",
            size=true.shape[::-1],
            group="",
            leaves=tuple(
                TrueLeaf(box_xyxy=b, disease=d) for b, d in zip(boxes, names, strict=True)
            ),
            has_boxes=True,
            has_outlines=True,
            has_lesions=True,
            masks=lambda: TrueMasks(classes=true, instances=instances.astype(np.uint16)),
        )
        return LabelSet(photos=(replace(photo, **overrides),), lesion_classes=classes)

    return make


def scores(labels, **cascade):
    return score(compare_photos(ColourReader(**cascade), labels))


def picked(metrics, keys):
    return [metrics[key] for key in keys.split()]


def test_missed_and_extra_leaves_count_against_the_model(labels):
    seen = row_of_leaves(0, 15, None, 0)
    seen[8:12, 88:92] = 1
    metrics = scores(labels(seen, row_of_leaves(0, 20, 60), ["healthy", "rust", "rust"]))
    counts = "leaves found_leaves missed_leaves extra_leaves extra_familiar_leaves severity_n"
    assert picked(metrics, counts) == [3, 4, 1, 2, 1, 2]
    assert picked(metrics, "precision recall disease_accuracy") == approx([50, 200 / 3, 200 / 3])
    assert picked(metrics, "box_ap50 mask_ap50") == approx([100 * 67 / 101] * 2)
    assert picked(metrics, "lesion_iou outline_iou") == approx([100 * 15 / 80, 100 * 200 / 416])
    assert picked(metrics, "severity_bias severity_mae") == [-2.5, 2.5]
    assert picked(metrics, "sensitivity specificity flag_rate") == [50, 100, 25]
    assert metrics["disease_confusion"]["rust"] == {"healthy": 0, "rust": 1, "(missed)": 1}
    bands = [picked(band, "from_pct recall bias") for band in metrics["by_severity"]]
    assert bands == [[0, 100, 0], [10, 100, -5], [50, 0, None]]
    assert "1 photos with 3 labelled leaves" in headline(metrics)


def test_a_wrong_lesion_class_costs_the_mean_but_not_the_lesion_iou(labels):
    seen = row_of_leaves(20, None) + row_of_leaves(None, 10, class_id=3)
    metrics = scores(labels(seen, row_of_leaves(20, 10)))
    assert picked(metrics, "lesion_iou mean_lesion_iou severity_ccc") == approx([100, 100 / 3, 1])
    assert metrics["iou"] == approx({"background": 100, "leaf": 100, "rust": 200 / 3, "blight": 0})


def test_classes_pair_up_by_name(labels):
    seen = row_of_leaves(20, class_id=3)
    metrics = scores(labels(seen, row_of_leaves(20), classes=("blight", "scab")))
    assert picked(metrics["iou"], "rust blight scab") == [None, 100, None]


def test_pixels_are_pooled_over_photos_and_folds(labels):
    records = compare_photos(ColourReader(), labels(row_of_leaves(90), row_of_leaves(90)))
    records += compare_photos(ColourReader(), labels(row_of_leaves(0), row_of_leaves(10)))
    assert picked(score(records), "photos lesion_iou") == [2, 90]


def test_ignored_pixels_are_in_no_score(labels):
    true = row_of_leaves(0)
    true[5:8, :20] = true[:, 20:] = 255
    metrics = scores(labels(row_of_leaves(30, 50), true))
    assert picked(metrics, "severity_mae extra_leaves miou box_ap50") == [0, 0, 100, 100]


def test_only_what_both_labels_and_model_know_is_scored(labels):
    seen = row_of_leaves(20, 0)
    keys = "lesion_iou outline_iou miou severity_mae box_ap50 mask_ap50 missed_leaves"

    def known(metrics):
        return {key for key in keys.split() if metrics[key] is not None}

    outlines = scores(labels(seen, seen.clip(max=1), classes=(), has_lesions=False))
    assert known(outlines) == {"outline_iou", "box_ap50", "mask_ap50", "missed_leaves"}
    assert outlines["outline_iou"] == 100

    unmarked = {"has_outlines": False, "has_boxes": False, "leaves": (), "disease": "rust"}
    lesions = scores(labels(seen, seen * (seen > 1), **unmarked))
    assert known(lesions) == {"lesion_iou"}
    assert picked(lesions, "lesion_iou disease_accuracy") == [100, 100]
    assert picked(lesions["iou"], "leaf rust") == [None, 100]

    detector = scores(labels(seen, seen, ["rust", "healthy"]), stages=["detector"])
    assert known(detector) == {"box_ap50", "missed_leaves"}
    assert picked(detector, "box_ap50 disease_accuracy sensitivity") == [100, None, None]


def test_finding_nothing_scores_zero_and_measures_nothing(labels):
    metrics = scores(
        labels(row_of_leaves(), row_of_leaves(20)), stages=["detector", "outline", "lesions"]
    )
    assert picked(metrics, "recall box_ap50 lesion_iou sensitivity") == [0, 0, 0, 0]
    assert picked(metrics, "severity_mae precision unfamiliar_or_no_leaf") == [None, None, 100]


@pytest.mark.parametrize("has_outlines", [True, False])
def test_robustness_moves_the_truth_with_the_photo(labels, has_outlines):
    ids = row_of_leaves(20, 40, 0, 60, 10)
    table = robustness(ColourReader(), labels(ids, ids, has_outlines=has_outlines))
    for name in "unchanged", "shift", "crop", "quarter_turn":
        assert picked(table[name], "lesion_iou recall box_ap50") == [100, 100, 100], name
    assert table["occlusion"]["lesion_iou"] == 100
    assert picked(table["greyscale"], "lesion_iou_change recall") == [-100, 0]


@pytest.fixture
def run(tmp_path, monkeypatch):
    """The command, with the colour reader as its model, beside photos and masks."""
    monkeypatch.setattr("mm_leafdisease.tool.apis.evaluate.CascadeInferencer", ColourReader)
    monkeypatch.chdir(tmp_path)
    for folder in "images", "masks":
        (tmp_path / "set" / folder).mkdir(parents=True)
    for n, (true, seen) in enumerate(
        zip([0, 2, 5, 10, 20, 40], [1, 3, 4, 13, 24, 47], strict=True)
    ):
        cv2.imwrite(f"set/images/{n}.png", COLOURS[row_of_leaves(seen)])
        cv2.imwrite(f"set/masks/{n}.png", row_of_leaves(true))

    def invoke(*arguments, status=0):
        command = ["evaluate", *arguments, "--model", "colours", "--out", "out"]
        result = CliRunner().invoke(app, command, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return invoke


def written(folder):
    return json.loads((folder / "out" / "metrics.json").read_text())


def test_command_writes_scores_and_a_report(run, tmp_path):
    output = run("set", "--classes", CLASSES, "--robustness")
    assert "CCC 0.972" in output and "quarter_turn" in output
    assert picked(written(tmp_path), "severity_ccc severity_mae lesion_iou") == approx(
        [0.9719762, 2.8333333, 100 * 76 / 93]
    )
    page = (tmp_path / "out" / "report.html").read_text()
    assert "Leaf 1 reads 47.00% for a true 40.00%" in page and "half_brightness" in page
    with (tmp_path / "out" / "leaf_scores.csv").open(encoding="utf-8-sig") as file:
        assert [float(row["error_pct"]) for row in csv.DictReader(file)] == [1, 1, -1, 3, 4, 7]

    assert "--overwrite" in run("set", "--classes", CLASSES, status=2)
    assert "does not know these lesion classes" in run(
        "set", "--classes", "leaf=1,spot=2", "--overwrite"
    )
    assert not (tmp_path / "out" / "robustness.csv").exists()


def test_the_report_shows_which_disease_reads_low_and_where(run, tmp_path):
    diseases = ["healthy"] * 2 + ["rust"] * 4
    for n, (true, seen) in enumerate([(0, 1), (0, 0), (20, 10), (30, 21), (40, 29), (50, 40)]):
        cv2.imwrite(f"set/images/{n}.png", COLOURS[row_of_leaves(seen)])
        cv2.imwrite(f"set/masks/{n}.png", row_of_leaves(true))
    rows = [f"{n}.png,{disease}" for n, disease in enumerate(diseases)]
    (tmp_path / "set/diseases.csv").write_text("\n".join(["photo,disease", *rows]))
    (tmp_path / "set/images/6.png").write_bytes(b"")
    cv2.imwrite("set/masks/6.png", row_of_leaves(5))
    output = run(str(tmp_path / "set"), "--classes", CLASSES, status=1)

    by_disease = written(tmp_path)["by_disease"]
    assert picked(by_disease["healthy"], "lesion_iou bias healthy_rate") == [None, 0.5, 50]
    assert picked(by_disease["rust"], "lesion_iou bias") == approx([100 * 100 / 140, -10])
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    for text in output, page:
        assert "rust reads low: 25.0% for a true 35.0%" in text and "healthy reads" not in text
    assert "6.png" in page and tmp_path.name not in page

    jpeg = b64decode(re.search(r'base64,([^"]*)" alt="Differences"', page)[1])
    picture = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).astype(int)
    missed = picture[..., 2] - picture[..., 0] > 128  # orange, on the worst photo: 40 read as 29
    assert missed.mean() == approx(11 / 2000, rel=0.15)


def test_a_table_of_severities_stands_in_for_masks(run, tmp_path):
    rows = [f"{n}.png;{pct},0" for n, pct in enumerate([0, 2, 5, 10, 20, 40])]
    (tmp_path / "rater.csv").write_text("\n".join(["Photo;Severity pct", *rows, "gone.png;3"]))
    assert "could be" in run("rater.csv", status=2)
    assert "gone.png" in run("rater.csv", "--photos", "set/images", status=1)
    metrics = written(tmp_path)
    assert picked(metrics, "severity_ccc severity_n miou") == [approx(0.9719762), 6, None]
    assert list(metrics["failed_photos"]) == ["gone.png"]


def test_ratings_of_photos_with_several_leaves(run, tmp_path):
    cv2.imwrite("two.png", COLOURS[row_of_leaves(10, 30)])
    table = tmp_path / "rater.csv"
    table.write_text("photo,severity_pct\ntwo.png,10")
    assert "--leaves main" in run("rater.csv", status=2)
    for leaves, bias in ("main", 0), ("all", 10):
        run("rater.csv", "--leaves", leaves, "--overwrite")
        assert written(tmp_path)["severity_bias"] == bias
    table.write_text("photo,leaf,severity_pct,disease\ntwo.png,2,28,Rust\nnone.png,1,5,rust")
    cv2.imwrite("none.png", COLOURS[row_of_leaves()])
    run("rater.csv", "--overwrite")
    assert picked(written(tmp_path), "severity_bias sensitivity disease_accuracy") == [2, 50, 50]


@pytest.mark.parametrize("root", ["crops", "crops/rice"])
def test_raters_side_by_side_in_groups_that_are_also_folders(run, tmp_path, root):
    for crop, severities in ("bean", (10, 20)), ("rice", (40, 60)):
        (tmp_path / "crops" / crop).mkdir(parents=True)
        for number, severity in enumerate(severities, 1):
            cv2.imwrite(f"crops/{crop}/F{number}.png", COLOURS[row_of_leaves(severity)])
    rows = "bean,F1.png,11,10", "bean,F2.png,21,", "rice,F1.png,36,40", "rice,F2.png,56,60"
    (tmp_path / "rater.csv").write_text("\n".join(["Set,photo,ImageJ,by eye", *rows]))
    assert "--column" in run("rater.csv", "--photos", root, status=2)

    options = "--photos", root, "--column", "imagej", "--column", "by eye", "--group-by", "set"
    output = run("rater.csv", *options, status=0 if root == "crops" else 1)
    metrics = written(tmp_path)
    scores = {(r["group"], r["rater"]): (r["n"], r["bias"]) for r in metrics["by_rater"]}
    assert (scores["rice", "imagej"], scores["rice", "by eye"]) == ((2, 4), (2, 0))
    assert metrics["by_rater"][-1]["ccc_with_first_rater"] == approx(200 / 216)
    assert "rice, by eye" in output
    if root == "crops":
        assert (scores["bean", "imagej"], scores[None, "by eye"]) == ((2, -1), (3, 0))
        assert metrics["severity_bias"] == 1.5
    else:
        assert list(metrics["failed_photos"]) == ["bean/F1.png", "bean/F2.png"]


def test_the_main_leaf_is_scored_alone(run, tmp_path):
    cases = [
        (row_of_leaves(20), row_of_leaves(10, 90)),  # found; the other leaf counts for nothing
        (row_of_leaves(None, 30), row_of_leaves(5, 30)),  # the main row is another leaf
        (row_of_leaves(40), row_of_leaves()),  # no row
        (row_of_leaves(0), np.roll(row_of_leaves(0), 2, axis=1)),  # box IoU 2/3
        (row_of_leaves(0, None, 50), row_of_leaves(None, None, 50)),  # the central one is main
        (row_of_leaves(), row_of_leaves(70)),  # no labelled leaf
    ]
    for number, (true, seen) in enumerate(cases):
        cv2.imwrite(f"set/images/{number}.png", COLOURS[seen])
        cv2.imwrite(f"set/masks/{number}.png", true)
    output = run("set", "--classes", CLASSES, "--leaves", "main", "--robustness")
    metrics = written(tmp_path)
    assert picked(metrics, "photos recall severity_n extra_leaves") == [5, 40, 5, None]
    assert metrics["lesion_iou"] == approx(100 * (10 + 30 + 50) / (20 + 30 + 40 + 50))
    assert metrics["severity_bias"] == (-10 - 25 - 40) / 5
    assert metrics["robustness"]["unchanged"]["recall"] == 40
    assert "main leaf found 40.0%" in output


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("0.png,4,1\n1.png,4,2", "line 3: leaf is 2, but the model finds only 1 in 1.png"),
        ("0.png,4,S12", "does not hold leaf numbers"),
        ("0.png,140", "line 2: severity_pct is 140"),
        ("0.png,4\n0,5", "line 3: 0 is rated twice"),
        ("0.png,", "no row has a severity_pct"),
        ("x.png,4", "Give their folder with --photos"),
    ],
)
def test_bad_ratings_are_refused(run, tmp_path, rows, message):
    (tmp_path / "rater.csv").write_text(f"photo,severity_pct,leaf\n{rows}")
    assert message in run("rater.csv", "--photos", "set/images", status=2)
