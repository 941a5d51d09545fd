import pytest
from typer.testing import CliRunner

from mm_leafdisease.tool.cli.main import app


@pytest.fixture
def folder(tmp_path):
    """A folder for labels, with no other test's files next to it."""
    path = tmp_path / "home" / "set"
    path.mkdir(parents=True)
    return path


@pytest.fixture
def run_check(tmp_path):
    def run(*arguments):
        words = ["check", *map(str, arguments), "--out", str(tmp_path / "checked")]
        return CliRunner().invoke(app, words, catch_exceptions=False)

    return run
