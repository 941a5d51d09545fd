import builtins

import pytest
import torch
from mmengine.config import Config
from mmengine.registry import RUNNERS

from mm_leafdisease.engine import OrthogonalAdamW


def train(segmentor, folder, **options):
    cfg = Config.fromfile(segmentor.dumped)
    cfg.update(work_dir=str(folder), val_dataloader=None, val_cfg=None, val_evaluator=None)
    cfg.merge_from_dict({"train_cfg.max_iters": 1, "param_scheduler": None, **options})
    runner = RUNNERS.build(cfg)
    runner.train()
    return runner


@pytest.mark.parametrize(("found", "options"), [("mps", {}), ("cuda", {"device": "cpu"})])
def test_a_run_trains_and_resumes_on_the_cpu_beside_a_gpu(
    segmentor, tmp_path, monkeypatch, found, options
):
    monkeypatch.setattr("mmengine.device.utils.DEVICE", found)
    options = {"optim_wrapper.type": "AmpOptimWrapper", **options}
    train(segmentor, tmp_path, **options)
    runner = train(segmentor, tmp_path, resume=True, **options, **{"train_cfg.max_iters": 2})
    assert runner.iter == 2
    assert {weights.device.type for weights in runner.model.parameters()} == {"cpu"}


def test_a_folder_name_outside_the_locales_encoding_trains_and_resumes(
    segmentor, tmp_path, monkeypatch, capsys
):
    def as_on_windows(file, mode="r", *args, encoding=None, open=open, **options):
        if "b" not in mode and encoding in (None, "locale"):
            encoding = "cp1252"
        return open(file, mode, *args, encoding=encoding, **options)

    monkeypatch.setattr(builtins, "open", as_on_windows)
    folder = tmp_path / "Łukasz"
    train(segmentor, folder)
    assert (folder / "last_checkpoint").read_bytes() == str(folder / "iter_1.pth").encode()
    assert train(segmentor, folder, resume=True, **{"train_cfg.max_iters": 2}).iter == 2
    assert "Logging error" not in capsys.readouterr().err


def test_an_overflow_under_a_grad_scaler_skips_the_step_and_leaves_no_trace():
    def kernel_after(gradients, scale):
        torch.manual_seed(0)
        kernel = torch.nn.Parameter(torch.randn(16, 16, 1, 1))
        optimizer = OrthogonalAdamW([kernel], lr=0.01)
        scaler = torch.amp.GradScaler("cpu", init_scale=scale)
        for gradient in gradients:
            optimizer.zero_grad()
            scaler.scale((kernel * gradient).sum()).backward()
            scaler.step(optimizer)
            scaler.update()
        return kernel.detach()

    first, second = torch.randn(2, 16, 16, 1, 1, generator=torch.Generator().manual_seed(1))
    expected = kernel_after([first, second], 1.0)
    assert not torch.equal(expected, kernel_after([first], 1.0))
    torch.testing.assert_close(kernel_after([first, first * torch.inf, second], 1024.0), expected)
