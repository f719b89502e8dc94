"""Ways to spoil a drive's images, and what the image checks then say. The tests use them too."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from drivor_ros.core.geometry import Array
from drivor_ros.core.records import SECOND, Command, EgoState, Observation
from drivor_ros.core.rig import CAMERAS, NUPLAN_RIG
from drivor_ros.inputs.findings import Level
from drivor_ros.inputs.frame import Context
from drivor_ros.inputs.health.images import ImageHealth
from drivor_ros.inputs.odometry.history import Motion

_LEFT_TO_RIGHT, _TOP_TO_BOTTOM, _HALF_TURN = 1, 0, -1  # cv2.flip's codes


@dataclass(frozen=True)
class Moment:
    seconds: float
    pose: tuple[float, ...]
    speed: float
    images: dict[str, Array]


Change = Callable[[Moment], dict[str, Array]]  # gives the images that replace the moment's own


class Miswiring(NamedTuple):
    change: Change
    cameras: set[str]


def findings(
    moments: Sequence[Moment],
    cameras: Sequence[str] = CAMERAS,
    health: ImageHealth | None = None,
    timeline: int = 0,
) -> list[dict[tuple[str, str], str]]:
    """For each moment, the messages of the findings that withhold its plan, by source and kind."""
    health, found = health or ImageHealth(NUPLAN_RIG), []
    for moment in moments:
        ego, stamp = EgoState((moment.speed, 0.0)), round((100 + moment.seconds) * SECOND)
        motion = Motion("odom", np.array(moment.pose), 0.0, ego)
        context = Context(stamp, 0.0, timeline, motion, Command.STRAIGHT, "")
        observation = Observation({name: moment.images[name] for name in cameras}, ego)
        checked = health.check(context, observation)
        assert all(finding.level == Level.ERROR for finding in checked)
        found.append({(finding.source, finding.kind): finding.message for finding in checked})
        health.follow_up(context, observation)
    return found


def changed(
    moments: Sequence[Moment], change: Change, since: float = 0.0, until: float = math.inf
) -> list[Moment]:
    return [
        replace(moment, images=moment.images | change(moment))
        if since <= moment.seconds < until
        else moment
        for moment in moments
    ]


def with_stuck_odometry(moments: Sequence[Moment], since: float) -> list[Moment]:
    pose = next(moment.pose for moment in moments if moment.seconds >= since)
    return [replace(m, pose=pose, speed=0.0) if m.seconds >= since else m for m in moments]


def random_at(seconds: float = 0.0) -> np.random.Generator:
    return np.random.default_rng(round(1000 * seconds))


def with_clock(image: Array, seconds: float) -> Array:
    scale = image.shape[1] / 500
    text, corner = f"12:00:{seconds:06.3f}", (5, round(30 * scale))
    return cv2.putText(image.copy(), text, corner, cv2.FONT_HERSHEY_SIMPLEX, scale, (255,) * 3)


def reencoded(image: Array, quality: int) -> Array:
    _, jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))


def encoded_anew(image: Array, seconds: float) -> Array:
    """At a quality that changes with the time, so that no two frames are equal."""
    return reencoded(image, int(random_at(seconds).integers(75, 95)))


def _swapped(first: str, second: str) -> Miswiring:
    return Miswiring(lambda m: {first: m.images[second], second: m.images[first]}, {first, second})


def _flipped(camera: str, code: int) -> Miswiring:
    return Miswiring(lambda moment: {camera: cv2.flip(moment.images[camera], code)}, {camera})


WIRINGS = {
    "sides swapped": _swapped("left", "right"),
    "ends swapped": _swapped("front", "back"),
    "front and left swapped": _swapped("front", "left"),
    "side mirrored": _flipped("left", _LEFT_TO_RIGHT),
    "side upside down": _flipped("right", _HALF_TURN),
    "front mirrored": _flipped("front", _LEFT_TO_RIGHT),
    "front upside down": _flipped("front", _HALF_TURN),
    "back flipped": _flipped("back", _TOP_TO_BOTTOM),
}
