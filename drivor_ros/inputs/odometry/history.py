"""The vehicle's pose and motion at an image's time, from odometry that may be half filled in."""

import bisect
import math
from dataclasses import dataclass

import numpy as np

from drivor_ros.core.geometry import Array, in_axes
from drivor_ros.core.records import SECOND, EgoState
from drivor_ros.core.settings import ODOM
from drivor_ros.inputs.findings import Finding, Level
from drivor_ros.inputs.odometry.agreement import Agreement
from drivor_ros.inputs.odometry.continuity import MAX_GAP, Continuity
from drivor_ros.inputs.odometry.rates import (
    FILTER,
    FORWARD,
    LEFT,
    VELOCITY,
    YAW,
    Rates,
    Run,
    pose_rates,
    twist_rates,
)
from drivor_ros.inputs.odometry.sources import AccelerationSample, PoseSample, TwistSample

HISTORY = 5 * SECOND
MAX_EXTRAPOLATION = SECOND // 10
MAX_ACCELERATION = 15.0  # m/s²; one and a half times what tyres give
ACCELERATION_AGREES = 2.5  # m/s²; gravity adds 2 to an accelerometer on a 20% slope
_NEWEST_AGREES = 5.0  # m/s²; one sample may lead the odometry's slope, but by less than gravity
_TWIST_STEP = 2.0  # m/s between two twists, beyond what MAX_ACCELERATION explains
_SLOWEST_READING = 1.0  # m/s; some wheel sensors read zero below 3 km/h
_FRESH = SECOND // 5  # a twist or an acceleration that is older is not used
_WINDOW = SECOND * 8 // 10  # in which twist and poses are compared
_MAX_SAMPLES = 50  # of a window; faster sources are thinned
_LONE_TWIST_SLIP = 0.2  # of the forward speed


@dataclass(frozen=True)
class Motion:
    frame_id: str
    pose: Array  # the rear axle's x, y and heading in that frame
    height: float
    ego: EgoState


@dataclass(frozen=True)
class Estimate:
    stamp: int
    motion: Motion
    yaw_rate: float
    findings: tuple[Finding, ...]  # an ERROR among them means that it must not be trusted


class _Series:
    def __init__(self) -> None:
        self.stamps: list[int] = []
        self.rows: list[tuple[float, ...]] = []

    def add(self, stamp: int, row: tuple[float, ...]) -> None:
        """It replaces whatever is not older."""
        later = bisect.bisect_left(self.stamps, stamp)
        self.stamps[later:], self.rows[later:] = [stamp], [row]
        stale = bisect.bisect_left(self.stamps, stamp - HISTORY)
        del self.stamps[:stale], self.rows[:stale]

    def run(self, start: int, end: int, stamp: int) -> Run:
        """The samples between two indices, timed from the stamp. Thinning keeps the last."""
        stride = math.ceil((end - start) / _MAX_SAMPLES)
        kept = slice(start + (end - 1 - start) % stride, end, stride)
        times = (np.array(self.stamps[kept]) - stamp) / SECOND
        return Run(times, np.array(self.rows[kept]))


