import numpy as np
import pytest

from drivor_ros.analysis.closed_loop import evaluate_drive
from drivor_ros.model.checkpoint import load_network
from drivor_ros.model.releases import locate
from drivor_ros.planning import Planner
from drivor_ros.sim.chain import Setup
from drivor_ros.sim.policies import ModelPolicy
from drivor_ros.training.recipe import load_recipe

SEEDS = (5, 6, 7)  # the first is the demo's


def drives(profile):
    policy = ModelPolicy(Planner.load("demo", "cpu", "eager"), profile)
    return [evaluate_drive(policy, seed, Setup(direct=True)) for seed in SEEDS]


@pytest.mark.slow
def test_the_demo_model_drives_and_offers_alternatives_that_profiles_choose_between():
    """One drive may fail, because a drive is chaotic and another CPU rounds differently."""
    safe, aggressive = drives("safe"), drives("aggressive")
    both = safe + aggressive
    assert sum(drive.outcome == "arrived" for drive in both) >= 5, both
    assert np.mean([drive.other_path for drive in both]) > 0.3
    assert np.mean([drive.stop for drive in both]) > 0.9
    assert (safe[0].overtook, aggressive[0].overtook) == (False, True)
    slow, fast = (np.mean([drive.mean_speed for drive in each]) for each in (safe, aggressive))
    assert fast > 1.15 * slow


def test_the_demo_model_is_small_and_is_what_its_recipe_describes():
    config, recipe = load_network("demo").config, load_recipe("demo")
    assert locate("demo").stat().st_size < 20e6
    assert recipe.model.model_dump().items() <= vars(config).items()
    assert config.notice == recipe.notice
