"""Searches near the winner for a trajectory that the frozen scorer likes better.

The method and its numbers are those of TOAD (arXiv 2606.07170): the cross-entropy method over
accelerations and yaw rates.
"""

import functools
from collections.abc import Callable
from dataclasses import replace
from numbers import Integral

import numpy as np
import torch

from drivor_ros.core.comfort import LIMITS
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.geometry import Array
from drivor_ros.core.profiles import TTC
from drivor_ros.core.records import MAX_REFINE_ROUNDS, POSES, Encoding, Plan
from drivor_ros.model.network import DrivoR
from drivor_ros.planning.controls import Start, controls_of, discomfort, roll_out

SAMPLES, ELITES = 64, 8  # in each round
COMFORT_WEIGHT = 0.05
ANCHOR_WEIGHT = 0.5  # far from the candidates that it knows, the scorer is easy to fool
FIRST_SPREAD = 0.5  # as a share of the candidates' own
MIN_SPREAD = (0.1, 0.025)  # m/s², rad/s
_LOWEST, _HIGHEST = 1.5 * np.transpose([LIMITS["longitudinal acceleration"], LIMITS["yaw rate"]])


def check_rounds(rounds: int) -> None:
    if (
        isinstance(rounds, bool)
        or not isinstance(rounds, Integral)
        or not 0 <= rounds <= MAX_REFINE_ROUNDS
    ):
        raise DrivorError(
            f"refine must be a number of rounds from 0 to {MAX_REFINE_ROUNDS}, such as 5; "
            f"got {rounds!r}"
        )


def refined_plan(network: DrivoR, plan: Plan, rounds: int) -> Plan:
    """The decoder's own plan with the search's result as one more candidate."""
    assert plan.encoding is not None
    score = functools.partial(score_trajectories, network, plan.encoding)
    found = search(plan, Start.of(plan.encoding.ego), score, draws(rounds))
    poses = np.concatenate([plan.poses, found[None].astype(plan.poses.dtype)])
    # A score depends on the other candidates, so only scores from one pass can be compared.
    return replace(plan, poses=poses, logits=score(poses), refined=len(plan.poses))


def search(plan: Plan, start: Start, score: Callable[[Array], Array], noise: Array) -> Array:
    """The poses (8, 3) that the search ends on. `noise` is (rounds, samples, 8, 2)."""
    candidates = controls_of(plan.poses, start)
    mean = anchor = candidates[plan.chosen]
    spread = FIRST_SPREAD * candidates.std(0)
    # A profile's log score is the authors' divided by this, and the weights are for theirs.
    scale = sum(plan.profile.weights[:TTC]) + 1
    for round_noise in noise:
        samples = (mean + round_noise * np.maximum(spread, MIN_SPREAD)).clip(_LOWEST, _HIGHEST)
        objective = (
            scale * plan.profile.log_scores(score(roll_out(samples, start)))
            - COMFORT_WEIGHT * discomfort(samples, start)
            - ANCHOR_WEIGHT * ((samples - anchor) ** 2).mean((1, 2))
        )
        elites = samples[np.argsort(-objective, kind="stable")[:ELITES]]
        mean, spread = elites.mean(0), elites.std(0)
    return roll_out(mean, start)


def draws(rounds: int) -> Array:
    """The same for every plan, so that a plan depends on its observation alone.

    They come in opposite pairs. Otherwise their own mean would push every plan the same way.
    """
    half = np.random.default_rng(0).standard_normal((rounds, SAMPLES // 2, POSES, 2))
    return np.concatenate([half, -half], 1)


@torch.inference_mode()
def score_trajectories(network: DrivoR, encoding: Encoding, poses: Array) -> Array:
    """Logits (N, 6) for poses (N, 8, 3), in fp32 on the network's device."""
    inputs = (encoding.scene, encoding.ego.vector(encoding.command), poses)
    batch = (torch.from_numpy(x).to(network.queries.device, torch.float32)[None] for x in inputs)
    logits = network.score(*batch)[0].cpu().numpy()
    if not np.isfinite(logits).all():
        raise DrivorError("the scorer gave non-finite numbers during refinement")
    return logits
