import math

import pytest

from drivor_ros.core.errors import DrivorError
from drivor_ros.model.config import UNTRAINED_NOTICE, ModelConfig
from drivor_ros.training.batches import draw
from drivor_ros.training.recipe import load_recipe, parse_change
from drivor_ros.training.schedule import rate_at
from drivor_ros.training.start import starting_network, trained_config


def test_the_papers_recipes_hold_the_papers_settings():
    v1, v2 = load_recipe("navsim_v1"), load_recipe("navsim_v2")
    assert (v1.epochs, v1.long_target, v1.data.navsim.logs) == (25, True, ("train", "val"))
    assert (v2.epochs, v2.long_target, v2.data.navsim.logs) == (10, False, ("train",))
    for recipe in (v1, v2):
        assert (recipe.backbone, recipe.lora_rank, recipe.grid_mask) == ("lora", 32, 0.7)
        assert (recipe.batch, recipe.rate, recipe.weight_decay) == (64, 2e-4, 0.01)


@pytest.mark.parametrize(
    ("name", "change", "complaint"),
    [
        ("demo", "bach=8", "unknown key 'bach'; did you mean batch"),
        ("demo", "aids.decoy=1", "aids: unknown key 'decoy'; did you mean decoys"),
        ("demo", "batch=0", "batch: Input should be greater than 0"),
        ("demo", "batch=true", "batch: Input should be a valid integer"),
        ("demo", "rate=.nan", "rate: Input should be a finite number"),
        ("demo", "steps=null", "either epochs or steps"),
        ("demo", "start=navsim_v1", "a checkpoint has its sizes"),
        ("demo", "model.vit_heads=5", "vit_heads must divide vit_width"),
        ("demo", "data.simulator.first_seed=0", "first_seed: Input should be greater than or"),
        ("demo", "validation.simulator.first_seed=10010", "shares seeds"),
        ("demo", "model.candidates=1000000000", "candidates must be a whole number from 1 to"),
        ("demo", "model.image_size=[14000,14000]", "multiples of 14 up to 4096"),
        ("demo", "batch=1000000000", "batch: Input should be less than"),
        ("demo", "lora_rank=1000000", "lora_rank: Input should be less than"),
        ("demo", "aids.decoys=1000000", "decoys: Input should be less than"),
        ("demo", "data.simulator.episodes=1000000000", "episodes: Input should be less than"),
        ("demo", "seed=99999999999999999999", "seed: Input should be less than"),
        ("demo", "rate=1e300", "rate: Input should be less than"),
        ("demo", "speed_range=[9,3]", "the lowest speed, then the highest"),
        ("demo", "notice=" + "[" * 40 + "]" * 40, "nested more than"),
        ("demo", "batch", "KEY=VALUE"),
        ("demo", "batch=[", "not valid YAML"),
        ("finetune", "batch=8", "data.bags.paths is empty"),
        ("nothing", "batch=8", "neither a file nor one of demo, distill, .*, navsim_v2"),
    ],
)
def test_a_bad_recipe_is_refused_by_name(name, change, complaint):
    with pytest.raises(DrivorError, match=complaint):
        load_recipe(name, dict([parse_change(change)]))


def test_sizes_that_are_too_large_only_together_are_refused():
    sizes = {"decoder_width": 4096, "decoder_depth": 8, "hidden_width": 16384}
    with pytest.raises(DrivorError, match="the limit is 1,000,000,000"):
        starting_network(load_recipe("demo", {"model": sizes}))


@pytest.mark.parametrize(
    ("changes", "start", "speeds", "expected"),
    [
        ({"start": "dinov2"}, {}, (-0.2, 8.3), (0, 9)),
        ({"start": "dinov2"}, {}, (5.5, 5.6), (5, 6)),
        ({"start": "random"}, {"notice": UNTRAINED_NOTICE}, (0.0, 0.0), (0, 1)),
        ({}, {}, (3.0, 8.3), (0, 22)),
        ({}, {}, (3.0, 30.1), (0, 31)),
        ({"speed_range": [-2, 5]}, {}, (3.0, 30.1), (-2, 5)),
    ],
)
def test_a_trained_model_states_the_speeds_that_it_knows(recipe, changes, start, speeds, expected):
    config = trained_config(recipe(**changes), ModelConfig(**start), speeds)
    assert (config.speed_range, config.untrained) == (expected, False)


def test_the_rate_rises_for_a_tenth_and_falls_as_a_cosine():
    recipe = load_recipe("navsim_v1", {"batch": 256})
    rates = [rate_at(step, 1000, recipe) for step in (0, 50, 100, 325, 550, 1000)]
    shares = [1e-6, 0.5, 1.0, (1 + math.cos(math.pi / 4)) / 2, 0.5, 0.0]
    assert rates == pytest.approx([4e-4 * share for share in shares], rel=1e-5, abs=1e-15)


def test_each_epoch_draws_every_sample_once_wherever_it_resumes():
    steps = list(draw(10, 4, seed=2, origin=0, steps=range(5)))
    drawn = [index for step in steps for index in step]
    assert sorted(drawn[:10]) == sorted(drawn[10:]) == list(range(10))
    assert drawn[:10] != drawn[10:]
    assert list(draw(10, 4, seed=2, origin=0, steps=range(3, 5))) == steps[3:]
