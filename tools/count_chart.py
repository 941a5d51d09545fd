"""Chart the leaves counted in each photo against those detected (the kiwifruit paper's Fig. 8)."""

import argparse
from collections import Counter
from pathlib import Path

from common import run
from matplotlib.figure import Figure

from mm_leafdisease import InputError
from mm_leafdisease.tool.apis.evaluate import LEAF_SCORES
from mm_leafdisease.tool.report.figures import COLOURS, as_svg, plot_style
from mm_leafdisease.tool.tables.reader import read_table
from mm_leafdisease.utils.files import write_whole


@plot_style()
def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("scores", type=Path, help="the --out of `leafdisease evaluate`")
    folder = arguments.parse_args().scores
    leaves = read_table(folder / LEAF_SCORES, required=("photo", "status"))
    counted = Counter(leaf["photo"] for leaf in leaves if leaf["status"] != "extra")
    detected = Counter(leaf["photo"] for leaf in leaves if leaf["status"] != "missed")
    if not counted:
        raise InputError(f"{folder}: no labelled leaf was scored. Evaluate on boxes or outlines.")
    photos = sorted(counted | detected, key=lambda photo: (counted[photo], detected[photo]))
    statuses = Counter(leaf["status"] for leaf in leaves)

    figure = Figure(figsize=(8, 4))
    axes = figure.subplots()
    places = range(1, len(photos) + 1)
    axes.bar(places, [counted[photo] for photo in photos], color=COLOURS[5], label="Counted")
    axes.plot(places, [detected[photo] for photo in photos], "k.", label="Detected")
    axes.set(xlabel="Photos, by their count", ylabel="Leaves")
    axes.set_title(
        f"{statuses['missed']} of {counted.total()} leaves missed, {statuses['extra']} extra"
    )
    axes.locator_params(integer=True)
    figure.legend(loc="outside right upper")
    write_whole(folder / "counts.svg", as_svg(figure))
    print(f"Wrote {folder / 'counts.svg'}.")


if __name__ == "__main__":
    run(main)
