import cv2
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from predict.colour_cascade import ColourCascade, Fixed, draw_photo, read_rows

from mm_leafdisease import InputError, predict
from mm_leafdisease.tool.severity.lesions import find_lesions
from mm_leafdisease.tool.structures import CellMask, LeafResult
from mm_leafdisease.tool.tables.writer import restore_text, write_csv


def test_a_leaf_row_holds_the_drawn_truth(photos, out):
    predict(photos, model=ColourCascade(), out=out, dpi=254, grades="horsfall-barratt")
    rows = read_rows(out / "leaves.csv")
    assert rows[1] == {
        **{"photo": "2.png", "leaf": "1", "main": "TRUE", "score": "0.9"},
        **{"x0": "20", "y0": "20", "x1": "120", "y1": "70"},
        **{"leaf_area_px": "5000", "lesion_area_px": "225"},
        **{"leaf_area_mm2": "50.0", "lesion_area_mm2": "2.25"},
        **{"severity_pct": "4.5", "severity_pct_rust": "4.0", "severity_pct_spot": "0.5"},
        **{"grade": "2", "lesion_count": "2", "disease": "rust", "disease_confidence": "0.8"},
        **{"uncertainty": "0.2", "flags": "", "model": "colours@00000001"},
    }
    assert [rows[-1][key] for key in ("photo", "leaf", "main")] == ["a/two.png", "2", "FALSE"]


def test_every_photo_has_a_row_and_unknown_is_empty(photos, out):
    summary = predict(photos, model=ColourCascade(), out=out)
    rows = {row.pop("photo"): list(row.values()) for row in read_rows(out / "photos.csv")}
    assert len(rows) == 7
    assert rows["a/two.png"] == ["ok", "2", "2.5", "small;blurred", ""]
    assert rows["bare.png"] == ["no_leaf", "0", "", "", ""]
    assert rows["cut.png"][:4] == ["error", "", "", ""]
    assert "cut short" in rows["cut.png"][4]
    assert (summary.ok, summary.no_leaf, summary.leaves) == (5, 1, 6)
    assert list(summary.errors) == ["cut.png"]


def test_a_box_alone_has_no_severity_grade_or_count(photos, out):
    box = LeafResult(box_xyxy=(5, 5, 50, 50), photo_size=(300, 100), score=0.5)
    predict(photos / "1.png", model=Fixed(box), out=out, grades="bracol", px_per_mm=2)
    (row,) = read_rows(out / "leaves.csv")
    known = {column for column, cell in row.items() if cell}
    assert known == {"photo", "leaf", "main", "x0", "y0", "x1", "y1", "score", "model"}


def test_a_lesion_row_holds_the_drawn_truth(photos, out):
    predict(photos / "2.png", model=ColourCascade(), out=out, px_per_mm=10)
    rust, spot = read_rows(out / "lesions.csv")
    assert rust == {
        **{"photo": "2.png", "leaf": "1", "lesion": "1", "class": "rust"},
        **{"area_px": "200", "area_mm2": "2.0", "x": "40.0", "y": "35.0"},
        **{"x0": "30", "y0": "30", "x1": "50", "y1": "40"},
        **{"length_px": "23.1", "width_px": "11.5", "solidity": "1.0"},  # 4 × side ÷ √12
    }
    assert (spot["class"], spot["area_px"]) == ("spot", "25")


@pytest.mark.parametrize("seed", range(10))
def test_lesions_are_those_of_the_pasted_mask(seed):
    rng = np.random.default_rng(seed)
    cell = int(rng.integers(1, 5))
    box = (3, 5, 3 + 20 * cell - int(rng.integers(cell)), 5 + 15 * cell - int(rng.integers(cell)))
    cells = rng.choice(4, (15, 20), p=[0.2, 0.55, 0.15, 0.1]).astype(np.uint8)
    mask = CellMask(cells=cells, box_xyxy=box, cell_px=cell)
    stats = cv2.connectedComponentsWithStats((mask.in_box() >= 2).view(np.uint8))[2][1:]
    expected = [((x + 3, y + 5, x + w + 3, y + h + 5), area) for x, y, w, h, area in stats.tolist()]
    lesions = find_lesions(mask)
    assert sorted((lesion.box_xyxy, lesion.area_px) for lesion in lesions) == sorted(expected)
    assert all(0 < lesion.solidity <= 1 for lesion in lesions)


