"""A fine-tuning run never hands back a model that is worse on the held-out samples."""

import numpy as np
import pytest
import torch

from drivor_ros.core.errors import DrivorError
from drivor_ros.model.checkpoint import load_network
from drivor_ros.model.releases import RELEASES, is_v1_release
from drivor_ros.training import trainer
from drivor_ros.training.hold_out import split
from drivor_ros.training.recipe import load_recipe
from drivor_ros.training.run import train
from drivor_ros.training.state import State
from drivor_ros.training.validation import AgainstTheDriver, Measurement


def test_whole_bags_are_held_out_or_the_end_of_a_lone_one():
    assert split([10] * 8, 0.2, 2.0) == (range(60), range(60, 80))
    assert split([30, 5], 0.9, 2.0) == split([30, 5], 0.01, 2.0) == (range(30), range(30, 35))
    # No target that is learned reaches into the five seconds that follow it.
    assert split([100], 0.2, 2.0) == (range(70), range(80, 100))
    assert split([7], 0.0, 2.0) == (range(7), range(0))
    with pytest.raises(DrivorError, match="only 12 samples"):
        split([12], 0.2, 2.0)


@pytest.fixture
def tuning(tiny_checkpoint, recorded_bag):
    changes = {"start": str(tiny_checkpoint), "data.bags.paths": [str(recorded_bag)]}
    return load_recipe("finetune", changes | {"steps": 4, "batch": 2, "rate": 0.01})


def script(monkeypatch, errors):
    """Makes the validations come out so, and collects the weights that each one saw."""
    seen, coming = [], iter(errors)

    def measure(_, planner, samples):
        seen.append(planner.network.state_dict())
        error = next(coming)
        return Measurement(np.array([error for _ in samples]), {"ade": error})

    monkeypatch.setattr(AgainstTheDriver, "measure", measure)
    return seen


@pytest.mark.slow
def test_the_best_step_is_kept_even_across_a_resume(tuning, tmp_path, monkeypatch, capsys):
    seen = script(monkeypatch, [2.0, 2.5, 1.0])  # the fourth validation stops the run
    with pytest.raises(StopIteration):
        train(tuning, tmp_path)
    script(monkeypatch, [1.5, 3.0])
    model = train(tuning, tmp_path, resume=True)
    torch.testing.assert_close(load_network(model).state_dict(), seen[2], rtol=0, atol=0)
    assert State.load(tmp_path / "state.pt").step == 4
    report = capsys.readouterr().err
    assert "step 2 was the best" in report
    assert "fell by 1.000 m" in report


@pytest.mark.slow
def test_a_run_that_only_does_harm_says_so_and_saves_the_start(
    tuning, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(trainer, "rate_at", lambda *_: 0.01)
    script(monkeypatch, [2.0, 2.0, 2.1, np.nan, 9.0])
    saved, start = load_network(train(tuning, tmp_path)), load_network(tuning.start)
    torch.testing.assert_close(saved.state_dict(), start.state_dict(), rtol=0, atol=0)
    assert saved.config == start.config
    assert "nothing beat the start" in capsys.readouterr().err


@pytest.mark.parametrize("long_target", [True, False])
def test_the_long_target_follows_the_start(recipe, stored, tmp_path, long_target):
    first = train(recipe(steps=1, long_target=long_target), tmp_path / "first", samples=stored)
    follows = recipe(steps=1, long_target=None, start=str(first))
    second = train(follows, tmp_path / "second", samples=stored)
    assert load_network(second).config.long_target == long_target
    assert is_v1_release(RELEASES["navsim_v1" if long_target else "navsim_v2"].path) == long_target
