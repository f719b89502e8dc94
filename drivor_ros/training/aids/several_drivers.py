"""Winner-takes-all toward what several drivers would do, so that the candidates really differ.

With one target, only one candidate learns in a step. On a small budget the rest stay wild, and a
small scorer cannot be trusted to reject them all.
"""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from drivor_ros.core.geometry import Array
from drivor_ros.core.records import POSE_INTERVAL, POSES

_ALONG, _ACROSS, _HEADING = 2.0, 6.0, 12.0  # the cost of a metre, a metre and a radian
# The next plan comes long before this one ends, so its first poses matter most.
_POSE_WEIGHTS = (POSE_INTERVAL * np.arange(1, POSES + 1)) ** -0.5


def winners_loss(candidates: Tensor, drivers: Sequence[Array], pull: float) -> tuple[Tensor, Array]:
    """For candidates (B, N, 8, 3) and each sample's plans (drivers, 8, 3). Also marks the winners.

    Each driver has a winner of its own. Every other candidate learns its nearest driver, with the
    weight `pull`: the larger that is, the likelier a plan must be for a candidate to keep to it.
    """
    most = max(map(len, drivers))
    padded = candidates.new_tensor(np.array([np.resize(d, (most, POSES, 3)) for d in drivers]))
    with torch.no_grad():
        costs = _cost(candidates[:, :, None], padded[:, None]).cpu().numpy()
    nearest, wins = costs.argmin(2), np.zeros(costs.shape[:2], bool)
    for row, plans in enumerate(drivers):
        winners, their_drivers = linear_sum_assignment(costs[row, :, : len(plans)])
        nearest[row, winners], wins[row, winners] = their_drivers, True
    targets = padded[np.arange(len(drivers))[:, None], nearest]
    weights = np.where(wins, 1.0, pull)
    weights /= weights.sum(1, keepdims=True)
    return (_cost(candidates, targets) * candidates.new_tensor(weights)).sum(1).mean(), wins


def _cost(candidates: Tensor, targets: Tensor) -> Tensor:
    """The errors are measured along and across the target's heading."""
    dx, dy, turn = (candidates - targets).unbind(-1)
    cos, sin = targets[..., 2].cos(), targets[..., 2].sin()
    along, across = dx * cos + dy * sin, dy * cos - dx * sin
    errors = _ALONG * along.abs() + _ACROSS * across.abs() + _HEADING * turn.abs()
    return (errors * errors.new_tensor(_POSE_WEIGHTS)).mean(-1)
