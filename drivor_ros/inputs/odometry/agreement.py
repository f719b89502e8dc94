"""Compares the twist with the poses: which of them to believe, and when to believe neither."""

import math
from typing import NamedTuple

import numpy as np

from drivor_ros.core.geometry import Array
from drivor_ros.core.settings import ODOM
from drivor_ros.inputs.findings import Finding, Level
from drivor_ros.inputs.odometry.rates import (
    FORWARD,
    LEFT,
    VELOCITY,
    YAW,
    PoseRates,
    Rates,
    Run,
    median,
    speed_of,
    twist_rates,
)


class Tolerance(NamedTuple):
    fixed: float
    share: float

    def at(self, value: float) -> float:
        return self.fixed + self.share * abs(value)


VELOCITY_AGREES = Tolerance(0.2, 0.05)  # m/s; tyre wear and pressure change a wheel speed by 3%
YAW_RATE_AGREES = Tolerance(0.01, 0.2)  # rad/s
SPEED_CONFLICTS = Tolerance(1.0, 0.25)  # m/s; more than the wheel slip of an emergency stop
SIDE_SLIP = Tolerance(0.4, 0.1)  # m/s; a rear axle slips by under 6° short of a skid
MAX_LEVER_ARM = 3.0  # metres; a sensor ahead of the rear axle moves sideways in a turn
MAX_REVERSING = 4.0  # m/s; any faster, and the heading is the likelier fault
MOVING = 0.5  # m/s
TURNING = 0.1  # rad/s; twice what a twist that lags by 0.1 s is off in a swerve
STUCK_SHARE = 0.1  # of the twist's speed
STUCK_AFTER = 0.3  # seconds; a pose that is renewed at 5 Hz repeats for 0.2
_POSITION_NOISE, _HEADING_NOISE = 0.03, 0.002  # metres and radians, of a good INS
_ROUGH_POSITION = 0.15  # metres
_SCATTER_MARGIN = 1.5
_OTHER_UNITS = (3.6, 2.237)  # km/h and mph to the m/s
_UNIT_MATCH = 0.05  # how closely the two speeds must differ by one of those factors
_PROOF_SPAN, _PROOF_SPEED = 0.3, 1.0  # seconds of poses, and m/s, that settle a question
_AXES = "Publish the pose in metres in frame_id, and the twist in child_frame_id"
_HEADING = (
    "The pose needs a heading that points along vehicle_frame's x axis; for a sensor that is "
    "turned, join its frame to vehicle_frame in /tf_static"
)


class Agreement:
    """A fault that shows only in motion is held at a standstill, until good driving clears it."""

    def __init__(self) -> None:
        self._held: Finding | None = None
        self._twist_filled = False  # once it has shown a speed, zero means standing
        self._mirrored = False

    def judge(self, twists: Run | None, poses: PoseRates) -> tuple[Rates, list[Finding]]:
        if twists is None:
            return poses.now, self._hold(_heading_fault(poses, None), poses)
        claimed = median(twists.at(poses.times))
        if twists.rows[:, VELOCITY].any():
            self._twist_filled = True
        twist = twist_rates(twists)
        fault = _speed_fault(claimed, twist.values, poses) if self._twist_filled else None
        fault = fault or _heading_fault(poses, claimed) or self._mirror_fault(claimed, poses)
        if fault:  # for display only; a twist that shows a speed is then the better guess
            return twist if speed_of(claimed) else poses.now, self._hold(fault, poses)

        believed, doubts = Rates(twist.values.copy(), twist.slopes.copy()), []
        if problem := self._yaw_rate_problem(claimed, poses):
            believed.values[YAW] = poses.now.values[YAW]
            believed.slopes[YAW] = poses.now.slopes[YAW]
            doubts = [problem]
        if problem := self._velocity_problem(claimed, poses):
            believed.values[VELOCITY] = poses.now.values[VELOCITY]
            believed.slopes[VELOCITY] = poses.now.slopes[VELOCITY]
            doubts = [problem]
        warnings = [
            Finding(ODOM, "twist", Level.WARN, f"{doubt}; using the poses. {_AXES}")
            for doubt in doubts
        ]
        return believed, [*self._hold(None, poses), *warnings]

    def _hold(self, fault: Finding | None, poses: PoseRates) -> list[Finding]:
        if poses.span >= _PROOF_SPAN and (fault or poses.typical[FORWARD] > _PROOF_SPEED):
            self._held = fault
        if fault:
            return [fault]
        if held := self._held:
            message = f"when the vehicle last moved, {held.message}"
            return [Finding(ODOM, held.kind, Level.ERROR, message)]
        return []

    def _mirror_fault(self, claimed: Array, poses: PoseRates) -> Finding | None:
        """It shows only in turns, so it is held from one turn to the next."""
        said, shown = claimed[YAW], poses.typical[YAW]
        if poses.span >= _PROOF_SPAN and min(abs(said), abs(shown)) > TURNING:
            self._mirrored = bool(said * shown < 0)
        if not self._mirrored:
            return None
        message = (
            "in the last turn, the twist and the poses turned opposite ways, so one of them is "
            "mirrored. Publish both with y to the left and z up"
        )
        return Finding(ODOM, "mirrored", Level.ERROR, message)

    def _velocity_problem(self, claimed: Array, poses: PoseRates) -> str:
        shown = poses.typical
        speed, noise = speed_of(shown), _SCATTER_MARGIN * poses.scatter
        if not self._twist_filled:
            empty = speed > VELOCITY_AGREES.fixed + poses.scatter / 2
            return f"the twist is empty but the poses show {_words(shown)}" if empty else ""
        tolerance = VELOCITY_AGREES.at(speed) + max(_POSITION_NOISE / poses.baseline, noise)
        if speed_of(claimed - shown) <= tolerance:
            return ""
        same_speed = abs(claimed[FORWARD] - shown[FORWARD]) <= tolerance
        if same_speed and abs(claimed[LEFT]) < abs(shown[LEFT]) and not _turning(shown):
            return ""  # the heading is a few degrees off, and the twist is right
        return f"the twist says {_words(claimed)} but the poses show {_words(shown)}"

    def _yaw_rate_problem(self, claimed: Array, poses: PoseRates) -> str:
        shown = poses.typical[YAW]
        if abs(claimed[YAW] - shown) <= YAW_RATE_AGREES.at(shown) + _HEADING_NOISE / poses.baseline:
            return ""
        return f"the twist's yaw rate is {claimed[YAW]:.2f} but the poses show {shown:.2f} rad/s"


