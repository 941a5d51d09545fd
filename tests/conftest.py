from pathlib import Path

import pytest

from mm_leafdisease.tool.apis.prepare import prepare
from mm_leafdisease.tool.augmentation.drawn_leaves import write_drawn_leaves

STORED = Path(__file__).parent / "stored"


@pytest.fixture(scope="session")
def drawn_labels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drawn")
    write_drawn_leaves(folder, 20, seed=0, size=(256, 192))
    return folder


@pytest.fixture(scope="session")
def leaf_dataset(drawn_labels, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dataset")
    prepare(drawn_labels, out=folder)
    return folder


@pytest.fixture(scope="session")
def plain_model():
    return STORED / "plain_model"


@pytest.fixture(scope="session")
def field_model():
    return STORED / "field_model"
