"""Plans and odometry in, commands out. Whenever it is in doubt, it brakes."""

import enum
import math
from collections import deque
from typing import NamedTuple

from drivor_ros.control.bicycle import Bicycle, DriveCommand, State
from drivor_ros.control.follower_law import Reference, acceleration_along, curvature_to
from drivor_ros.control.follower_odometry import OdometryWatch, Sample
from drivor_ros.control.follower_settings import FollowerSettings
from drivor_ros.control.gate import MAX_STAMP_LEAD, SPEED_NOISE
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.records import SECOND
from drivor_ros.core.settings import ODOM
from drivor_ros.inputs.findings import Level
from drivor_ros.inputs.odometry.history import Estimate

PERIOD = 0.02  # seconds between commands
MAX_STEP = 0.5  # seconds between two commands; any more is a jump in time
# Each plan starts at the vehicle. One that is this far off was made from other odometry.
MAX_OFFSET = 1.5  # metres
MAX_HEADING_ERROR = 0.8  # radians
# The input checks mostly see a fault within 0.6 s, so plans whose images are younger than this may
# have been made from it. It does not steer by them while it brakes.
SUSPECT_AGE = 0.8
# The time constant of the steering, as a share of the look-ahead time. Pure pursuit turns in early,
# and so do plans made for NAVSIM's slow tracker. Without this, the two together cut corners.
STEERING_SMOOTHING = 0.45
_STEERING_SHOWS = 1.0  # m/s from which the yaw rate tells how the wheels stand
_MIN_SPEED_LEAD = 0.5  # m/s that the command may always be above the speed, to get rolling


class Mode(enum.Enum):
    DISABLED = "disabled"  # it sends nothing
    FOLLOWING = "following"
    BRAKING = "braking"
    HOLDING = "holding"  # it moves off once its input is healthy
    LATCHED = "latched"  # it holds until it is enabled again


class TrackingError(NamedTuple):
    lateral: float  # metres left of the plan's line
    longitudinal: float  # metres ahead of where the plan is by now
    heading: float


