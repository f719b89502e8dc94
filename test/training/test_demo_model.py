import pytest

from drivor_ros.analysis.closed_loop import run_drive
from drivor_ros.model.checkpoint import load_network
from drivor_ros.model.releases import locate
from drivor_ros.planning import Planner
from drivor_ros.sim.policies import ModelPolicy
from drivor_ros.training.recipe import load_recipe


@pytest.mark.slow
def test_the_demo_model_still_drives():
    """It finished all three, but a drive is chaotic and another CPU rounds differently."""
    policy = ModelPolicy(Planner.load("demo", "cpu", "eager"))
    drives = [run_drive(policy, seed) for seed in (101, 102, 103)]
    assert sum(drive.outcome == "arrived" for drive in drives) >= 2, drives


def test_the_demo_model_is_small_and_has_the_recipes_encoder():
    """It comes from the recipe of release 0.1.0, whose decoders were narrower."""
    config, recipe = load_network("demo").config, load_recipe("demo")
    assert locate("demo").stat().st_size < 20e6
    sizes = recipe.model.model_dump(exclude={"decoder_width", "hidden_width"})
    assert sizes.items() <= vars(config).items()
    assert config.notice == recipe.notice
