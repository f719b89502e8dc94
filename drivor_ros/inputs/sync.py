"""Matches the cameras' images by stamp."""

import itertools
import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from drivor_ros.core.geometry import Array
from drivor_ros.core.records import SECOND
from drivor_ros.core.rig import CAMERAS
from drivor_ros.inputs.stream import Arrival

FIRST_SLOP = SECOND // 20
_QUEUE_BOUNDS = (4, 32)
_USUAL_SHARE = 0.75  # of the sets; the widest quarter may be due to lost frames
_STAGGER_MARGIN = 1.2
_JITTER = 0.15  # of the fastest camera's period
# Of the slowest camera's period. A wider set has lost a frame, and a wider slop would accept it.
_WIDEST_SET, _WIDEST_SLOP = 0.8, 0.9


class Matcher(Protocol):
    """message_filters' ApproximateTimeSynchronizer, as far as it is used here."""

    queues: list[dict[int, Arrival]]  # for each camera, its waiting items by stamp

    def add(
        self, index: int, stamp: int, item: Arrival, slop: int, depth: int
    ) -> Sequence[Arrival]:
        """The set that the item completes, with a spread under `slop`; or an empty one."""


class BuiltInMatcher:
    """The counterpart of message_filters: it forms the same sets, in the same order."""

    def __init__(self, cameras: int = len(CAMERAS)) -> None:
        self.queues: list[dict[int, Arrival]] = [{} for _ in range(cameras)]

    def add(
        self, index: int, stamp: int, item: Arrival, slop: int, depth: int
    ) -> Sequence[Arrival]:
        own = self.queues[index]
        own[stamp] = item
        while len(own) > depth:
            del own[min(own)]
        nearest_first = [
            sorted((s for s in queue if abs(s - stamp) <= slop), key=lambda s: abs(s - stamp))
            for queue in self.queues
        ]
        nearest_first[index] = [stamp] if stamp in own else []
        for stamps in itertools.product(*nearest_first):
            if max(stamps) - min(stamps) < slop:
                return [queue.pop(s) for queue, s in zip(self.queues, stamps, strict=True)]
        return []


def choose_slop(recent: Sequence[Sequence[int]]) -> int:
    """From each camera's recent stamps: just enough for the stagger that the cameras have.

    The matcher takes the first set within its slop, so a wider one would pair a frame with
    its neighbour's previous or next.
    """
    if len(recent) == 1 or min(map(len, recent)) < 2:
        return FIRST_SLOP
    periods = [_period(stamps) for stamps in recent]
    slowest, fastest = max(periods), min(periods)
    others = list(recent)
    anchors = others.pop(periods.index(slowest))
    spreads = _narrowest_spreads(np.array(anchors), [np.array(stamps) for stamps in others])
    complete = spreads[spreads < _WIDEST_SET * slowest]
    stagger = np.quantile(complete, _USUAL_SHARE) if len(complete) else math.inf
    return int(min(_STAGGER_MARGIN * stagger + _JITTER * fastest, _WIDEST_SLOP * slowest)) + 1


def _period(stamps: Sequence[int]) -> int:
    """The lower quartile of the intervals, because lost frames lengthen the median."""
    intervals = sorted(later - earlier for earlier, later in itertools.pairwise(stamps))
    return intervals[len(intervals) // 4]


def _narrowest_spreads(anchors: Array, others: Sequence[Array]) -> Array:
    """For each anchor, the spread of the best set that the other cameras' frames make with it."""
    neighbours = []  # for each camera, its frames before and after each anchor, timed from it
    for stamps in others:
        after = np.searchsorted(stamps, anchors)
        neighbours.append(stamps[np.clip([after - 1, after], 0, len(stamps) - 1)] - anchors)
    sets = np.array(list(itertools.product(*neighbours)))  # (choices, cameras, anchors)
    latest, earliest = sets.max(1).clip(min=0), sets.min(1).clip(max=0)
    return np.asarray((latest - earliest).min(0))


def choose_depth(period: float) -> int:
    """A second of frames, so that one late camera still finds its partners."""
    return int(np.clip(math.ceil(1 / period), *_QUEUE_BOUNDS)) if period else _QUEUE_BOUNDS[1]
