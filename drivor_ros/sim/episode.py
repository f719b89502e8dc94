"""One seeded drive through one town."""

import contextlib
import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from drivor_ros.control.bicycle import Bicycle, DriveCommand, State
from drivor_ros.core import vehicle
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.files import scratch_folder
from drivor_ros.core.geometry import Array, to_world
from drivor_ros.core.records import Command, EgoState
from drivor_ros.core.route import Route
from drivor_ros.oracle import Scene
from drivor_ros.oracle.areas import footprint
from drivor_ros.oracle.grades import checked_plans
from drivor_ros.oracle.scene import DT, PACIFICA
from drivor_ros.oracle.tracking import HEADING, SPEED, STEPS, track
from drivor_ros.sim.referee import Outcome, Referee
from drivor_ros.sim.world.actors import Actor
from drivor_ros.sim.world.layout import draw_layout
from drivor_ros.sim.world.network import build_network
from drivor_ros.sim.world.scenes import build_scene, yaw_rate
from drivor_ros.sim.world.situations import Stage, cast
from drivor_ros.sim.world.town import Town
from drivor_ros.sim.world.traffic import Traffic

JUNCTIONS = 2
MAX_JUNCTIONS = 20
FORECAST_TIMES = np.arange(81) * DT
_FORECAST_RANGE = 90.0
_ALONG_THE_ROUTE = 0.999  # the cosine of the angle to it
# How the vehicle answers commands. The lags are those of a good drive-by-wire car.
ACTUATORS = Bicycle(vehicle.WHEELBASE, speed_lag=0.2, steering_lag=0.2)
_LIMITS = vehicle.Vehicle()


