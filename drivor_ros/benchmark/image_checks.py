"""How soon the image checks see each fault in simulator drives, and how often they are wrong.

python -m drivor_ros.benchmark.image_checks FIRST_SEED DRIVES
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import typer

from drivor_ros.benchmark.image_faults import (
    WIRINGS,
    Change,
    Moment,
    changed,
    encoded_anew,
    findings,
    with_clock,
    with_stuck_odometry,
)
from drivor_ros.core.geometry import Array
from drivor_ros.sim.cameras import Cameras
from drivor_ros.sim.episode import Episode
from drivor_ros.sim.expert import expert_plan
from drivor_ros.sim.policies import drive

_SIZE = (196, 112)
_RATE = 10  # frames a second
_BEFORE, _AFTER = 10, 40  # frames around a fault's onset
_MIN_SPEED = 2.5  # m/s, in the first half of the frames after it


class Trial(NamedTuple):
    fault: str
    onset: float  # seconds
    moments: list[Moment]


def _expert_drive(seed: int, cameras: Cameras) -> list[Moment]:
    episode, moments = Episode(seed), []
    for _ in drive(episode, expert_plan):
        images, speed = dict(cameras.observe(episode).images), episode.ego.velocity[0]
        moments.append(Moment(episode.time, tuple(episode.pose), speed, images))
    return moments


def _frozen(camera: str, last: Moment, disguise: Callable[[Array, float], Array]) -> Change:
    return lambda moment: {camera: disguise(last.images[camera], moment.seconds)}


def _trials(moments: list[Moment], seed: int) -> Iterator[Trial]:
    speeds = np.array([moment.speed for moment in moments])
    moving = [
        index
        for index in range(_BEFORE, len(moments) - _AFTER)
        if speeds[index : index + _AFTER // 2].min() > _MIN_SPEED
    ]
    start = np.random.default_rng(seed).choice(moving)
    stretch, onset = moments[start - _BEFORE : start + _AFTER], moments[start].seconds
    for camera in ("front", "left"):
        for name, disguise in (("clock", with_clock), ("re-encoded", encoded_anew)):
            frozen = changed(stretch, _frozen(camera, moments[start], disguise), onset)
            yield Trial(f"{camera} frozen, {name}", onset, frozen)
    yield Trial("odometry stuck", onset, with_stuck_odometry(stretch, onset))
    for name in ("sides swapped", "side mirrored", "front upside down", "front mirrored"):
        rewired = changed(stretch, WIRINGS[name].change, onset)
        yield Trial(f"{name}, on the way", onset, rewired)
        yield Trial(f"{name}, from the start", onset, rewired[_BEFORE:])


def _withheld(moments: list[Moment]) -> list[bool]:
    return [bool(faults) for faults in findings(moments)]


def main(first_seed: int, drives: int) -> None:
    cameras = Cameras(_SIZE)
    healthy: dict[int, list[bool]] = {_RATE: [], 2: []}  # by rate
    delays: dict[str, list[float]] = defaultdict(list)
    passed_later: Counter[str] = Counter()
    for seed in range(first_seed, first_seed + drives):
        moments = _expert_drive(seed, cameras)
        for rate in healthy:
            healthy[rate] += _withheld(moments[:: _RATE // rate])
        for trial in _trials(moments, seed):
            withheld, seen_after = _withheld(trial.moments), delays[trial.fault]
            if any(withheld):
                first = withheld.index(True)
                seen_after.append(trial.moments[first].seconds - trial.onset)
                passed_later[trial.fault] += withheld[first:].count(False)

    for rate, withheld in healthy.items():
        print(f"healthy at {rate} Hz: {withheld.count(True)} of {len(withheld)} frames withheld")
    for fault, seen_after in delays.items():
        median, longest = np.percentile(seen_after or [math.nan], [50, 100])
        print(
            f"{fault}: seen in {len(seen_after)} of {drives}, after {median:.1f} s "
            f"(at most {longest:.1f}); {passed_later[fault]} later frames passed"
        )


if __name__ == "__main__":
    typer.run(main)
