"""What the plots share."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.figure import Figure

# Okabe and Ito's colours, which hold in any colour vision.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
GREY = "#6b7471"
WIDTH_IN = 5.2  # its text can still be read on a phone, and two fit side by side on a laptop
SVG = "image/svg+xml"

_STYLE: dict[Any, Any] = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "figure.constrained_layout.use": True,
    "legend.frameon": False,
    "svg.fonttype": "none",  # text stays text, so the reader's fonts draw any script
    "svg.hashsalt": "leafdisease",  # the same file from run to run
    "text.parse_math": False,  # a $ in a user's name is a $
}


@contextmanager
def plot_style() -> Iterator[None]:
    """Build and save figures inside this."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def as_svg(figure: Figure) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format="svg", dpi=200, metadata={"Date": None})
    return content.getvalue()
