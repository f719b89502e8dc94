"""The follower's own check of its odometry, which must not wait for the planner's."""

import math
from dataclasses import dataclass

from drivor_ros.control.bicycle import State
from drivor_ros.control.gate import MAX_STAMP_LEAD
from drivor_ros.core.records import SECOND

# Between two samples, beyond what their speeds explain. A localiser's ordinary corrections are
# centimetres, and half a metre is all the room that a car has in its lane.
MAX_JUMP = 0.5
MAX_TURN_RATE = 2.0  # rad/s; over twice a car's in its tightest turn
_HEADING_NOISE = 0.1  # radians
_SPEED_NOISE = 1.0  # m/s; also the speed above which a pose cannot stay exactly the same
_MAX_SPEED_CHANGE = 15.0  # m/s²; more than tyres give


@dataclass(frozen=True)
class Sample:
    stamp: int
    frame_id: str
    state: State


class OdometryWatch:
    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self.newest: Sample | None = None
        self._frozen = False

    def add(self, sample: Sample) -> str:
        """Returns how the sample breaks with the one before, in words; empty if it does not."""
        if not all(map(math.isfinite, sample.state)):
            return "it is not finite"
        before = self.newest
        if before is None:
            self.newest = sample
            return ""
        if sample.stamp == before.stamp:
            return ""
        # A repeated pose is no news. If it lasts, the odometry times out.
        self._frozen = abs(before.state.speed) > _SPEED_NOISE and (
            (sample.state.x, sample.state.y) == (before.state.x, before.state.y)
        )
        if self._frozen:
            return ""
        self.newest = sample
        if sample.frame_id != before.frame_id:
            return f"its frame has changed from '{before.frame_id}' to '{sample.frame_id}'"
        seconds = (sample.stamp - before.stamp) / SECOND
        if seconds < 0:
            return "its stamps have gone back"
        return (
            _discontinuity(before.state, sample.state, seconds) if seconds <= self._timeout else ""
        )

    def fault(self, now: int) -> str:
        """Why there is no odometry to go by at present; empty if there is."""
        if self.newest is None:
            return "none has come"
        age = (now - self.newest.stamp) / SECOND
        if age < -MAX_STAMP_LEAD:
            return f"it is stamped {-age:.2f} s in the future"
        if age <= self._timeout:
            return ""
        if self._frozen:
            return f"the pose froze at {self.newest.state.speed:.1f} m/s"
        return f"the newest is {age:.2f} s old and odom_timeout is {self._timeout:g} s"


def _discontinuity(before: State, after: State, seconds: float) -> str:
    turn = math.remainder(after.heading - before.heading, math.tau)
    if abs(turn) > _HEADING_NOISE + MAX_TURN_RATE * seconds:
        return f"the heading jumped by {math.degrees(turn):.0f}°"
    if abs(after.speed - before.speed) > _SPEED_NOISE + _MAX_SPEED_CHANGE * seconds:
        return f"the speed jumped from {before.speed:.1f} to {after.speed:.1f} m/s"
    distance, direction = seconds * (before.speed + after.speed) / 2, before.heading + turn / 2
    jump = math.hypot(
        after.x - before.x - distance * math.cos(direction),
        after.y - before.y - distance * math.sin(direction),
    )
    return f"the pose jumped by {jump:.1f} m" if jump > MAX_JUMP else ""
