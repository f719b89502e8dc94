import itertools
from dataclasses import fields, replace

import numpy as np
import pytest

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.profiles import COMFORT
from drivor_ros.datasets.auxiliary_targets import patch_targets
from drivor_ros.datasets.extras import draw_extras
from drivor_ros.datasets.labels import judge
from drivor_ros.datasets.sample import PATCH_TARGETS, SCENE_TARGETS, Sample
from drivor_ros.datasets.simulator import careless_drive, training_drive
from drivor_ros.datasets.store import StoredSamples, store_drive
from drivor_ros.model.config import PATCH, ModelConfig
from drivor_ros.oracle import Scene
from drivor_ros.sim.cameras import Cameras
from drivor_ros.sim.episode import Episode
from drivor_ros.sim.expert import expert_plan
from drivor_ros.sim.world.actors import Actor


@pytest.fixture(scope="module")
def training_set(tiny_config):
    return list(itertools.islice(training_drive(5000, tiny_config), 12))


def test_stored_samples_come_back_as_they_went_in(training_set, tiny_config, tmp_path):
    bare = Sample(training_set[0].observation, training_set[0].futures[:1])
    for name, samples in {"a": training_set, "b": [], "c": [bare]}.items():
        store_drive(tmp_path / name, samples, tiny_config)
    stored = StoredSamples(sorted(tmp_path.iterdir()))
    assert len(stored) == 13
    assert stored[12].scene is stored[12].patch_targets is None
    found, given = stored[11], training_set[11]
    np.testing.assert_equal(vars(found.observation), vars(given.observation))
    of_drivers = ("futures", "alternatives", "reference_progress", "left_lane")
    for name in (*of_drivers, "patch_targets", "scene_targets"):
        np.testing.assert_equal(getattr(found, name), getattr(given, name))
    for field in fields(Scene):
        np.testing.assert_equal(getattr(found.scene, field.name), getattr(given.scene, field.name))

    (tmp_path / "a" / "3.safetensors.zst").write_bytes(b"cut")
    with pytest.raises(DrivorError, match="delete its folder"):
        stored[3]


def test_an_interrupted_drive_leaves_nothing(training_set, tiny_config, tmp_path):
    def interrupted():
        yield training_set[0]
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        store_drive(tmp_path / "drive", interrupted(), tiny_config)
    assert not list(tmp_path.iterdir())


def test_a_sample_is_labelled_in_the_disturbed_state_that_it_shows(training_set):
    for sample in training_set:
        ego = sample.observation.ego
        assert (*ego.velocity, *ego.acceleration) == pytest.approx(sample.scene.ego_state[3:7])
        hardest_braking = 1.2  # metres lost in the first half second
        assert abs(sample.futures[0, 0, 0] - 0.5 * ego.velocity[0]) < hardest_braking
        assert sample.scene_targets.shape == (len(SCENE_TARGETS),)
    assert np.ptp([sample.scene_targets[0] for sample in training_set]) > 1  # off the lane's centre


@pytest.mark.slow
def test_the_careless_driver_meets_closer_calls_than_the_expert(tiny_config):
    def braking(drive):
        """The mean of what the expert asks for in the first second."""
        samples = (sample for seed in range(5000, 5005) for sample in drive(seed, tiny_config))
        return np.mean([2 * (s.observation.ego.velocity[0] - s.futures[0, 1, 0]) for s in samples])

    assert braking(careless_drive) > braking(training_drive) + 0.5


def test_extras_change_the_images_and_the_advice_and_then_are_gone():
    episode, cameras, rng = Episode(5000), Cameras((196, 112)), np.random.default_rng(0)
    episode.displace(speed=8.0)
    image, advice = cameras.observe(episode).images["front"], expert_plan(episode)
    seen = slowed = 0
    for extras in filter(None, (draw_extras(episode, rng) for _ in range(300))):
        with episode.joined_by(extras):
            seen += (cameras.observe(episode).images["front"] != image).any()
            slowed += expert_plan(episode)[-1, 0] < advice[-1, 0] - 3
    assert min(seen, slowed) >= 5
    np.testing.assert_equal(cameras.observe(episode).images["front"], image)
    np.testing.assert_equal(expert_plan(episode), advice)


def test_without_a_map_only_comfort_is_judged(training_set):
    sample = training_set[3]
    plans = sample.futures[0, :8] * np.array([1.0, 6.0])[:, None, None]
    subscores, totals = judge(replace(sample, scene=None), plans)
    assert np.isnan(subscores[:, :COMFORT]).all()
    assert np.isnan(totals).all()
    assert subscores[:, COMFORT].tolist() == judge(sample, plans)[0][:, COMFORT].tolist() == [1, 0]


def test_patch_targets_mark_where_a_vehicle_is_drawn(monkeypatch):
    config, episode = ModelConfig((196, 112)), Episode(5000)
    cameras = Cameras(config.image_size)
    van = Actor("van", "van", tuple(episode.town.route.poses(episode.town.start + 14, 2.0)), 4.0)
    monkeypatch.setattr(Episode, "actors", [])
    empty = cameras.observe(episode).images["front"]
    monkeypatch.setattr(Episode, "actors", [van])
    changed = (cameras.observe(episode).images["front"] != empty).any(2)
    covered = changed.reshape(8, PATCH, 14, PATCH).mean((1, 3)).ravel()

    targets = patch_targets(episode, config)
    marked = targets[0, :, 0] == 1
    assert (covered > 0.6).any()
    assert marked[covered > 0.6].all()
    assert not marked[covered == 0].any()
    assert (targets[0, marked, PATCH_TARGETS.index("speed")] == 1).all()
    assert not targets[1, :, 0].any()
