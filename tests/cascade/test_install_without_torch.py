"""An environment that holds the runtime list and what it needs, and nothing else."""

import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement

REPO = Path(__file__).parents[2]


def needed(requirements, found):
    for requirement in map(Requirement, requirements):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            package = distribution(requirement.name)
            if package.name not in found:
                found[package.name] = package
                needed(package.requires or (), found)
    return found


def test_it_predicts_and_fit_names_the_full_install(drawn_labels, field_model, tmp_path):
    lines = (REPO / "requirements/runtime.txt").read_text().splitlines()
    packages = needed([line for line in lines if line and not line.startswith("#")], {})
    site = tmp_path / "site"
    (site / "mm_leafdisease-0.dist-info").mkdir(parents=True)
    (site / "mm_leafdisease-0.dist-info/METADATA").write_text("Name: mm_leafdisease\nVersion: 0")
    for package in packages.values():
        for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            if not (site / top).exists():
                (site / top).symlink_to(package.locate_file(top))

    def leafdisease(*arguments):
        start = (
            f"import sys; sys.path[:0] = {[str(REPO), str(site)]}; import mm_leafdisease.__main__"
        )
        command = [sys.executable, "-I", "-S", "-c", start, *arguments]
        return subprocess.run(command, capture_output=True, text=True)

    run = leafdisease(
        "predict", drawn_labels, "--model", field_model, "--out", tmp_path / "results"
    )
    assert run.returncode == 0, run.stderr
    assert "20 measured" in run.stdout
    run = leafdisease("fit", drawn_labels, "--out", tmp_path / "model")
    assert run.returncode == 2
    assert "needs torch" in run.stderr and "pip install ." in run.stderr
