"""The command itself, with a fitted model."""

import re
import subprocess
import sys

import numpy as np
from PIL import Image
from predict.colour_cascade import read_rows, tables
from typer.testing import CliRunner

from mm_leafdisease.tool.cli.main import app


def arguments(photos, model, out, *more):
    return ["predict", str(photos), "--model", str(model), "--out", str(out), *more]


def test_areas_agree_with_the_saved_masks(drawn_labels, plain_model, out):
    run = CliRunner().invoke(app, arguments(drawn_labels, plain_model, out, "--save", "masks"))
    assert run.exit_code == 0, run.output
    leaves, lesions = read_rows(out / "leaves.csv"), read_rows(out / "lesions.csv")
    assert leaves

    def total(rows, column, photo):
        return sum(int(row[column]) for row in rows if row["photo"] == photo)

    for photo in {row["photo"] for row in leaves}:
        mask = np.asarray(Image.open(out / "masks" / f"{photo}.png"))
        assert total(leaves, "leaf_area_px", photo) == (mask >= 1).sum()
        assert total(leaves, "lesion_area_px", photo) == (mask >= 2).sum()
        assert total(lesions, "area_px", photo) == (mask >= 2).sum()


def test_exit_status_tells_some_failed_from_nothing_done(photos, plain_model, tmp_path):
    (tmp_path / "empty").mkdir()
    for given, status, text in [
        (photos, 1, "cut.png"),
        (photos / "cut.png", 2, "cut short"),
        (tmp_path / "empty", 2, "No photos"),
        (tmp_path / "absent", 2, "absent"),
    ]:
        run = CliRunner().invoke(app, arguments(given, plain_model, tmp_path / f"{given.name}.out"))
        assert (run.exit_code, text in run.output) == (status, True), run.output


def test_the_terminal_gives_no_figure_for_untrusted_leaves(drawn_labels, out):
    run = CliRunner().invoke(
        app, arguments(min(drawn_labels.rglob("*.jpg")), "builtin:coffee", out)
    )
    assert "no overall severity" in run.output
    assert re.search(r"Do not trust: \d+ unfamiliar .* Check the overlay", run.output)


def test_torchrun_gives_the_tables_of_one_run(drawn_labels, plain_model, tmp_path):
    CliRunner().invoke(app, arguments(drawn_labels, plain_model, tmp_path / "one"))
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]
    command = ["-m", "mm_leafdisease", *arguments(drawn_labels, plain_model, tmp_path / "two")]
    subprocess.run([*torchrun, "--local-addr=127.0.0.1", *command], check=True)
    assert len(list(tmp_path.glob("two/.journal/*.jsonl"))) == 2
    assert tables(tmp_path / "two") == tables(tmp_path / "one")