class OdometryHistory:
    def __init__(self, rear_axle_offset: tuple[float, float]) -> None:
        self._axle = rear_axle_offset
        self.clear()

    def clear(self) -> None:
        self._frame_id = ""
        self._poses = _Series()  # x, y, the heading unwrapped, and z
        self._twists, self._accelerations = _Series(), _Series()
        self._run_starts: list[int] = []  # stamps of the poses that follow a gap or a jump
        self._continuity, self._agreement = Continuity(), Agreement()
        self._dropped_out = False
        self._findings: list[Finding] = []

    @property
    def newest(self) -> int | None:
        return self._poses.stamps[-1] if self._poses.stamps else None

    @property
    def findings(self) -> list[Finding]:
        """Those of the last estimate, and those of the poses that have come since."""
        return [*self._continuity.findings(self.newest or 0), *self._findings]

    def add_pose(self, sample: PoseSample) -> None:
        """Stamps must rise."""
        heading, newest = sample.heading, self.newest
        if self._continuity.continues(sample):
            previous = self._poses.rows[-1][2]
            heading = previous + math.remainder(heading - previous, math.tau)
        else:
            del self._run_starts[: max(self._run_of(sample.stamp - HISTORY), 0)]
            self._run_starts.append(sample.stamp)
        if newest is not None and sample.stamp - newest > MAX_GAP:
            # Its publisher may have been mended and restarted.
            self._agreement, self._dropped_out = Agreement(), False
        if sample.frame_id != self._frame_id:
            self._frame_id, self._poses = sample.frame_id, _Series()
        self._poses.add(sample.stamp, (sample.x, sample.y, heading, sample.height))

    def compare(self, sample: PoseSample) -> None:
        """Takes a pose that is not the newest, to see whether a second source sent it."""
        window = self._window(sample.stamp)
        if window and window[0].times[0] <= 0 <= window[0].times[-1] and self.newest:
            distance = math.dist(window[0].at(0.0)[:2], (sample.x, sample.y))
            self._continuity.contradict(self.newest, distance)

    def add_twist(self, stamp: int, sample: TwistSample) -> None:
        self._twists.add(stamp, sample)

    def add_acceleration(self, stamp: int, sample: AccelerationSample) -> None:
        # Exact zeros are what a publisher that never fills the field sends.
        if math.isfinite(sample.forward + sample.left) and (sample.forward or sample.left):
            self._accelerations.add(stamp, sample)

    def lead(self, stamp: int) -> int:
        """How far the newest pose is past the stamp; very negative while there is none."""
        return -HISTORY if self.newest is None else self.newest - stamp

    def at(self, stamp: int) -> Estimate | None:
        """From the samples up to the first one at or past the stamp; None if there are too few.

        Raises DrivorError for a motion that no vehicle has.
        """
        if not (window := self._window(stamp)):
            return None
        poses, twists = window
        if len(poses.times) > 1:
            rates, findings = self._agreement.judge(twists, pose_rates(poses))
        elif twists and _plainly_driving(twists):
            rates, findings = twist_rates(twists), []
        else:
            return None
        acceleration, doubts = self._acceleration(stamp, rates)
        faults = self._dropout(twists) or _impossible_change(twists, acceleration)
        self._findings = findings = [*findings, *doubts, *faults]

        x, y, heading, height = poses.at(0.0).tolist()
        forward, left, yaw_rate = rates.values.tolist()
        nearest_pose = min(max(0.0, poses.times[0]), poses.times[-1])
        beyond = -nearest_pose  # seconds by which the stamp lies outside the poses
        axle_x, axle_y = self._axle
        chord = heading + yaw_rate * beyond / 2  # on an arc, half way between the headings
        x, y = _moved(x, y, chord, forward * beyond, left * beyond)
        heading = math.remainder(heading + yaw_rate * beyond, math.tau)
        pose = np.array([*_moved(x, y, heading, axle_x, axle_y), heading])
        ego = EgoState((forward - yaw_rate * axle_y, left + yaw_rate * axle_x), acceleration)
        motion = Motion(self._frame_id, pose, height, ego)
        return Estimate(stamp, motion, yaw_rate, (*self._continuity.findings(stamp), *findings))

    def _dropout(self, twists: Run | None) -> list[Finding]:
        """A twist that fell to zero faster than a vehicle stops, until it shows a speed again."""
        if twists is None or twists.rows[-1, FORWARD]:
            self._dropped_out = False
        elif len(moving := np.flatnonzero(twists.rows[:, FORWARD])):
            last = moving[-1]
            braking = MAX_ACCELERATION * (twists.times[last + 1] - twists.times[last])
            self._dropped_out = bool(abs(twists.rows[last, FORWARD]) > _SLOWEST_READING + braking)
        if not self._dropped_out:
            return []
        message = "the twist fell to zero faster than a vehicle stops; restart its source"
        return [Finding(ODOM, "acceleration", Level.ERROR, message)]

    def _run_of(self, stamp: int) -> int:
        return bisect.bisect_right(self._run_starts, stamp) - 1

    def _window(self, stamp: int) -> tuple[Run, Run | None] | None:
        """The unbroken run of poses up to the stamp, and the twists of the same time."""
        stamps = self._poses.stamps
        if not stamps:
            return None
        last = min(bisect.bisect_left(stamps, stamp), len(stamps) - 1)
        run = self._run_of(stamps[last])
        across_break = last > 0 and stamps[last] == self._run_starts[run]
        if across_break and stamp - stamps[last - 1] < stamps[last] - stamp:
            last, run = last - 1, run - 1
        first = max(
            bisect.bisect_left(stamps, self._run_starts[run]),
            min(bisect.bisect_left(stamps, stamp - _WINDOW) - 1, last),
        )
        if first == last < len(stamps) - 1 and self._run_of(stamps[last + 1]) == run:
            last += 1  # a run's first pose has only its successor to be checked against
        if max(stamps[first] - stamp, stamp - stamps[last]) > MAX_EXTRAPOLATION:
            return None
        twists = self._twists_between(stamps[first], max(stamps[last], stamp), stamp)
        return self._poses.run(first, last + 1, stamp), twists

    def _twists_between(self, begin: int, end: int, stamp: int) -> Run | None:
        stamps = self._twists.stamps
        first, after = bisect.bisect_left(stamps, begin), bisect.bisect_right(stamps, end)
        if first == after or stamp - stamps[after - 1] > _FRESH:
            return None
        return self._twists.run(first, after, stamp)

    def _acceleration(self, stamp: int, rates: Rates) -> tuple[tuple[float, float], list[Finding]]:
        """At the rear axle: the accel topic's where the odometry agrees with it."""
        turning = rates.values[YAW] * np.array([-rates.values[LEFT], rates.values[FORWARD]])
        derived = rates.slopes[VELOCITY] + turning + _lever_arm_acceleration(rates, *self._axle)
        series = self._accelerations
        after = bisect.bisect_right(series.stamps, stamp)
        if not after or stamp - series.stamps[after - 1] > _FRESH:
            return _pair(derived), []

        first = bisect.bisect_left(series.stamps, stamp - round(FILTER * SECOND))
        rows = series.run(first, after, stamp).rows
        latest = AccelerationSample(*rows[-1])
        axle_x, axle_y = self._axle
        correction = _lever_arm_acceleration(
            rates, axle_x - latest.sensor_x, axle_y - latest.sensor_y
        )
        # Some sources leave speed x yaw rate out. The odometry shows whether this one does.
        missing = derived[LEFT] - latest.left - correction[LEFT]
        if abs(missing - turning[LEFT]) < abs(missing):
            correction += turning
        measured = rows[-1, VELOCITY] + correction
        average = rows[:, VELOCITY].sum(0) / len(rows) + correction
        plausible = math.dist(measured, derived) <= _NEWEST_AGREES
        if plausible and math.dist(average, derived) <= ACCELERATION_AGREES:
            return _pair(measured), []
        message = (
            f"accel says ({measured[0]:.1f}, {measured[1]:.1f}) m/s² but the odometry shows "
            f"({derived[0]:.1f}, {derived[1]:.1f}); using the odometry. Publish it in the "
            "vehicle's axes and without gravity"
        )
        return _pair(derived), [Finding(ODOM, "accel", Level.WARN, message)]


