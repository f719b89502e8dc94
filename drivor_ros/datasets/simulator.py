"""Samples from the simulator, each labelled with what the expert and other drivers would do."""

import functools
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from scipy.special import logit

from drivor_ros.core.geometry import Array
from drivor_ros.core.profiles import PROFILES, Profile
from drivor_ros.core.records import POSES, Observation
from drivor_ros.datasets.auxiliary_targets import patch_targets, scene_targets
from drivor_ros.datasets.extras import draw_extras, watches_junction
from drivor_ros.datasets.graded_labels import graded_labels
from drivor_ros.datasets.sample import LONG_POSES, Past, Sample
from drivor_ros.datasets.unsettling import unsettle_motion, unsettle_pose
from drivor_ros.model.config import ModelConfig
from drivor_ros.oracle import grade
from drivor_ros.oracle.extended import PAST_TIMES
from drivor_ros.oracle.tracking import SPEED
from drivor_ros.sim.alternatives import alternatives
from drivor_ros.sim.cameras import Cameras
from drivor_ros.sim.episode import Episode
from drivor_ros.sim.expert import blind_plan, expert_plan

Policy = Callable[[Observation, Profile], Array]

_VALIDATION_INTERVAL = 4  # steps
_DRIVING_PROFILES = ("balanced", "safe", "aggressive")  # the seeds take them in turn
_SURE = 1e-3  # how near a label may come to 0 or 1, so that it has a logit
# Samples for each second of driving.
_ROUTINE, _AT_A_JUNCTION, _MOST = 0.55, 1.1, 1.9
_FOR_A_METRE_ALONG, _FOR_A_METRE_ACROSS = 0.3, 2.0  # of difference between two plans
_TURN = 0.7  # radians within a plan
_AT_REST, _SHARE_AT_REST = 0.5, 0.4  # m/s; the moments of a wait are much alike
_ALARMING_BRAKING = (1.0, 3.5)  # m/s²
_ALERT_SECONDS = 6.0

_cameras = functools.cache(Cameras)


def validation_drive(
    seed: int, config: ModelConfig, with_past: bool = False, cameras: Cameras | None = None
) -> Iterator[Sample]:
    """The expert's own drive, undisturbed, every two seconds."""
    episode, steps, cameras = Episode(seed), 0, cameras or _cameras(config.image_size)
    ego_states: deque[Array] = deque(maxlen=len(PAST_TIMES))
    past = None
    while not episode.outcome:
        if steps % _VALIDATION_INTERVAL == 0:
            yield _validation_sample(episode, cameras.observe(episode), past)
        if with_past:
            ego_states.append(episode.scene().ego_state)
            if (steps + 1) % _VALIDATION_INTERVAL == 0:
                past = Past(np.array(ego_states), cameras.observe(episode))
        episode.step(expert_plan(episode))
        steps += 1


def training_drive(seed: int, config: ModelConfig) -> Iterator[Sample]:
    """A drive by a perfect scorer, sampled most densely where the traffic changes its plan."""
    episode, rng = Episode(seed), np.random.default_rng([seed, 1])
    while not episode.outcome:
        advice = _advice(episode)
        for _ in range(rng.poisson(_sampling_rate(episode, advice, blind_plan(episode)))):
            yield _staged_sample(episode, config, rng)
        episode.step(advice, seconds=1.0)


def dagger_drive(seed: int, config: ModelConfig, policy: Policy) -> Iterator[Sample]:
    """A drive by a policy, sampled most densely where a perfect scorer would choose otherwise."""
    episode, rng = Episode(seed), np.random.default_rng([seed, 1])
    while not episode.outcome:
        seen = _cameras(config.image_size).observe(episode)
        guess = policy(seen, _profile(seed))
        if rng.random() < _sampling_rate(episode, _advice(episode), guess) / _MOST:
            true_state = episode.state
            unsettle_motion(episode, rng)
            yield _training_sample(episode, replace(seen, ego=episode.ego), config)
            episode.state = true_state
        episode.step(guess)


def careless_drive(seed: int, config: ModelConfig) -> Iterator[Sample]:
    """Ignores traffic until the expert would brake hard, then lets it take over for a while.

    This reaches the close calls that a good driver never has, without running a model.
    """
    episode, rng = Episode(seed), np.random.default_rng([seed, 2])
    alert_until, alarming = 0.0, rng.uniform(*_ALARMING_BRAKING)
    while not episode.outcome:
        advice, guess = expert_plan(episode, 1.0), blind_plan(episode)
        surprise = max(_sampling_rate(episode, advice, guess) - _ROUTINE, 0.0)
        braking = 2 * (episode.state[SPEED] - advice[1, 0])  # over the first second
        for _ in range(rng.poisson(surprise) if braking > 0 else 0):
            yield _staged_sample(episode, config, rng)
        if braking > alarming:
            alert_until, alarming = episode.time + _ALERT_SECONDS, rng.uniform(*_ALARMING_BRAKING)
        episode.step(advice if episode.time < alert_until else guess)


def _profile(seed: int) -> Profile:
    return PROFILES[_DRIVING_PROFILES[seed % len(_DRIVING_PROFILES)]]


def _advice(episode: Episode) -> Array:
    """The alternative that the drive's profile would choose, if the scorer knew the labels."""
    scene = episode.scene()
    options = alternatives(episode, scene)
    labels = graded_labels(scene, options.plans, options.best_progress, options.left_lane)
    scores = _profile(episode.seed).log_scores(logit(labels.clip(_SURE, 1 - _SURE)))
    return np.asarray(options.plans[scores.argmax()])


def _sampling_rate(episode: Episode, advice: Array, guess: Array) -> float:
    along, across, _ = np.abs(advice - guess).mean(0)
    at_junction = abs(advice[-1, 2]) > _TURN or watches_junction(episode)
    routine = _AT_A_JUNCTION if at_junction else _ROUTINE
    rate = min(routine + _FOR_A_METRE_ALONG * along + _FOR_A_METRE_ACROSS * across, _MOST)
    return float(_SHARE_AT_REST * rate if episode.state[SPEED] < _AT_REST else rate)


def _staged_sample(episode: Episode, config: ModelConfig, rng: np.random.Generator) -> Sample:
    """Near this moment of the drive: the ego is moved, and road users may be added."""
    true_state = episode.state
    unsettle_pose(episode, rng)
    unsettle_motion(episode, rng)
    with episode.joined_by(draw_extras(episode, rng)):
        sample = _training_sample(episode, _cameras(config.image_size).observe(episode), config)
    episode.state = true_state
    return sample


def _training_sample(episode: Episode, seen: Observation, config: ModelConfig) -> Sample:
    scene = episode.scene()
    options = alternatives(episode, scene)
    return Sample(
        seen,
        futures=expert_plan(episode, poses=LONG_POSES)[None],
        scene=scene,
        reference_progress=options.best_progress,
        patch_targets=patch_targets(episode, config),
        scene_targets=scene_targets(episode),
        alternatives=options.plans,
        left_lane=options.left_lane,
    )


def _validation_sample(episode: Episode, seen: Observation, past: Past | None) -> Sample:
    """The expert in a hurry sets the progress that earns full marks."""
    futures = np.array([expert_plan(episode, boldness, LONG_POSES) for boldness in (0.0, 1.0)])
    scene = episode.scene()
    reference = grade(scene, futures[-1:, :POSES]).gated_progress.item()
    return Sample(seen, futures, scene, reference, past=past)
