from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from mm_leafdisease import CascadeInferencer
from mm_leafdisease.engine.optimizers.orthogonal_adamw import whitening
from mm_leafdisease.tool.augmentation import spill
from mm_leafdisease.tool.augmentation.backgrounds import load_backgrounds
from mm_leafdisease.tool.augmentation.camera import cast_shadow
from mm_leafdisease.tool.augmentation.crop_cache import load_crop_cache
from mm_leafdisease.tool.augmentation.drawn_leaves import write_drawn_leaves
from mm_leafdisease.tool.augmentation.lesion_samples import LesionPatches
from mm_leafdisease.tool.augmentation.noise import smooth_noise
from mm_leafdisease.tool.augmentation.outline_targets import outline_targets
from mm_leafdisease.tool.augmentation.props import card, coin, finger, stalk
from mm_leafdisease.tool.augmentation.scene import Scene
from mm_leafdisease.tool.augmentation.symptoms import paste_lesions, with_heavy_disease
from mm_leafdisease.tool.cli.main import app
from mm_leafdisease.tool.dataset_folder.index import read_dataset
from mm_leafdisease.tool.fitting.lesion_balance import balancing_shift
from mm_leafdisease.tool.fitting.ood_fitting import OODSample, fit_ood_detector
from mm_leafdisease.tool.imaging.photo import open_photo
from mm_leafdisease.tool.labels.read import read_labels


@pytest.fixture
def cache(leaf_dataset):
    return load_crop_cache(read_dataset(leaf_dataset)["train"], 128)


def test_crops_beyond_the_memory_limit_come_back_from_files(
    cache, leaf_dataset, tmp_path, monkeypatch
):
    monkeypatch.setattr(spill, "MEMORY_BYTES", 1)
    stored = load_crop_cache(read_dataset(leaf_dataset)["train"], 128, tmp_path)
    assert len(list(tmp_path.rglob("*.jpg"))) == len(cache.crops) + len(cache.pictures)
    assert np.array_equal(stored.crops[-1].classes, cache.crops[-1].classes)
    assert np.array_equal(stored.pictures[-1].instances, cache.pictures[-1].instances)
    assert np.abs(stored.crops[-1].pixels.astype(int) - cache.crops[-1].pixels).mean() < 2
    del stored
    assert not list(tmp_path.iterdir())


def test_a_laid_leaf_keeps_its_severity_and_its_labels_follow_it(cache):
    for seed, crop in enumerate(cache.whole_leaves):
        scene = Scene.on(np.full((400, 400, 3), (255, 0, 0), np.uint8))
        scene.lay(np.random.default_rng(seed), crop, (200, 200), 200)
        laid, own = scene.classes, crop.classes
        assert (laid > 1).sum() / (laid > 0).sum() == pytest.approx(
            (own > 1).sum() / (own > 0).sum(), rel=0.1
        )
        shows = scene.pixels[..., 1] > scene.pixels[..., 0] / 4
        assert (shows != (scene.instances == 1)).sum() < 0.05 * shows.sum()


def test_a_pasted_lesion_is_labelled_where_it_shows_and_only_on_the_leaf():
    colours = np.array([(255, 0, 0), (0, 200, 0), (0, 0, 200), (0, 0, 100)], np.uint8)
    host, donor = np.ones((2, 40, 40), np.uint8)
    host[:, :10], host[22:28, 20:30], donor[10:20, 5:25] = 0, 3, 2
    before = host.copy()
    pixels = paste_lesions(colours[host], host, colours[donor], donor)
    assert np.array_equal(host, np.where((donor == 2) & (before > 0), 2, before))
    assert np.array_equal(pixels, colours[host])


def test_painted_symptoms_are_labelled_where_they_show(cache):
    healthy = next(crop for crop in cache.crops if not len(crop.lesion_points))
    blue = replace(healthy, pixels=np.full_like(healthy.pixels, (140, 0, 0)))
    patches = LesionPatches([blue], 128, (), painted=1, outdoors=False)
    agreement = []
    for seed in range(40):
        pixels, classes, _ = patches.draw(np.random.default_rng(seed), 64)
        painted = pixels[..., 2] > 0.7 * pixels[..., 0]
        agreement.append(np.mean((painted == (classes == 2))[classes > 0]))
    assert np.median(agreement) > 0.9


