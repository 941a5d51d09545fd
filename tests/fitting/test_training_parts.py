from dataclasses import replace

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from mm_leafdisease import CascadeInferencer
from mm_leafdisease.datasets.leaf_samples import backgrounds_of
from mm_leafdisease.engine.optimizers.orthogonal_adamw import orthogonalised
from mm_leafdisease.tool.augmentation.backgrounds import Backgrounds
from mm_leafdisease.tool.augmentation.camera import cast_shadow
from mm_leafdisease.tool.augmentation.copy_paste import graft
from mm_leafdisease.tool.augmentation.crop_cache import load_crop_cache
from mm_leafdisease.tool.augmentation.drawn_leaves import write_drawn_leaves
from mm_leafdisease.tool.augmentation.lesion_samples import LesionPatches
from mm_leafdisease.tool.augmentation.scene import Scene
from mm_leafdisease.tool.augmentation.scene_samples import SceneSamples
from mm_leafdisease.tool.cli.main import app
from mm_leafdisease.tool.dataset_folder.index import read_dataset
from mm_leafdisease.tool.fitting.lesion_balance import balancing_shift


@pytest.fixture
def stock(leaf_dataset):
    return load_crop_cache(read_dataset(leaf_dataset)["train"], 128)


def test_a_laid_leaf_keeps_its_severity_and_its_labels_follow_it(stock):
    for seed, sprite in enumerate(stock.whole_leaves):
        scene = Scene.on(np.full((400, 400, 3), (255, 0, 0), np.uint8))
        scene.lay(np.random.default_rng(seed), sprite, (200, 200), 200)
        laid, own = scene.classes, sprite.classes
        assert (laid > 1).sum() / (laid > 0).sum() == pytest.approx(
            (own > 1).sum() / (own > 0).sum(), rel=0.1
        )
        shows = scene.pixels[..., 1] > scene.pixels[..., 0] / 4
        assert (shows != (scene.instances == 1)).sum() < 0.05 * shows.sum()


def test_a_grafted_lesion_is_labelled_where_it_shows_and_only_on_the_leaf():
    colours = np.array([(255, 0, 0), (0, 200, 0), (0, 0, 200), (0, 0, 100)], np.uint8)
    host, donor = np.ones((2, 40, 40), np.uint8)
    host[:, :10], host[22:28, 20:30], donor[10:20, 5:25] = 0, 3, 2
    before = host.copy()
    pixels = graft(colours[host], host, colours[donor], donor, opacity=1)
    assert np.array_equal(host, np.where((donor == 2) & (before > 0), 2, before))
    assert np.array_equal(pixels, colours[host])


def test_lesions_are_grafted_only_while_leaves_are_few(stock):
    healthy = next(sprite for sprite in stock.sprites if not len(sprite.lesion_points))
    sick = max(stock.sprites, key=lambda sprite: len(sprite.lesion_points))
    blue = replace(healthy, pixels=np.full_like(healthy.pixels, (255, 0, 0)))

    def grafts(copies):
        patches = LesionPatches([blue, sick] * copies, 128, None)
        drawn = (patches.draw(np.random.default_rng(seed), 64) for seed in range(100))
        return [
            disease
            for pixels, classes, disease in drawn
            if (classes > 1).any() and (pixels[..., 0] > 2.0 * pixels[..., 1])[classes == 1].any()
        ]

    assert set(grafts(1)) == {sick.disease}
    assert not grafts(100)


def test_a_shadow_falls_beside_the_leaf_and_never_on_it():
    leaf = np.pad(np.ones((20, 20), np.uint8), 22)
    for seed in range(10):
        shaded = cast_shadow(np.random.default_rng(seed), np.full((64, 64, 3), 200, np.uint8), leaf)
        assert shaded[leaf > 0].min() == shaded[0, 0, 0] == 200 > shaded.min()


def test_scattered_leaves_cover_no_more_than_allowed(stock):
    scene = Scene.on(np.zeros((300, 300, 3), np.uint8))
    scene.scatter(np.random.default_rng(0), stock.whole_leaves, 12, 110, most_overlap=0.3)
    assert 0.7 <= scene.visible_shares().min() < 1


def test_the_outline_stage_is_taught_the_one_leaf_that_its_box_is_for(stock):
    samples = SceneSamples(stock, Backgrounds(5, [0]), 96)
    for seed in range(20):
        _, classes = samples.outline_in_box(np.random.default_rng(seed))
        rows, columns = np.nonzero(classes)
        assert max(rows.min(), columns.min()) < 24 and min(rows.max(), columns.max()) > 72


def test_validation_has_other_backgrounds(tmp_path):
    write_drawn_leaves(tmp_path, 5, seed=9, size=(96, 96))
    train, val = (backgrounds_of(split, 2, str(tmp_path)) for split in ("train", "val"))
    assert (len(train.photos), len(val.photos)) == (4, 1)
    pictures = [*train.photos, *train.drawn, *val.photos, *val.drawn]
    assert len({picture.tobytes() for picture in pictures}) == 9


def test_orthogonalising_evens_out_the_singular_values():
    matrices = torch.randn(2, 16, 90, generator=torch.Generator().manual_seed(0))
    values = torch.linalg.svdvals(
        orthogonalised(matrices * torch.linspace(1, 9, 16)[:, None]).float()
    )
    assert 0.5 < values.min() < values.max() < 1.5


def test_prepare_replaces_only_its_own_files_and_only_when_told(drawn_labels, tmp_path):
    write_drawn_leaves(tmp_path / "few", 3, seed=7, size=(96, 96))

    def prepare(labels, *more):
        return CliRunner().invoke(app, ["prepare", str(labels), "--out", f"{tmp_path}/set", *more])

    assert prepare(drawn_labels).exit_code == 0
    (tmp_path / "set/photos/mine.txt").write_text("mine")
    assert "--overwrite" in prepare(tmp_path / "few").output
    assert prepare(tmp_path / "few", "--overwrite").exit_code == 0
    assert sum(len(part.photos) for part in read_dataset(tmp_path / "set").values()) == 3
    assert len(list((tmp_path / "set/photos").iterdir())) == 4


def test_balancing_undoes_a_threshold_that_is_set_wrong(plain_model, leaf_dataset):
    cascade = CascadeInferencer(plain_model)
    photos = read_dataset(leaf_dataset)["train"].photos
    balanced = balancing_shift(cascade, photos)
    cascade.networks["lesions"].spec.lesion_shift = balanced + 0.7
    assert balancing_shift(cascade, photos) == pytest.approx(-0.7, abs=0.11)
