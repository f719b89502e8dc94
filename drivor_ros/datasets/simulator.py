"""Samples from the simulator, each labelled by the expert."""

import functools
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from drivor_ros.core.geometry import Array
from drivor_ros.core.records import POSES, Observation
from drivor_ros.datasets.auxiliary_targets import patch_targets, scene_targets
from drivor_ros.datasets.extras import draw_extras
from drivor_ros.datasets.sample import Past, Sample
from drivor_ros.model.config import ModelConfig
from drivor_ros.oracle import grade
from drivor_ros.oracle.extended import PAST_TIMES
from drivor_ros.oracle.tracking import ACCELERATION, SPEED, STEERING
from drivor_ros.sim.cameras import Cameras
from drivor_ros.sim.episode import Episode
from drivor_ros.sim.expert import MAX_POSES, blind_plan, expert_plan

_BOLDNESS = (0.0, -1.0, 1.0)  # the last sets the progress that earns full marks
_VALIDATION_INTERVAL = 4  # steps
_TOP_SPEED = 14.0
_ROUTINE, _MOST_OFTEN = 0.25, 0.6  # the chances that a dull and a tense moment are sampled
_TURN, _ROUTINE_IN_A_TURN = 0.7, 0.4  # radians within a plan, and the chance there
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
            yield replace(_labelled(episode, cameras.observe(episode)), past=past)
        if with_past:
            ego_states.append(episode.scene().ego_state)
            if (steps + 1) % _VALIDATION_INTERVAL == 0:
                past = Past(np.array(ego_states), cameras.observe(episode))
        episode.step(expert_plan(episode))
        steps += 1


def training_drive(
    seed: int, config: ModelConfig, policy: Callable[[Observation], Array] | None = None
) -> Iterator[Sample]:
    """A drive by the expert or by a policy, sampled most densely where there is most to learn.

    That is where the expert differs from the policy, or from a driver who sees no traffic.
    """
    episode, rng = Episode(seed), np.random.default_rng([seed, 1])
    cameras, boldness = _cameras(config.image_size), 1.0 if policy else rng.uniform(-1, 1)
    while not episode.outcome:
        advice = expert_plan(episode, boldness)
        seen = cameras.observe(episode) if policy else None
        guess = policy(seen) if policy and seen else blind_plan(episode)
        if rng.random() < _interest(episode, advice, guess):
            yield _training_sample(episode, config, rng, seen)
        episode.step(guess if policy else advice)


def careless_drive(seed: int, config: ModelConfig) -> Iterator[Sample]:
    """Ignores traffic until the expert would brake hard, then lets it take over for a while.

    This reaches the close calls that the expert's own drives never hold, without running a model.
    """
    episode, rng = Episode(seed), np.random.default_rng([seed, 2])
    alert_until, alarming = 0.0, rng.uniform(*_ALARMING_BRAKING)
    while not episode.outcome:
        advice, guess = expert_plan(episode, 1.0), blind_plan(episode)
        surprise = max(_interest(episode, advice, guess) - _ROUTINE, 0.0)
        for _ in range(rng.poisson(1.3 * surprise)):
            yield _training_sample(episode, config, rng)
        braking = 2 * (episode.state[SPEED] - advice[1, 0])  # over the first second
        if braking > alarming:
            alert_until, alarming = episode.time + _ALERT_SECONDS, rng.uniform(*_ALARMING_BRAKING)
        episode.step(advice if episode.time < alert_until else guess)


def _training_sample(
    episode: Episode, config: ModelConfig, rng: np.random.Generator, seen: Observation | None = None
) -> Sample:
    """With images already `seen`, the ego is left where they were taken, and nobody is added."""
    true_state = episode.state
    _unsettle(episode, rng, move=not seen)
    with episode.joined_by(() if seen else draw_extras(episode, rng)):
        seen = seen or _cameras(config.image_size).observe(episode)
        of_patches, of_scene = patch_targets(episode, config), scene_targets(episode)
        labelled = _labelled(episode, replace(seen, ego=episode.ego))
    episode.state = true_state
    return replace(labelled, patch_targets=of_patches, scene_targets=of_scene)


def _interest(episode: Episode, advice: Array, guess: Array) -> float:
    """The chance that this moment is sampled."""
    longitudinal, lateral, _ = np.abs(advice - guess).mean(0)
    routine = _ROUTINE_IN_A_TURN if abs(advice[-1, 2]) > _TURN else _ROUTINE
    chance = float(min(routine + longitudinal / 12 + lateral / 2, _MOST_OFTEN))
    return _SHARE_AT_REST * chance if episode.state[SPEED] < _AT_REST else chance


def _unsettle(episode: Episode, rng: np.random.Generator, move: bool) -> None:
    """A state to recover from, in which the ego's own motion does not give the answer away."""
    moved = move and rng.random() < 0.6
    speed, speed_change = episode.state[SPEED], rng.normal(0.0, 2.5)
    if rng.random() < 0.4:
        speed += speed_change
    lateral_offset, heading_error = np.clip(rng.normal(0.0, 0.6), -1.2, 2.0), rng.normal(0.0, 0.07)
    if not moved:
        lateral_offset = heading_error = 0.0
    episode.displace(lateral_offset, heading_error, np.clip(speed, 0.0, _TOP_SPEED))
    if rng.random() < 0.8:
        episode.state[ACCELERATION] = rng.normal(0.0, 1.1)
        episode.state[STEERING] += rng.normal(0.0, 0.25) / max(episode.state[SPEED], 3.0)


def _labelled(episode: Episode, observation: Observation) -> Sample:
    futures = np.array([expert_plan(episode, boldness, MAX_POSES) for boldness in _BOLDNESS])
    scene = episode.scene()
    reference = grade(scene, futures[-1:, :POSES]).gated_progress.item()
    return Sample(observation, futures, scene, reference)
