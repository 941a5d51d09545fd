"""The real training loop, mostly on a clock that only the steps move."""

from math import inf
from pathlib import Path

import pytest
import torch
from mmengine.runner import IterBasedTrainLoop
from pytest import approx
from typer.testing import CliRunner

from mm_leafdisease import CascadeInferencer, InputError, fit
from mm_leafdisease.tool.augmentation.drawn_leaves import write_drawn_leaves
from mm_leafdisease.tool.cli.main import app
from mm_leafdisease.tool.fitting import cascade_training, time_budget


class Machine:
    """Step n takes `seconds(n)`. It logs (stage, learning rate, patch side) for each."""

    def __init__(self, monkeypatch, seconds):
        self.time, self.log = 0.0, []
        run_iter = IterBasedTrainLoop.run_iter

        def step(loop, batch):
            self.time += seconds(len(self.log))
            rate = max(loop.runner.optim_wrapper.get_lr()["lr"])
            self.log.append((loop.dataloader.dataset.kind, rate, loop.dataloader.dataset.side))
            self.checkpoints = [*self.checkpoints, *Path(loop.runner.work_dir).glob("*.pth")]
            run_iter(loop, batch)

        self.checkpoints = []
        monkeypatch.setattr(IterBasedTrainLoop, "run_iter", step)
        monkeypatch.setattr(time_budget, "time", self)
        monkeypatch.setattr(cascade_training, "SIDE_BY_SIDE_SECONDS", inf)
        monkeypatch.setattr(cascade_training, "OOD_SAMPLES", 6)
        monkeypatch.setattr(cascade_training, "EXPORT_STEPS", 0)  # it takes no time on this clock

    def monotonic(self):
        return self.time


@pytest.fixture
def options(tmp_path):
    write_drawn_leaves(tmp_path / "labels", 4, seed=3, size=(128, 96))
    return {
        "labels": tmp_path / "labels",
        "out": tmp_path / "model",
        "recipe": "plain",
        "pretrained": False,
    }


def test_a_machine_that_slows_or_is_paused_runs_the_whole_schedule_in_the_time(
    options, monkeypatch
):
    machine = Machine(monkeypatch, lambda n: 9000 if n == 5 else 10 if n < 20 else 30)
    result = fit(**options, minutes=10)
    assert 0.92 * 600 < machine.time - 9000 + 10 < 600
    assert sum(result.steps.values()) == len(machine.log)
    _, rates, sides = zip(*(row for row in machine.log if row[0] == "lesions"), strict=True)
    assert max(rates[0], rates[-1]) < 0.1 * max(rates) and max(rates) == approx(1.5e-3, rel=0.05)
    assert sides[-9] == 80 and sides[-5:] == (160,) * 5  # the last 45% of about 540 seconds
    assert CascadeInferencer(result.model).stages >= {"outline", "lesions"}


def test_time_is_left_for_exporting_in_proportion_to_a_step(options, monkeypatch):
    machine = Machine(monkeypatch, lambda _: 40)
    monkeypatch.setattr(cascade_training, "EXPORT_STEPS", 2)
    fit(**options, minutes=10)
    assert len(machine.log) == 14 - 2 * 2


def test_minutes_on_the_real_clock_give_a_scored_model(options, side_by_side):
    arguments = f"fit {options['labels']} --out {options['out']} --recipe plain --minutes 0.2"
    run = CliRunner().invoke(app, [*arguments.split(), "--no-pretrained"])
    assert (run.exit_code, "Scores on 1 photo" in run.output) == (0, True), run.output
    assert "outline alongside lesions" in run.output
    manifest = CascadeInferencer(options["out"]).manifest
    assert manifest.stages["outline"].steps >= 1
    assert manifest.training["minutes"] == 0.2 and manifest.stages["lesions"].steps >= 1


def test_a_killed_fit_resumes_for_the_time_that_it_had_left(options, monkeypatch):
    killed = []

    def seconds(step):
        if step == 10 and not killed:
            killed.append(step)
            raise KeyboardInterrupt
        return 40

    machine = Machine(monkeypatch, seconds)
    with pytest.raises(KeyboardInterrupt):
        fit(**options, minutes=10)
    result = fit(**options, minutes=10)
    assert sum(result.steps.values()) == len(machine.log) == 14  # of 40 seconds each
    rates = [rate for _, rate, _ in machine.log[3:]]
    assert rates == sorted(rates, reverse=True)


def test_a_short_run_writes_no_checkpoint(options, monkeypatch):
    machine = Machine(monkeypatch, lambda _: 1)
    fit(**options, steps=3)
    assert (len(machine.log), machine.checkpoints) == (6, [])


@pytest.fixture
def side_by_side(monkeypatch):
    monkeypatch.setattr(cascade_training, "SIDE_BY_SIDE_SECONDS", 0)
    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    assert torch.get_num_threads() == 2
    torch.set_num_threads(threads)


def test_an_error_in_the_stage_trained_alongside_is_told(options, side_by_side, monkeypatch):
    shipped_config = cascade_training.shipped_config

    def broken(name, *arguments, **others):
        cfg = shipped_config(name, *arguments, **others)
        if "outline" in name:
            cfg.model.decode_head.type = "NoSuchHead"
        return cfg

    monkeypatch.setattr(cascade_training, "shipped_config", broken)
    with pytest.raises(InputError, match=r"NoSuchHead.*resumes"):
        fit(**options, minutes=0.15)
    assert list(options["out"].rglob("lesions-*.safetensors"))