class Episode:
    """The same seed and the same plans give the same drive. Only the newest episode can run."""

    def __init__(self, seed: int, junctions: int = JUNCTIONS) -> None:
        if seed < 0:
            raise DrivorError(f"a seed must be 0 or more, not {seed}")
        if not 0 <= junctions <= MAX_JUNCTIONS:
            raise DrivorError(f"a route takes 0 to {MAX_JUNCTIONS} junctions, not {junctions}")
        self.seed = seed
        rng = np.random.default_rng(seed)
        layout = draw_layout(rng, junctions)
        with scratch_folder() as folder:
            self.town = Town(layout, build_network(layout, folder))
            self._traffic = Traffic(self.town, int(rng.integers(2**31)))
        self.route = Route(self.town.route.points)
        self.referee = Referee(self.town, self._traffic)
        speed = max(rng.uniform(-2.0, 8.0), 0.0)
        self.state = np.array([*self.town.route.poses(self.town.start), speed, 0.0, 0.0])
        self._stage = Stage(self.town, self._traffic, self.town.start + vehicle.FRONT, speed)
        self.situations, self._scripts = cast(self._stage, rng)
        self._extras: Sequence[Actor] = ()
        self._forecast: tuple[list[Actor], Array] | None = None
        self._tick()

    @property
    def time(self) -> float:
        return (len(self.referee.states) - 1) * DT

    @property
    def outcome(self) -> Outcome | None:
        """None while the drive goes on."""
        return self.referee.outcome

    @property
    def pose(self) -> Array:
        """The rear axle's x, y and heading in the town."""
        return self.state[:3]

    @property
    def ego(self) -> EgoState:
        speed, acceleration = self.state[SPEED : SPEED + 2].tolist()
        return EgoState((speed, 0.0), (acceleration, speed * yaw_rate(self.state)))

    @property
    def command(self) -> Command:
        return self.route.command(self.pose) or Command.UNKNOWN

    @property
    def actors(self) -> list[Actor]:
        return [*self._traffic.vehicles.values(), *self._stage.props.values(), *self._extras]

    def forecast(self) -> tuple[list[Actor], Array]:
        """The actors nearby, and their poses (A, 81, 3) over the next 8 s.

        It goes by what shows now, so it does not know that a leader is about to brake.
        """
        if self._forecast is None:
            near = [
                a for a in self.actors if math.dist(a.pose[:2], self.pose[:2]) < _FORECAST_RANGE
            ]
            futures = self._traffic.forecast(near, FORECAST_TIMES)
            for future, actor in zip(futures, near, strict=True):
                if actor in self._extras:
                    self._bend_with_the_route(future, actor)
            self._forecast = near, futures
        return self._forecast

    def scene(self) -> Scene:
        return build_scene(self.town, self.state, *self.forecast())

    def step(self, plan: ArrayLike, seconds: float = 0.5) -> None:
        """Follow a plan (8, 3) in the ego's frame for that long, or until the drive ends."""
        for _ in self.follow(plan, seconds):
            pass

    def follow(self, plan: ArrayLike, seconds: float) -> Iterator[None]:
        """As `step`, but pauses before each 0.1 s."""
        self._check_running()
        steps = steps_in(seconds)
        driven = track(self.state, checked_plans(np.asarray(plan)[None]), vehicle.WHEELBASE)[0]
        for state in driven[1 : steps + 1]:
            yield
            self.state = state
            self._tick()
            if self.outcome:
                break

    def obey(self, commands: Sequence[DriveCommand]) -> None:
        """Drive for 0.1 s by a controller's commands, each for an equal share of that time."""
        self._check_running()
        if not (commands and np.isfinite(commands).all()):
            raise DrivorError(f"a step needs one or more finite commands, not {commands}")
        state = State(*self.state.tolist())
        for command in commands:
            state = ACTUATORS.drive(state, _feasible(command, state.speed), DT / len(commands))
        self.state = np.array(state._replace(acceleration=(state.speed - self.state[SPEED]) / DT))
        self._tick()

    def displace(self, aside: float = 0.0, turn: float = 0.0, speed: float | None = None) -> None:
        """Move the ego to its left, turn it and set its speed: a state to recover from."""
        state = self.state.copy()
        state[: HEADING + 1] = to_world(self.pose, (0.0, aside, turn))
        state[SPEED] = state[SPEED] if speed is None else speed
        if not np.isfinite(state).all():
            raise DrivorError(f"a displacement must be finite, not {(aside, turn, speed)}")
        self.state = state

    @contextlib.contextmanager
    def joined_by(self, extras: Sequence[Actor]) -> Iterator[None]:
        """For a look and a plan, not for a step: the traffic does not know of them."""
        before, self._extras = self._forecast, extras
        if extras:
            self._forecast = None
        try:
            yield
        finally:
            self._extras, self._forecast = (), before

    def _bend_with_the_route(self, future: Array, actor: Actor) -> None:
        """An extra who drives along the route keeps its lane. Any other goes straight on."""
        route = self.town.route
        along, aside = route.measure(future[0])
        if math.cos(actor.pose[HEADING] - route.heading(along)) > _ALONG_THE_ROUTE:
            future[1:] = route.poses(along + actor.speed * FORECAST_TIMES[1:], aside)

    def _check_running(self) -> None:
        if self.outcome:
            raise DrivorError(f"the drive has already ended: {self.outcome.value}")
        self._traffic.check_running()

    def _tick(self) -> None:
        for script in self._scripts:
            next(script, None)
        self._traffic.give_way(footprint(self.pose, np.array(PACIFICA)), self.pose[HEADING])
        front = self._stage.ego_front
        for before, after in itertools.pairwise(self.town.stretches):
            if before.end + 1 < front < after.start:
                ahead = self.town.route.poses(np.arange(front, after.start + 2, 2.0))
                self._traffic.keep_clear(ahead[:, :2], self.pose[HEADING])
        self._traffic.step(self.pose)
        self._forecast = None
        self.referee.watch(self.state, self.actors)
        self._stage.ego_front = self.referee.along + vehicle.FRONT
        self._stage.ego_speed = self.state[SPEED]


def _feasible(command: DriveCommand, speed: float) -> DriveCommand:
    """As much of the command as the engine, the brakes and the steering can give."""
    slowest = max(speed - _LIMITS.max_braking * ACTUATORS.speed_lag, 0.0)
    fastest = min(speed + _LIMITS.max_acceleration * ACTUATORS.speed_lag, _LIMITS.max_speed)
    lock = _LIMITS.max_steering_angle
    return DriveCommand(
        min(max(command.speed, slowest), fastest), min(max(command.steering, -lock), lock)
    )


def steps_in(seconds: float) -> int:
    """How many of the simulator's steps one plan is followed for."""
    if not (DT <= seconds <= STEPS * DT and math.isclose(seconds / DT, round(seconds / DT))):
        raise DrivorError(
            f"a plan is followed for a multiple of {DT} s up to {STEPS * DT:g} s, not {seconds}"
        )
    return round(seconds / DT)
