import base64
import html
import json
import os
import re
import shutil
import subprocess

import cv2
import numpy as np
import pytest
from predict.colour_cascade import ColourCascade, Fixed, draw_photo

from mm_leafdisease import predict
from mm_leafdisease.tool.structures import CellMask, Flag, LeafResult

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--dump-dom",
]
HELPERS = """
const all = (selector) => [...document.querySelectorAll(selector)];
const column = (n) => all(`#leaves td:nth-child(${n})`).map((cell) => cell.textContent);
const overlays = () => all("#leaves svg").filter((svg) => svg.checkVisibility()).length;
const press = (key) =>
  document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
function type(name, value) {
  all(`[name=${name}]`)[0].value = value;
  all(`[name=${name}]`)[0].dispatchEvent(new Event("input", { bubbles: true }));
}
const seen = {};
"""

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")


def browse(report, script, width=1280):
    """Open the page, sent on without its folder, and give what `script` puts in `seen`."""
    page = report.parent.with_name("sent.html")
    ending = (
        f"<script>{HELPERS}{script}; document.body.dataset.seen = JSON.stringify(seen)</script>"
    )
    page.write_text(report.read_text("utf-8") + ending, "utf-8")
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    profile = f"--user-data-dir={page.with_name('profile')}"
    command = [CHROMIUM, *FLAGS, *as_root, profile, f"--window-size={width},800", page.as_uri()]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    return json.loads(html.unescape(re.search(r'data-seen="([^"]*)"', dom)[1]))


def test_leaves_sort_filter_and_switch_and_names_stay_text(photos, out):
    name, disease = "<i onclick=x>&'.png", "</script><i>"
    draw_photo(photos / name, rust_width=1)
    report = predict(photos, model=ColourCascade(lesion_classes=("rust", disease)), out=out).report
    seen = browse(
        report,
        """
        seen.cards = all("#summary b").map((card) => card.textContent);
        seen.worstFirst = column(4);
        all("[data-key=severity] button")[0].click();
        seen.leastFirst = [column(2)[0], column(6)[0]];
        seen.markup = all("i").length;
        seen.switched = [overlays(), all("[name=overlay]")[0].click() ?? overlays()];
        seen.headline = all("#headline")[0].textContent;
        type("flag", "trusted"); seen.trusted = column(3).length;
        type("flag", "small"); seen.small = column(3); type("flag", "");
        type("disease", "rust"); seen.rust = column(2).length;
        type("low", 4); type("high", 7); seen.band = column(2);
        all("#label-next button")[0].click(); seen.labelNext = column(2);
        all("#leaves img")[0].click(); seen.enlarged = all("dialog[open] img[src]").length;
        seen.unmeasured = all("#unmeasured td:first-child").map((cell) => cell.textContent);
        seen.model = all("#settings td")[0].textContent;
        """,
    )
    assert seen == {
        "cards": ["8", "7", "1", "100.0%", "1", "1"],
        "headline": "Severity of 6 leaves: mean 4.20%, median 3.50%. "
        "Left out as not trusted: 1 leaf.",
        "trusted": 6,
        "worstFirst": ["8.50", "6.50", "4.50", "2.50", "2.50", "2.50", "0.70"],
        "leastFirst": [name, disease],
        "markup": 0,
        "switched": [7, 0],
        "small": ["2"],
        "rust": 6,
        "band": ["2.png", "3.png"],
        "labelNext": ["4.png"],
        "enlarged": 1,
        "unmeasured": ["cut.png", "bare.png"],
        "model": "colours@00000001",
    }


def test_the_enlargement_has_its_numbers_and_follows_the_keys(photos, out):
    seen = browse(
        predict(photos, model=ColourCascade(), out=out).report,
        """
        const shown = () => all("#name, #numbers b").map((part) => part.textContent);
        all("#leaves td button")[0].click(); seen.first = shown();
        press("ArrowRight"); press("ArrowRight"); press("ArrowLeft"); seen.second = shown();
        const { x, y, width, height } = all("#view path")[2].getBBox();
        seen.rust = [x, y, width + 1, height + 1];
        press("o"); seen.overlay = all("#view svg")[0].checkVisibility();
        seen.fits = document.documentElement.scrollWidth <= innerWidth;
        """,
        width=390,
    )
    assert seen == {
        "first": ["4.png, leaf 1 (1 of 6)", "8.50", "2", "rust"],
        "second": ["3.png, leaf 1 (2 of 6)", "6.50", "2", "rust"],
        "rust": [10, 10, 30, 10],
        "overlay": False,
        "fits": True,
    }


def test_a_large_photo_enlarges_to_half_its_resolution(tmp_path, out):
    cv2.imwrite(str(tmp_path / "large.jpg"), np.zeros((2000, 4200, 3), np.uint8))
    leaf = LeafResult(box_xyxy=(0, 0, 4200, 2000), photo_size=(4200, 2000))
    page = predict(tmp_path, model=Fixed(leaf), out=out).report.read_text("utf-8")
    jpeg = base64.b64decode(re.search(r'image/jpeg;base64,([^"]*)', page)[1])
    assert cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).shape[1] >= 2100


def test_ten_thousand_leaves_all_have_rows_in_under_20_mb(tmp_path, out):
    # Noise, as no photo makes a larger JPEG.
    noise = np.random.default_rng(0).integers(0, 256, (480, 480, 3), np.uint8)
    for number in range(20):
        cv2.imwrite(str(tmp_path / f"{number}.jpg"), noise)
    box = (0, 0, 480, 480)
    leaves = [
        LeafResult(
            box_xyxy=box,
            photo_size=(480, 480),
            classes=CellMask(cells=np.ones((4, 4), np.uint8), box_xyxy=box, cell_px=120),
            leaf_area_px=1000,
            lesion_areas_px={"rust": number},
            flags=(Flag.UNFAMILIAR,) if number % 2 else (),
        )
        for number in range(500)
    ]
    report = predict(tmp_path, model=Fixed(*leaves), out=out, save="report").report
    assert report.stat().st_size < 20e6
    seen = browse(
        report,
        """
        seen.links = all("a").length;
        scrollTo(0, 2000); type("low", 0);
        seen.listTop = Math.abs(Math.round(all("#list")[0].getBoundingClientRect().top));
        all("#next")[0].click(); seen.shown = all("#shown")[0].value;
        all("[name=pictured]")[0].click(); seen.most = column(4)[0];
        all("[data-key=severity] button")[0].click(); seen.least = column(4)[0];
        """,
    )
    assert seen == {
        "links": 0,
        "listTop": 0,
        "shown": "51 to 100 of 10000",
        "most": "49.90",
        "least": "0.00",
    }