class Follower:
    """Times are nanoseconds on the clock that stamps the images and the odometry."""

    def __init__(self, settings: FollowerSettings) -> None:
        self._settings = settings
        self._bicycle = Bicycle(settings.wheelbase, settings.speed_lag, settings.steering_lag)
        self.fault = ""  # why it could not follow at present; it starts with the source
        self.cause = ""  # the fault for which it stopped following
        self.error: TrackingError | None = None  # while it follows
        self._enabled = self._following = self._latched = False
        self._latches = True
        self._halted_for = 0.0  # seconds enabled, but not following
        self._resume_in = 0.0  # seconds of healthy input that it still needs

        self._odometry = OdometryWatch(settings.odom_timeout)
        self._state: State | None = None
        self._dead_reckoning = False
        self._plan: Reference | None = None  # the newest
        self._refusal = ""  # why there is no newest plan, if one came
        # Those that it has followed, from the last that is older than SUSPECT_AGE to the newest.
        self._paths: deque[Reference] = deque()
        self._path_age = 0.0  # the newest's, counted in steps so that no jump in time changes it
        self._command: DriveCommand | None = None
        self._now: int | None = None

    @property
    def mode(self) -> Mode:
        if self._following:
            return Mode.FOLLOWING
        if self._command and self._command.speed:
            return Mode.BRAKING
        if not self._enabled:
            return Mode.DISABLED
        return Mode.LATCHED if self._latched else Mode.HOLDING

    def enable(self, wait_for_plans: bool = False) -> None:
        """It latches unless it can follow soon; with `wait_for_plans`, not before it has begun."""
        sample, limit = self._odometry.newest, self._settings.max_speed
        if self._command is None and sample and sample.state.speed > limit + SPEED_NOISE:
            raise DrivorError(
                f"the vehicle drives at {sample.state.speed:.1f} m/s and max_speed is {limit:g}"
            )
        self._enabled, self._latched, self._latches = True, False, not wait_for_plans
        self._halted_for = 0.0

    def disable(self) -> None:
        """It brakes to a stop, and then falls silent."""
        self._enabled = self._following = False

    def add_estimate(self, estimate: Estimate) -> None:
        """The newest odometry, as the input checks give it. It may be given again."""
        errors = [f.message for f in estimate.findings if f.level == Level.ERROR]
        if errors:
            self.interrupt(f"{ODOM}: {errors[0]}")
            return
        motion = estimate.motion
        x, y, heading = motion.pose.tolist()
        speed, steering = float(motion.ego.velocity[0]), 0.0
        if speed > _STEERING_SHOWS:
            steering = math.atan(self._settings.wheelbase * estimate.yaw_rate / speed)
        state = State(x, y, heading, speed, steering=steering)
        self.add_odometry(Sample(estimate.stamp, motion.frame_id, state))

    def add_odometry(self, sample: Sample) -> None:
        if problem := self._odometry.add(sample):
            self.interrupt(f"{ODOM}: {problem}")

    def add_plan(self, plan: Reference) -> None:
        if self._plan and plan.stamp < self._plan.stamp:
            self.refuse_plan("plan: it is older than the one before")
        else:
            self._plan, self._refusal = plan, ""

    def refuse_plan(self, reason: str) -> None:
        """The newest plan is withheld or unusable, so the one before is not to be driven on."""
        self._plan, self._refusal = None, reason
        self.interrupt(reason)

    def interrupt(self, reason: str) -> None:
        """Brakes for a fault. Call it for as long as the fault lasts."""
        if self._following:
            self.cause = reason
        self.fault, self._following = reason, False
        self._resume_in = self._settings.resume_after
        if reason.startswith(ODOM):
            self._dead_reckoning = True

    def step(self, now: int) -> DriveCommand | None:
        """The command for this moment. None while disabled, or until it has had odometry."""
        seconds = self._advance_clock(now)
        if self._state and self._command:
            self._state = self._bicycle.drive(self._state, self._command, seconds)
        measured = self._measure(now)
        self._supervise(now, seconds, measured)
        if measured and (self._command is None or not self._dead_reckoning):
            self._state = measured

        if self.mode == Mode.DISABLED or not self._state or not (self._command or measured):
            self._command = self.error = None
            self._paths.clear()
        else:
            self._command = self._limited(*self._pursue(self._state), self._state, seconds)
        return self._command

    def _advance_clock(self, now: int) -> float:
        """The seconds since the last step."""
        seconds = PERIOD if self._now is None else (now - self._now) / SECOND
        self._now = now
        if 0 <= seconds <= MAX_STEP:
            return seconds
        self.refuse_plan(f"clock: time has jumped by {seconds:.2f} s")
        self._odometry = OdometryWatch(self._settings.odom_timeout)
        self._halted_for += max(seconds, 0.0)
        return PERIOD

    def _measure(self, now: int) -> State | None:
        """The newest odometry carried on to the present, or None if there is none to go by."""
        sample = self._odometry.newest
        if sample is None or self._odometry.fault(now):
            return None
        state = sample.state
        if self._state and self._command:  # its own commands tell the steering with less noise
            state = state._replace(steering=self._state.steering)
        return self._bicycle.coast(state, (now - sample.stamp) / SECOND)

    def _supervise(self, now: int, seconds: float, measured: State | None) -> None:
        """Decides whether to follow."""
        if measured is None:
            fault = f"{ODOM}: {self._odometry.fault(now)}"
        else:
            fault = self._plan_fault(now, measured)

        if not fault:
            self._resume_in -= seconds
        elif self._paths or (self._plan and self._odometry.newest):
            self.interrupt(fault)
        else:
            self.fault = fault  # it is only waiting for its first input

        if not fault and self._resume_in <= 0:
            self.fault = ""
            if self._enabled and not (self._latched or self._following):
                self._move_off()
        if self._following and self._plan:
            self._take_up(self._plan, now)
            return
        self._path_age += seconds
        if self._enabled and self._latches:
            self._halted_for += seconds
            self._latched = self._halted_for > self._settings.latch_after

    def _move_off(self) -> None:
        self._following, self._latches, self._dead_reckoning = True, True, False
        self._halted_for, self.cause = 0.0, ""
        self._paths.clear()

    def _take_up(self, plan: Reference, now: int) -> None:
        paths = self._paths
        if paths and paths[-1].stamp == plan.stamp:  # the same plan, or its images ranked anew
            paths.pop()
        paths.append(plan)
        while len(paths) > 1 and paths[1].age(now) >= SUSPECT_AGE:
            paths.popleft()
        self._path_age = plan.age(now)

    def _plan_fault(self, now: int, state: State) -> str:
        plan, sample, timeout = self._plan, self._odometry.newest, self._settings.plan_timeout
        if plan is None or sample is None:
            return self._refusal or "plan: none has come"
        age = plan.age(now)
        if age > timeout:
            return f"plan: the newest is {age:.2f} s old and plan_timeout is {timeout:g} s"
        if age < -MAX_STAMP_LEAD:
            # Dropped, or it would be followed when its time came.
            self.refuse_plan(f"plan: it is stamped {-age:.2f} s in the future")
            return self._refusal
        if plan.frame_id != sample.frame_id:
            return f"plan: it is in '{plan.frame_id}' and the odometry in '{sample.frame_id}'"
        if state.speed < -SPEED_NOISE:
            return f"vehicle: it rolls backwards at {-state.speed:.1f} m/s"
        place = plan.locate(state)
        overrun = place.along - plan.length - state.speed * age
        offset = max(abs(place.lateral_offset), -place.along, overrun)
        if offset > MAX_OFFSET or abs(place.heading_error) > MAX_HEADING_ERROR:
            return (
                f"plan: the vehicle is {offset:.1f} m and "
                f"{abs(math.degrees(place.heading_error)):.0f}° off it"
            )
        return ""

    def _pursue(self, state: State) -> tuple[float, float]:
        """The acceleration and the steering angle that it wants."""
        settings = self._settings
        self.error = None
        if not self._paths:
            return -settings.stop_deceleration, state.steering

        path, age, speed = self._paths[-1], self._path_age, max(state.speed, 0.0)
        place = path.locate(state)
        acceleration = acceleration_along(path, age, place.along, speed)
        if self._following:
            ahead = place.along - path.due(age)
            self.error = TrackingError(place.lateral_offset, ahead, place.heading_error)
        else:
            # The newest plan may itself brake harder, for something in the way.
            acceleration = min(acceleration, -settings.stop_deceleration)
            path = self._paths[0]
            place = path.locate(state)

        # It steers from where the vehicle will be when the wheels have answered.
        look_ahead = max(speed * settings.look_ahead_time, settings.wheelbase)
        target = path.point(place.along + speed * settings.steering_lag + look_ahead)
        curvature = curvature_to(self._bicycle.coast(state, settings.steering_lag), target)
        return acceleration, math.atan(curvature * settings.wheelbase)

    def _limited(
        self, acceleration: float, steering: float, state: State, seconds: float
    ) -> DriveCommand:
        """The next command: a step from the last one, within the vehicle's limits."""
        limits = self._settings
        max_angle = limits.max_steering_angle
        last = self._command or DriveCommand(
            _clip(state.speed, 0.0, limits.max_speed), _clip(state.steering, -max_angle, max_angle)
        )
        if not seconds:
            return last

        speed = last.speed + seconds * min(acceleration, limits.max_acceleration)
        # A vehicle that is held back must not leap when it is let go.
        lead = max(limits.max_acceleration * limits.speed_lag, _MIN_SPEED_LEAD)
        speed = min(speed, state.speed + lead, limits.max_speed)
        speed = max(speed, last.speed - seconds * limits.max_braking, 0.0)

        smoothed = 1 - math.exp(-seconds / (STEERING_SMOOTHING * limits.look_ahead_time))
        steering = last.steering + smoothed * (
            _clip(steering, -max_angle, max_angle) - last.steering
        )
        # The wheels of a vehicle that stands are left alone.
        turn = seconds * limits.max_steering_rate if speed or last.speed else 0.0
        steering = _clip(steering, last.steering - turn, last.steering + turn)
        return DriveCommand(speed, steering, (speed - last.speed) / seconds)


def _clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)