def test_masks_agree_with_the_table(photos, out):
    predict(photos, model=ColourCascade(), out=out, save="masks")
    with Image.open(out / "masks/a/two.png.png") as mask:
        assert (mask.mode, mask.size) == ("P", (300, 100))
        assert np.bincount(np.ravel(mask)).tolist() == [20000, 9750, 200, 50]


@pytest.mark.parametrize(
    ("save", "extra"), [("none", set()), (("overlays", "report"), {"overlays", "report.html"})]
)
def test_only_what_is_asked_for_is_saved(photos, out, save, extra):
    predict(photos, model=ColourCascade(), out=out, save=save)
    always = {".journal", "leaves.csv", "lesions.csv", "photos.csv"}
    assert {path.name for path in out.iterdir()} == always | extra


@pytest.mark.parametrize(("leaf_side", "overlay_side"), [(2000, 500), (400, 2000)])
def test_overlays_are_larger_only_for_small_leaves(tmp_path, out, leaf_side, overlay_side):
    cv2.imwrite(str(tmp_path / "big.jpg"), np.zeros((3000, 4000, 3), np.uint8))
    box = (0, 0, leaf_side, leaf_side)
    lesion = CellMask(cells=np.full((10, 10), 2, np.uint8), box_xyxy=box, cell_px=leaf_side // 10)
    leaf = LeafResult(box_xyxy=box, photo_size=(4000, 3000), classes=lesion)
    predict(tmp_path / "big.jpg", model=Fixed(leaf), out=out, save="overlays")
    overlay = cv2.imread(str(out / "overlays/big.jpg.jpg"))
    assert overlay.shape[1] == overlay_side
    assert overlay[150, 150, 0] > 40 > overlay[300, 300, 0]  # tinted blue, inside the lesion only


def test_names_stay_text_and_open_in_pandas(tmp_path, out):
    for name in ("=1+1.png", "叶, é 1.png"):
        draw_photo(tmp_path / "photos" / name)
    predict(tmp_path / "photos", model=ColourCascade(lesion_classes=("@rust", "b")), out=out)
    table = pd.read_csv(out / "leaves.csv")
    assert table["photo"].tolist() == ["'=1+1.png", "叶, é 1.png"]
    assert table["disease"].tolist() == ["'@rust"] * 2
    assert table["main"].dtype == bool


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.text("'=+-@\t\r\n\", a叶", max_size=5))
def test_any_text_is_restored_and_is_never_a_formula(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "text.csv"
    write_csv(path, ["text", "number"], [{"text": text, "number": -1.5}])
    (row,) = read_rows(path)
    assert not row["text"].startswith(tuple("=+-@\t\r"))
    assert (restore_text(row["text"]), row["number"]) == (text, "-1.5")


def test_a_name_too_long_for_its_overlay_fails_alone(photos, out):
    name = draw_photo(photos / f"{'n' * 250}.png").name
    for _ in range(2):
        summary = predict(photos, model=ColourCascade(), out=out)
        assert "Shorten" in summary.errors[name]
        assert summary.ok == 5


@pytest.mark.parametrize(
    ("options", "cure"),
    [
        ({"save": "mask"}, "masks,overlays,labelme,report"),
        ({"save": "none,masks"}, "none alone"),
        ({"dpi": 300, "px_per_mm": 2}, "one of them"),
        ({"dpi": 0}, "above 0"),
        ({"px_per_mm": float("nan")}, "above 0"),
        ({"grades": "5,1"}, "rising"),
        ({"share": "0/2"}, "from 1 to N"),
    ],
)
def test_a_bad_option_is_refused_before_anything_is_written(photos, out, options, cure):
    with pytest.raises(InputError, match=cure):
        predict(photos, model=ColourCascade(), out=out, **options)
    assert not out.exists()
