"""A drive by the path that a vehicle takes: input checks, planner, gate, follower and wheels."""

from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace

from drivor_ros.control.bicycle import DriveCommand
from drivor_ros.control.decision import decide
from drivor_ros.control.follower import PERIOD, Follower, Mode, TrackingError
from drivor_ros.control.follower_law import Reference
from drivor_ros.control.follower_settings import FollowerSettings
from drivor_ros.control.gate import Verdict
from drivor_ros.control.timed import TIMES
from drivor_ros.core.geometry import to_world
from drivor_ros.core.records import POSE_INTERVAL, SECOND
from drivor_ros.core.settings import ODOM, Settings, VehicleSettings
from drivor_ros.inputs.odometry.tracker import EgoTracker
from drivor_ros.oracle.scene import DT
from drivor_ros.oracle.tracking import SPEED
from drivor_ros.sim.episode import Episode, steps_in
from drivor_ros.sim.faults import Fault, FaultKind
from drivor_ros.sim.messages import STEP, stamp_at
from drivor_ros.sim.planner_side import PlannerSide, as_plan, true_context
from drivor_ros.sim.policies import Policy
from drivor_ros.sim.referee import Outcome

_STANDING = 0.05  # m/s
_COMMAND_STEP = round(PERIOD * SECOND)


@dataclass(frozen=True)
class Setup:
    interval: float = POSE_INTERVAL  # seconds between frames
    delay: float = 0.0  # seconds from an image to its plan
    fault: FaultKind | None = None
    settings: Settings = field(default_factory=Settings)
    direct: bool = False  # each winner goes straight to the oracle's tracker instead

    @property
    def follower_settings(self) -> FollowerSettings:
        """The defaults, with the time-out that a user would give a planner this slow."""
        shared = {f.name: getattr(self.settings, f.name) for f in fields(VehicleSettings)}
        timeout = max(FollowerSettings.plan_timeout, self.interval + self.delay + DT)
        return replace(FollowerSettings(**shared), plan_timeout=timeout)


@dataclass(frozen=True)
class Halt:
    """A time when the follower stopped following."""

    time: float
    reason: str


def drive_direct(episode: Episode, policy: Policy, interval: float) -> Iterator[Verdict]:
    """As `Chain.drive`, but with no input checks, no gate and no follower."""
    while not episode.outcome:
        plan = as_plan(policy(episode))
        verdict = Verdict(decide(true_context(episode), plan), plan.ranking)
        for _ in episode.follow(plan.trajectory, interval):
            yield verdict


class Chain:
    def __init__(self, episode: Episode, policy: Policy, setup: Setup) -> None:
        self._episode, self._setup = episode, setup
        cameras = setup.settings.cameras
        self.fault = Fault(setup.fault, episode.seed, cameras) if setup.fault else None
        looks = setup.fault not in (None, FaultKind.LOST_PLANS)
        self._planner = PlannerSide(episode, policy, setup.settings, looks)
        self._follower = Follower(setup.follower_settings)
        self._tracker = EgoTracker(setup.settings)  # the follower's own
        self._under_way: deque[Verdict] = deque()
        self._halted = False

        self.frames = self.passed = 0
        self.withheld: Counter[str] = Counter()  # by the source that the reason names
        self.errors: list[TrackingError] = []  # every 0.1 s while it follows
        self.halts: list[Halt] = []

    @property
    def time_to_brake(self) -> float | None:
        """From the fault to the start of the braking that lasted; None if there was none."""
        if not self.fault or self.fault.began is None or not self.halts:
            return None
        if self._follower.mode == Mode.FOLLOWING:
            return None
        return round(max(self.halts[-1].time - self.fault.began, 0.0), 2)

    def drive(self) -> Iterator[Verdict | None]:
        """Drives to the end. Yields the newest verdict before each 0.1 s."""
        episode, follower, newest = self._episode, self._follower, None
        step, steps_per_frame = 0, steps_in(self._setup.interval)
        while not episode.outcome:
            if self.fault and follower.mode == Mode.FOLLOWING:
                self.fault.watch(episode.time, episode.state[SPEED])
            if verdicts := self._sense_and_plan(frame_due=step % steps_per_frame == 0):
                self._under_way += verdicts
                newest = verdicts[-1]
            yield newest
            now = stamp_at(episode.time)
            episode.obey([self._command(time) for time in range(now, now + STEP, _COMMAND_STEP)])
            if follower.mode == Mode.LATCHED and episode.state[SPEED] < _STANDING:
                episode.referee.outcome = episode.outcome or Outcome.STOPPED
            step += 1

    def _sense_and_plan(self, frame_due: bool) -> list[Verdict]:
        silent = self.fault is not None and self.fault.loses_plans
        sensed = self._planner.sense(with_images=frame_due and not silent)
        if self.fault:
            self.fault.spoil(sensed)
        self._tracker.add(ODOM, sensed.odometry)
        if estimate := self._tracker.newest():
            self._follower.add_estimate(estimate)
        if silent:
            self._under_way.clear()
            return []
        verdicts = self._planner.plan(sensed, frame_due, self._setup.delay)
        if frame_due:
            self.frames += 1
        self.passed += sum(verdict.passed for verdict in verdicts)
        self.withheld.update(v.reason.partition(":")[0] for v in verdicts if not v.passed)
        return verdicts

    def _command(self, now: int) -> DriveCommand:
        follower, delay = self._follower, round(self._setup.delay * SECOND)
        while self._under_way and self._under_way[0].decision.context.stamp + delay <= now:
            self._deliver(self._under_way.popleft())
        # A drive starts under way, so the vehicle rolls on until the first plan is due.
        if follower.mode == Mode.DISABLED and now >= stamp_at(DT) + delay:
            follower.enable()
        command = follower.step(now)
        self._note(now)
        return command or DriveCommand(self._episode.state[SPEED], 0.0)

    def _deliver(self, verdict: Verdict) -> None:
        if not verdict.passed:
            self._follower.refuse_plan(verdict.reason)
            return
        context = verdict.decision.context
        poses = to_world(context.motion.pose, verdict.timed.poses[0])
        self._follower.add_plan(Reference(context.stamp, context.motion.frame_id, TIMES, poses))

    def _note(self, now: int) -> None:
        follower = self._follower
        halted = follower.mode not in (Mode.FOLLOWING, Mode.DISABLED)
        if halted and not self._halted:
            self.halts.append(
                Halt(round((now - stamp_at(0.0)) / SECOND, 2), follower.cause or follower.fault)
            )
        self._halted = halted
        # At these moments the odometry is new, so the follower's error is the true one.
        if follower.error and now % STEP == 0:
            self.errors.append(follower.error)