def _speed_fault(claimed: Array, latest: Array, poses: PoseRates) -> Finding | None:
    said, shown = speed_of(claimed), speed_of(poses.typical)
    # A twist that lags the poses still shows a speed just after a stop, but not for long.
    lasting = min(said, speed_of(latest))
    frozen = poses.still_for >= STUCK_AFTER and lasting > _PROOF_SPEED
    # A few poses say little of a speed, but noise does not make them stand still.
    least = min(MOVING + _noise(poses), _PROOF_SPEED + MOVING)
    if frozen or (lasting > least and shown < STUCK_SHARE * said):
        message = (
            f"the pose hardly changes though the twist says {said:.1f} m/s: it is stuck, or in "
            f"degrees. {_AXES}, or set odom_topic to the NavSatFix"
        )
        return Finding(ODOM, "stuck", Level.ERROR, message)
    if abs(said - shown) <= SPEED_CONFLICTS.at(max(said, shown)) + _noise(poses):
        return None
    if any(math.isclose(said, unit * shown, rel_tol=_UNIT_MATCH) for unit in _OTHER_UNITS):
        return None  # the twist is at fault for certain, so the poses can stand in
    message = f"the twist says {said:.1f} m/s but the poses show {shown:.1f} m/s. {_AXES}"
    return Finding(ODOM, "speed", Level.ERROR, message)


def _heading_fault(poses: PoseRates, claimed: Array | None) -> Finding | None:
    forward, left, yaw_rate = poses.typical.tolist()
    if abs(left) > SIDE_SLIP.at(forward) + MAX_LEVER_ARM * abs(yaw_rate) + _noise(poses):
        direction = "sideways"
    elif forward < -MAX_REVERSING - _noise(poses):
        direction = "backwards"
    elif claimed is not None and min(claimed[FORWARD], -forward) > MOVING + _noise(poses):
        direction = "backwards while the twist says forwards"
    else:
        return None
    message = f"the poses show the vehicle moving {direction}: {_words(poses.typical)}. {_HEADING}"
    return Finding(ODOM, "heading", Level.ERROR, message)


def _noise(poses: PoseRates) -> float:
    """m/s by which the poses' typical velocity may be off."""
    return max(_ROUGH_POSITION / poses.span, _SCATTER_MARGIN * poses.scatter)


def _turning(rates: Array) -> bool:
    return bool(MAX_LEVER_ARM * np.abs(rates[YAW]) > abs(rates[LEFT]))


def _words(rates: Array) -> str:
    return f"({rates[FORWARD]:.1f}, {rates[LEFT]:.1f}) m/s"