def test_heavy_disease_stays_on_the_leaf_and_covers_much_of_it():
    colours = np.array([(255, 0, 0), (0, 200, 0), (0, 0, 200)], np.uint8)
    classes = np.pad(np.ones((60, 100), np.uint8), 10)
    classes[30:45, 50:70] = 2  # 5% of the leaf
    shares = []
    for seed in range(10):
        pixels = with_heavy_disease(np.random.default_rng(seed), colours[classes], classes)
        assert (pixels[classes == 0] == colours[0]).all()
        shares.append((pixels[classes > 0] != colours[1]).any(1).mean())
    assert np.median(shares) > 0.3


@pytest.mark.parametrize("prop", [finger, coin, card, stalk])
def test_what_a_prop_covers_is_not_leaf(cache, prop):
    for seed in range(5):
        rng, scene = np.random.default_rng(seed), Scene.on(np.zeros((200, 200, 3), np.uint8))
        scene.lay(rng, cache.whole_leaves[0], (100, 100), 90)
        covered = scene.add(rng, prop, 70, on_leaf=True) > 127
        assert covered.any() and scene.instances.any() and not scene.instances[covered].any()


def test_a_shadow_falls_beside_the_leaf_and_never_on_it():
    leaf = np.pad(np.ones((20, 20), np.uint8), 22)
    for seed in range(10):
        shaded = cast_shadow(np.random.default_rng(seed), np.full((64, 64, 3), 200, np.uint8), leaf)
        assert shaded[leaf > 0].min() == shaded[0, 0, 0] == 200 > shaded.min()


def test_scattered_leaves_cover_no_more_than_allowed(cache):
    scene = Scene.on(np.zeros((300, 300, 3), np.uint8))
    scene.scatter(np.random.default_rng(0), cache.whole_leaves, 12, 110, most_overlap=0.3)
    assert 0.7 <= scene.visible_shares().min() < 1


def test_outline_targets_mark_edges_and_each_leafs_extent():
    scene = Scene.on(np.zeros((32, 64, 3), np.uint8))
    scene.instances[:, :24], scene.instances[8:24, 24:48] = 1, 2
    scene.classes[:, 56:] = 3
    classes, extents = outline_targets(scene)
    assert classes[16, [10, 23, 24, 36, 47, 50, 60]].tolist() == [1, 2, 2, 1, 2, 0, 3]
    assert extents[:4, 1, 4].tolist() == [12, 4, 12, 12]  # from (36, 12)
    assert extents[4, 1, 4] == pytest.approx(6**-0.5) and not extents[4, :, 6:].any()


def test_validation_has_other_backgrounds(tmp_path):
    write_drawn_leaves(tmp_path, 5, seed=9, size=(96, 96))
    train, val = (load_backgrounds(tmp_path, split) for split in ("train", "val"))
    assert (len(train), len(val), len({picture.pixels.tobytes() for picture in train + val})) == (
        4,
        1,
        5,
    )


def test_orthogonalising_evens_out_the_singular_values():
    matrices = torch.randn(2, 16, 90, generator=torch.Generator().manual_seed(0))
    matrices *= torch.linspace(1, 9, 16)[:, None]
    values = torch.linalg.svdvals(whitening(matrices) @ matrices)
    assert 0.5 < values.min() < values.max() < 1.5


@pytest.mark.parametrize("scale", [0, 1e-20, 1e-6, 1e6])
def test_orthogonalising_stays_bounded_on_gradients_of_low_rank(scale):
    generator = torch.Generator().manual_seed(0)
    left, right = (torch.randn(4, *shape, generator=generator) for shape in [(64, 2), (2, 4608)])
    matrices = scale * left @ right
    assert torch.linalg.svdvals(whitening(matrices) @ matrices).max() < 1.5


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


def test_heavy_disease_is_familiar_and_another_crop_is_not(drawn_labels):
    cascade = CascadeInferencer("builtin:leaf")
    *training, last = read_labels([drawn_labels]).photos
    samples = [
        partial(OODSample, open_photo(photo.path), number % 10)
        for number, photo in enumerate(training * 2)
    ]
    cascade.ood = fit_ood_detector(cascade, samples)
    pixels, leaf = open_photo(last.path).pixels(), last.masks().classes > 0
    rng, size = np.random.default_rng(0), leaf.shape[::-1]
    sick, other = pixels.copy(), pixels.copy()
    sick[leaf & (smooth_noise(rng, size, 24) > 0)] = (35, 55, 95)
    other[leaf] = ((90, 150, 110) + 14 * smooth_noise(rng, size, 128)[..., None])[leaf]
    (heavy,), (foreign,) = (cascade(photo).leaves for photo in (sick, other))
    assert heavy.severity_pct > 40 and "unfamiliar" not in heavy.flags
    assert "unfamiliar" in foreign.flags
