import pytest
from predict.colour_cascade import draw_photo


@pytest.fixture
def photos(tmp_path):
    """Five photos with leaves, one with none and one cut short."""
    folder = tmp_path / "photos"
    for number in range(1, 5):
        draw_photo(folder / f"{number}.png", rust_width=10 * number)
    draw_photo(folder / "a" / "two.png", leaves=2)
    draw_photo(folder / "bare.png", leaves=0)
    (folder / "cut.png").write_bytes((folder / "1.png").read_bytes()[:200])
    return folder


@pytest.fixture
def out(tmp_path):
    return tmp_path / "results"