def _plainly_driving(twists: Run) -> bool:
    """A twist that says parked or sliding needs a second pose to confirm it."""
    forward, left = np.abs(twists.rows[-1, VELOCITY])
    return bool(left < _LONE_TWIST_SLIP * forward)


def _impossible_change(twists: Run | None, acceleration: tuple[float, float]) -> list[Finding]:
    """A change of speed that no vehicle makes."""
    worst = math.hypot(*acceleration)
    if twists and len(twists.times) > 1:
        steps = np.abs(twists.rows[1:, FORWARD] - twists.rows[:-1, FORWARD])
        intervals = twists.times[1:] - twists.times[:-1]
        worst = max(worst, ((steps - _TWIST_STEP) / intervals).max())
    if worst <= MAX_ACCELERATION:
        return []
    message = f"the velocity changes at {worst:.0f} m/s², which no vehicle does; check its source"
    return [Finding(ODOM, "acceleration", Level.ERROR, message)]


def _lever_arm_acceleration(rates: Rates, x: float, y: float) -> Array:
    """The acceleration that a point gains from lying at (x, y) on the turning vehicle."""
    yaw_rate, yaw_acceleration = rates.values[YAW], rates.slopes[YAW]
    return np.array(
        [-yaw_acceleration * y - yaw_rate**2 * x, yaw_acceleration * x - yaw_rate**2 * y]
    )


def _moved(x: float, y: float, heading: float, forward: float, left: float) -> tuple[float, float]:
    shift_x, shift_y = in_axes(forward, left, -heading)
    return x + shift_x, y + shift_y


def _pair(vector: Array) -> tuple[float, float]:
    return float(vector[0]), float(vector[1])
