"""The manual's commands and snippets, as written."""

import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

from mm_leafdisease.tool.augmentation.drawn_leaves import write_drawn_leaves
from mm_leafdisease.tool.cli.main import app
from mm_leafdisease.tool.labels.read import read_labels

REPO = Path(__file__).parents[1]
PAGES = [
    REPO / "README.md",
    *REPO.glob("docs/*.md"),
    *REPO.glob("projects/*/README.md"),
    *REPO.glob("mm_leafdisease/builtin/*/README.md"),
]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [
        shlex.split(line, comments=True)[1:] for line in lines if line.startswith("leafdisease")
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(REPO)))
def test_every_command_parses_and_every_link_leads_somewhere(page):
    group = typer.main.get_command(app)
    for name, *arguments in commands(page):
        assert group.commands[name].make_context(name, arguments).params
    for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target


def test_the_reference_lists_every_option_of_every_command():
    page = (REPO / "docs/commands.md").read_text(encoding="utf-8")
    rows = dict(re.findall(r"^\| `(\w+)(.*)", page, re.MULTILINE))
    for name, command in typer.main.get_command(app).commands.items():
        options = {each.opts[0] for each in command.params if each.opts[0].startswith("--")}
        listed = re.findall(r"--[\w-]+", rows[name].replace("--no-", "--"))
        assert set(listed) == options, name


def test_the_tutorial_leads_to_a_trials_answer(plain_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = REPO / "docs/tutorial.md"
    Path("design.csv").write_text(blocks(page, "csv")[0])
    write_drawn_leaves(Path("labels"), 10, seed=0, size=(192, 144))
    for seed, folder in enumerate(pd.read_csv("design.csv").photo, 1):
        write_drawn_leaves(Path("photos", folder), 3, seed=seed)
    truth = read_labels([Path("photos/april/101"), Path("photos/april/102")]).photos
    ratings = [
        f"{p.path.relative_to('photos')},{100 * (ids > 1).sum() / (ids > 0).sum()}"
        for p in truth
        for ids in [p.masks().classes]
    ]
    Path("ratings.csv").write_text("\n".join(["photo,severity_pct", *ratings]))
    for arguments in commands(page):
        if arguments[0] == "fit":  # minutes of training, which other tests cover
            shutil.copytree(plain_model, "model")
            continue
        run = CliRunner().invoke(app, arguments)
        assert run.exit_code == 0, run.output
    assert pd.read_csv("trial/audpc.csv").audpc.gt(0).tolist() == [True] * 4
    assert Path("trial/summary.html").is_file()


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_python_snippet_prints_three_leaves(page, plain_model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(plain_model, "demo/model")
    write_drawn_leaves(Path("demo/photos"), 1, seed=1, leaves=3)
    exec(blocks(REPO / page, "python")[0])
    assert re.findall("rust|blight|healthy", capsys.readouterr().out) == [
        "rust",
        "blight",
        "healthy",
    ]
