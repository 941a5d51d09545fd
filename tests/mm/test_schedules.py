from copy import deepcopy

import numpy as np
import pytest
import torch
from mmengine.config import Config
from mmengine.registry import PARAM_SCHEDULERS
from mmengine.runner import set_random_seed

from mm_leafdisease import InputError
from mm_leafdisease.engine.schedule import set_steps

NOISY = {"type": "NoisyLinearCosineLR", "by_epoch": False, "end": 100, "seed": 0}
QUIET = {**NOISY, "initial_variance": 0}


class Run:
    def __init__(self, *configs):
        self.optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)], lr=1, momentum=0.9)
        given = {"optimizer": self.optimizer, "epoch_length": 10}
        self.schedulers = [PARAM_SCHEDULERS.build(dict(c), default_args=given) for c in configs]

    def values(self, steps, name="lr"):
        found = []
        for _ in range(steps):
            found.append(self.optimizer.param_groups[0][name])
            self.optimizer.step()
            for scheduler in self.schedulers:
                scheduler.step()
        return found


def test_without_noise_the_decay_has_the_papers_values():
    rates = Run(QUIET).values(100)
    assert [rates[0], rates[50], rates[99]] == pytest.approx([1.001, 0.251, 0.001], abs=3e-6)


def test_the_noise_shrinks_as_stated_and_the_factor_never_falls_below_beta():
    scheduler = Run({**NOISY, "end": 10**8}).schedulers[0]

    def factors(step):
        return np.array([scheduler.factor(step) for scheduler.seed in range(2000)])

    assert factors(0).min() == 0.001
    assert np.mean(factors(0) == 0.001) == pytest.approx(0.16, abs=0.02)
    assert factors(99).var() == pytest.approx(100**-0.55, rel=0.1)


def test_a_resumed_schedule_equals_an_unbroken_one():
    first, second = Run(NOISY), Run(NOISY)
    start = first.values(37)
    torch.manual_seed(5)
    np.random.seed(5)
    second.optimizer.load_state_dict(deepcopy(first.optimizer.state_dict()))
    second.schedulers[0].load_state_dict(first.schedulers[0].state_dict())
    assert start + second.values(63) == Run(NOISY).values(100)
    assert start != Run({**NOISY, "seed": 1}).values(37)


def test_with_epochs_the_noise_is_drawn_once_an_epoch_and_shrinks_by_epochs():
    scheduler = Run({**NOISY, "end": 10**8, "epochs": 10**6}).schedulers[0]
    assert scheduler.factor(900) == pytest.approx(scheduler.factor(999), abs=1e-5)
    assert scheduler.factor(999) != pytest.approx(scheduler.factor(1000), abs=1e-2)
    factors = [scheduler.factor(9999) for scheduler.seed in range(2000)]
    assert np.var(factors) == pytest.approx(100**-0.55, rel=0.1)


def test_the_noise_follows_the_runs_seed():
    set_random_seed(7)
    assert Run({**NOISY, "seed": None}).values(9) == Run({**NOISY, "seed": 7}).values(9)


@pytest.mark.parametrize("beta", [0.001, 0])
def test_the_rate_is_the_factor_even_after_it_was_clamped(beta):
    run = Run({**NOISY, "beta": beta})
    factors = [run.schedulers[0].factor(step) for step in range(100)]
    assert beta in factors
    assert run.values(100) == pytest.approx(factors)


def test_the_decay_follows_a_warm_up_or_overlaps_it():
    warm_up = {"type": "LinearLR", "start_factor": 0.1, "by_epoch": False, "end": 10}
    alone = Run(NOISY).values(100)
    assert Run(warm_up, {**NOISY, "begin": 10, "end": 110}).values(110)[10:] == pytest.approx(alone)
    ramp = Run(warm_up).values(100)
    assert Run(warm_up, NOISY).values(100) == pytest.approx(np.multiply(ramp, alone))


def test_it_takes_polylrs_arguments_epochs_and_other_parameters():
    rates = Run({**QUIET, "eta_min": 0.1, "power": 0.9, "begin": 0}).values(51)
    assert rates[50] == pytest.approx(0.1 + 0.9 * (0.5**0.9 / 2 + 0.001))
    by_epoch = {**NOISY, "by_epoch": True, "end": 10, "convert_to_iter_based": True}
    assert Run(by_epoch).values(100) == Run({**NOISY, "epochs": 10}).values(100)
    momentum = {**QUIET, "type": "NoisyLinearCosineParamScheduler", "param_name": "momentum"}
    assert Run(momentum).values(51, "momentum")[50] == pytest.approx(0.9 * 0.251)


@pytest.mark.parametrize("steps", [120, 600])
def test_yolox_phases_keep_their_shares_of_any_run(steps):
    rates = Run({"type": "YOLOXPhasesLR", "by_epoch": False, "end": steps}).values(steps)
    assert rates[steps // 120 - 1] == pytest.approx(0.25)
    assert rates[steps // 60] == 1
    assert rates[steps * 29 // 60] == pytest.approx(0.525)
    assert rates[-steps // 20 :] == pytest.approx([0.05] * (steps // 20))


def test_set_steps_stretches_everything_and_drops_phases_that_vanish():
    cfg = Config(
        {
            "train_cfg": {"max_iters": 1000, "val_interval": 500},
            "default_hooks": {"checkpoint": {"interval": 600}, "logger": {"interval": 50}},
            "param_scheduler": [{"end": 50}, {"begin": 50, "T_max": 950, "end": 1000}],
        }
    )
    set_steps(cfg, 100)
    assert cfg.to_dict() == {
        "train_cfg": {"max_iters": 100, "val_interval": 50},
        "default_hooks": {"checkpoint": {"interval": 60}, "logger": {"interval": 50}},
        "param_scheduler": [{"end": 5}, {"begin": 5, "T_max": 95, "end": 100}],
    }
    set_steps(cfg, 2)
    assert cfg.param_scheduler == [{"begin": 0, "T_max": 2, "end": 2}]
    assert cfg.default_hooks.checkpoint.interval == cfg.train_cfg.val_interval == 50
    with pytest.raises(InputError, match="1 or more"):
        set_steps(cfg, 0)
