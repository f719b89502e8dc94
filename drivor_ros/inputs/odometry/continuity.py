"""Watches the poses one by one, for jumps, jitter and a localisation that says it is lost."""

import math
from collections import deque

from drivor_ros.core.geometry import in_axes
from drivor_ros.core.records import SECOND
from drivor_ros.core.settings import ODOM
from drivor_ros.inputs.findings import Finding, Level
from drivor_ros.inputs.odometry.sources import PoseSample

MAX_GAP = SECOND  # samples further apart are not interpolated between
JUMP = 1.0  # metres from where the last poses lead: seven times the steps of 10 cm of noise
HEADING_JUMP = 0.3  # radians
JITTER = 0.35  # metres of that distance on average: twice what 10 cm of noise gives
MAX_DEVIATION = 10.0  # metres, by the pose's own covariance: three lanes
MAX_TILT = math.radians(45)  # the steepest streets have 20°
SETTLING = SECOND // 2  # after a fault, until the poses give a velocity again
STAMP_ERROR = 0.05  # seconds of travel that a late stamp or a repeated pose can explain
_MAX_ACCELERATION = 10.0  # m/s²; about 1 g, the most that tyres give
_MAX_YAW_RATE = 1.5  # rad/s
_TOP_SPEED = 60.0  # m/s
_BASELINE = SECOND // 5  # between the two poses that give the expected velocity
_MANY_JUMPS, _MANY_JUMPS_WITHIN = 3, 3 * SECOND  # one stray pose makes two jumps
_JITTER_WEIGHT = 0.1  # of each new step in the average
_TWO_SOURCES = "Two sources may publish on odom_topic; keep one"


class Continuity:
    def __init__(self) -> None:
        self._recent: deque[PoseSample] = deque()  # of this run, reaching back one baseline
        self._speed = _TOP_SPEED  # the last that was known
        self._jumps: deque[int] = deque(maxlen=_MANY_JUMPS)
        self._jitter = 0.0
        self._faults: dict[str, tuple[int, str]] = {}  # by kind: when last seen, and the message

    def continues(self, sample: PoseSample) -> bool:
        """Takes the next sample, and tells whether it may be interpolated with the one before."""
        last = self._recent[-1] if self._recent else None
        self._check_confidence(sample, last)
        if last is None or sample.stamp - last.stamp > MAX_GAP:
            self._speed, unbroken = _TOP_SPEED, False
        else:
            unbroken = self._check_step(last, sample)
        if not unbroken:
            self._recent.clear()
        self._recent.append(sample)
        while len(self._recent) > 2 and sample.stamp - self._recent[1].stamp >= _BASELINE:
            self._recent.popleft()
        return unbroken

    def contradict(self, stamp: int, distance: float) -> None:
        """A second pose has come for a time that has one, and lies this far from it."""
        if distance > JITTER:
            message = f"two poses for one time are {distance:.1f} m apart. {_TWO_SOURCES}"
            self._faults["two sources"] = (stamp + _MANY_JUMPS_WITHIN, message)

    def findings(self, stamp: int) -> list[Finding]:
        """Faults later than the stamp count too: a plan for it would be placed wrongly by now."""
        return [
            Finding(ODOM, kind, Level.ERROR, message)
            for kind, (seen, message) in self._faults.items()
            if stamp - seen < SETTLING
        ]

    def _check_step(self, last: PoseSample, sample: PoseSample) -> bool:
        if sample.frame_id != last.frame_id:
            self._jumped(sample.stamp, f"from frame '{last.frame_id}' to '{sample.frame_id}'")
            return False
        seconds = (sample.stamp - last.stamp) / SECOND
        turn = abs(math.remainder(sample.heading - last.heading, math.tau))
        if turn > HEADING_JUMP + _MAX_YAW_RATE * seconds:
            self._jumped(sample.stamp, f"by {math.degrees(turn):.0f}°")
            return False
        surprise = self._surprise(last, sample)
        if surprise > JUMP:
            step = math.hypot(sample.x - last.x, sample.y - last.y)
            self._jumped(sample.stamp, f"by {step:.1f} m in {seconds:.2f} s")
            return False
        self._jitter += _JITTER_WEIGHT * (surprise - self._jitter)
        if self._jitter > JITTER:
            message = f"the pose jitters by {self._jitter:.1f} m. {_TWO_SOURCES}"
            self._faults["jitter"] = (sample.stamp, message)
        return True

    def _surprise(self, last: PoseSample, sample: PoseSample) -> float:
        """The metres of a step that neither driving nor a slightly wrong stamp explains."""
        first = self._recent[0]
        seconds, span = (sample.stamp - last.stamp) / SECOND, (last.stamp - first.stamp) / SECOND
        step_x, step_y = sample.x - last.x, sample.y - last.y
        manoeuvre = _MAX_ACCELERATION * seconds * (seconds + span) / 2
        if span < _BASELINE / SECOND:
            reach = self._speed * (seconds + STAMP_ERROR) + manoeuvre
            return max(math.hypot(step_x, step_y) - reach, 0.0)

        travel_x, travel_y = last.x - first.x, last.y - first.y
        self._speed = math.hypot(travel_x, travel_y) / span
        forward, left = in_axes(step_x, step_y, math.atan2(travel_y, travel_x))
        along = abs(forward - self._speed * seconds)
        along = max(along - self._speed * STAMP_ERROR, 0.0)
        return max(math.hypot(along, left) - manoeuvre, 0.0)

    def _jumped(self, stamp: int, how: str) -> None:
        self._jumps.append(stamp)
        if len(self._jumps) == _MANY_JUMPS and stamp - self._jumps[0] < _MANY_JUMPS_WITHIN:
            message = (
                f"the pose keeps jumping, last {how}. {_TWO_SOURCES}. Positions must be in metres"
            )
            # It holds until the next jump is overdue.
            self._faults["two sources"] = (stamp + (stamp - self._jumps[0]), message)
        else:
            self._faults["jump"] = (stamp, f"the localisation has just jumped {how}")

    def _check_confidence(self, sample: PoseSample, last: PoseSample | None) -> None:
        if sample.variance > 2 * MAX_DEVIATION**2 and not _drifts(sample, last):
            message = (
                f"the pose's covariance says that it may be {math.sqrt(sample.variance / 2):.0f} m "
                "off; wait for the localisation to converge, or correct its covariance"
            )
            self._faults["uncertain"] = (sample.stamp, message)
        if sample.tilt > MAX_TILT:
            message = (
                f"the pose has the vehicle leaning by {math.degrees(sample.tilt):.0f}°; join the "
                "pose's child frame to vehicle_frame in /tf_static"
            )
            self._faults["tilted"] = (sample.stamp, message)


def _drifts(sample: PoseSample, last: PoseSample | None) -> bool:
    """Dead reckoning's covariance creeps up without bound, and REP 105 allows that in `odom`."""
    if last is None or "odom" not in sample.frame_id:
        return False
    return sample.variance != last.variance and sample.variance < 2 * last.variance
