import json
import pickle
import shutil
from pathlib import Path

import pytest
import torch
from mmengine.config import Config
from mmengine.registry import RUNNERS

from mm_leafdisease import InputError
from mm_leafdisease.datasets.leaf_seg_dataset import LeafSegDataset


@pytest.fixture
def halfway(segmentor, tmp_path):
    """A copy of the run as it stood after step 2. Its pointer still names the old folder."""
    folder = shutil.copytree(segmentor.work_dir, tmp_path / "copy")
    (folder / "iter_4.pth").unlink()
    (folder / "last_checkpoint").write_text(str(segmentor.work_dir / "iter_2.pth"))
    return folder


@pytest.fixture
def runner(segmentor, halfway):
    def build(**options):
        cfg = Config.fromfile(segmentor.dumped)
        cfg.merge_from_dict({"work_dir": str(halfway), "resume": True, **options})
        return RUNNERS.build(cfg)

    return build


def edit(path, change):
    checkpoint = torch.load(path)
    change(checkpoint)
    torch.save(checkpoint, path)


def rates(checkpoint):
    return torch.load(checkpoint)["message_hub"]["log_scalars"]["train/lr"].data[0].tolist()


def test_a_copied_run_resumes_without_replay_and_leaves_the_original_alone(
    segmentor, halfway, run_script, monkeypatch
):
    marker = halfway / "ran"

    def arm(checkpoint):
        checkpoint["message_hub"]["runtime_info"]["best_score"] = -1.0
        checkpoint["message_hub"]["runtime_info"]["best_ckpt"] = str(best)
        checkpoint["meta"]["config"] = f"open({str(marker)!r}, 'w').close()"

    best = next(segmentor.work_dir.glob("best_*"))
    edit(halfway / "iter_2.pth", arm)
    loaded, load = [], LeafSegDataset.prepare_data
    monkeypatch.setattr(
        LeafSegDataset, "prepare_data", lambda own, n: loaded.append(own.split) or load(own, n)
    )
    run_script("tools/train.py", segmentor.config, "--work-dir", halfway, "--resume")

    assert loaded.count("train") == 2 * 2
    assert rates(halfway / "iter_4.pth") == rates(segmentor.checkpoint)
    assert best.is_file()
    assert [path.name for path in halfway.glob("best_*")] == ["best_mIoU_iter_4.pth"]
    assert not marker.exists()
    curves = torch.load(halfway / "iter_4.pth")["message_hub"]["runtime_info"]["curves"]
    assert [step for step, _ in curves["training"]] == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"train_cfg.max_iters": 8}, "end = 4, the config's 8"),
        ({"optim_wrapper.optimizer.lr": 0.5}, "learning rate"),
        ({"model.decode_head.channels": 12}, "another network"),
    ],
)
def test_resuming_with_other_settings_is_refused(runner, options, message):
    with pytest.raises(InputError, match=f"iter_2.pth.*{message}"):
        runner(**options).train()


def test_a_best_file_cannot_be_resumed(runner, halfway):
    with pytest.raises(InputError, match="no optimizer state"):
        runner(load_from=str(next(halfway.glob("best_*")))).train()


def test_resuming_nothing_does_not_start_from_scratch(runner, halfway):
    (halfway / "iter_2.pth").unlink()
    with pytest.raises(InputError, match="no checkpoint to resume"):
        runner().load_or_resume()


def test_a_run_resumes_its_own_progress_not_the_file_it_started_from(runner, segmentor):
    resumed = runner(load_from=str(segmentor.checkpoint))
    resumed.load_or_resume()
    assert resumed.iter == 2


def test_weights_for_classes_in_another_order_are_not_scored(runner, halfway):
    edit(halfway / "iter_2.pth", lambda c: c["meta"]["dataset_meta"]["classes"].reverse())
    with pytest.raises(InputError, match="trained on the classes"):
        runner(resume=False, load_from=str(halfway / "iter_2.pth")).test()


def test_a_full_disk_leaves_the_earlier_checkpoint_whole(runner, halfway, monkeypatch):
    def put(backend, content, path):
        Path(path).write_bytes(content[:100])
        raise OSError("No space left on device")

    monkeypatch.setattr("mmengine.fileio.LocalBackend.put", put)
    with pytest.raises(OSError, match="No space"):
        runner().train()
    assert sorted(path.name for path in halfway.glob("[i.]*")) == ["iter_2.pth"]


def test_the_safe_loader_still_refuses_to_look_up_attributes(tmp_path):
    class Reaches:
        def __reduce__(self):
            return getattr, (torch.zeros(1), "__class__")

    torch.save(Reaches(), tmp_path / "a.pth")
    with pytest.raises(ValueError, match="may not look up '__class__'"):
        torch.load(tmp_path / "a.pth")
    torch.save(json.dumps, tmp_path / "b.pth")
    with pytest.raises(pickle.UnpicklingError):
        torch.load(tmp_path / "b.pth")
