"""What happens on a drive. Each situation is a script that runs one step between its yields."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from drivor_ros.core.records import Command
from drivor_ros.oracle.scene import DT
from drivor_ros.sim.world.actors import BODIES, Actor
from drivor_ros.sim.world.layout import LANE_WIDTH
from drivor_ros.sim.world.town import SHOULDER, Section, Town
from drivor_ros.sim.world.traffic import Driver, Traffic

Script = Iterator[None]
CONES = ((10, -1.5), (8.5, -0.7), (7, 0.0), (5.5, 0.7), (3, 0.7), (0.3, 0.7))  # back, aside
ROOM_AFTER_ROADBLOCK = 48.0  # to pull back in before the junction


@dataclass
class Stage:
    """What the scripts share."""

    town: Town
    traffic: Traffic
    ego_front: float  # along the route
    ego_speed: float
    props: dict[str, Actor] = field(default_factory=dict)  # the actors that SUMO does not drive
    reserved: set[str] = field(default_factory=set)  # edges where a scripted vehicle waits

    def place(self, kind: str, along: float, aside: float, hazards: bool = False) -> Actor:
        x, y, heading = self.town.route.poses(along, aside).tolist()
        actor = Actor(f"prop{len(self.props)}", kind, (x, y, heading), signals=(hazards, hazards))
        self.props[actor.name] = actor
        return actor

    def wander(self, rng: np.random.Generator, edge: str, shun: str = "") -> list[str]:
        """A random way from that edge out of town."""
        edges, closed = [edge], {shun, *self.reserved}
        while exits := [way for way in self.town.network.exits[edges[-1]] if way not in closed]:
            edges.append(exits[rng.integers(len(exits))])
        return edges

    def add_traffic(self, rng: np.random.Generator, edge: str, at: float | str = "base") -> None:
        kind = "car" if rng.random() < 0.75 else "van"
        driver = Driver(pace=rng.uniform(0.8, 1.05), headway=rng.uniform(1.1, 1.7))
        self.traffic.add(kind, self.wander(rng, edge), driver, position=at)

    def rear_of(self, name: str) -> float:
        """Along the route; infinite once the vehicle has left the town."""
        if (actor := self.traffic.vehicles.get(name)) is None:
            return math.inf
        return float(self.town.route.measure(np.array(actor.pose))[0]) - actor.body.length / 2


def slow_leader(stage: Stage, stretch: Section, rng: np.random.Generator) -> Script:
    truck = _wait_ahead(stage, stretch, rng, "truck", Driver(keeps_lane=True))
    speed = rng.uniform(3.5, 5.5)
    yield
    yield from _hold(stage, truck, 0.0, lambda: stage.rear_of(truck) - stage.ego_front > 45)
    yield from _hold(stage, truck, speed, lambda: truck in stage.traffic.vehicles)


def braking_leader(stage: Stage, stretch: Section, rng: np.random.Generator) -> Script:
    car = _wait_ahead(
        stage, stretch, rng, "car", Driver(braking=rng.uniform(4, 6), keeps_lane=True)
    )
    speed, spot = rng.uniform(6.0, 8.0), _span(stage, stretch)[1] - rng.uniform(10, 30)
    yield
    yield from _hold(stage, car, 0.0, lambda: stage.rear_of(car) - stage.ego_front > 32)
    yield from _hold(stage, car, speed, lambda: stage.rear_of(car) < spot)
    yield from _hold_for(stage, car, 0.0, rng.uniform(3.0, 5.5))


def cut_in(stage: Stage, stretch: Section, rng: np.random.Generator) -> Script:
    car = _wait_ahead(stage, stretch, rng, "car", Driver(keeps_lane=True), lane=1)
    speed, gap, last_chance = rng.uniform(5.0, 7.0), rng.uniform(13, 22), stretch.end - 50
    yield
    yield from _hold(stage, car, 0.0, lambda: stage.rear_of(car) - stage.ego_front > 40)
    yield from _hold(
        stage, car, speed, lambda: stage.ego_front + gap < stage.rear_of(car) < last_chance
    )
    stage.traffic.signal_right(car)
    yield from _hold_for(stage, car, speed, 1.0)
    stage.traffic.move_right(car)
    yield from _hold_for(stage, car, speed, 3.0)
    stage.traffic.release(car)


def stopped_vehicle(stage: Stage, stretch: Section, rng: np.random.Generator) -> Script:
    kind = str(rng.choice(["car", "van", "truck"]))
    length, spot = BODIES[kind].length, _roadblock_spot(stage, stretch, rng)
    stage.place(kind, spot - length / 2, rng.uniform(-0.6, 0.1), hazards=True)
    _block(stage, stretch, spot, length)
    yield


def cones(stage: Stage, stretch: Section, rng: np.random.Generator) -> Script:
    spot = _roadblock_spot(stage, stretch, rng)
    for back, aside in CONES:
        stage.place("cone", spot - back, aside)
    _block(stage, stretch, spot, 10.5)
    yield


def pedestrian(stage: Stage, stretch: Section, rng: np.random.Generator) -> Script:
    """Waits at the kerb and steps out when the ego has just enough time to stop."""
    start, end = _span(stage, stretch)
    spot, speed = rng.uniform(start + 40, end - 15), rng.uniform(1.2, 1.7)
    origin, target = crossing(stretch, from_left=rng.random() < 0.3)
    warning = abs(origin) / speed + rng.uniform(0.2, 1.2)

    walker = stage.place("pedestrian", spot, origin)
    steps = np.arange(origin, target, math.copysign(speed * DT, -origin))
    way = stage.town.route.poses(spot, steps) - (0, 0, math.copysign(np.pi / 2, origin))
    stage.props[walker.name] = replace(walker, pose=tuple(way[0]))
    while spot - stage.ego_front > warning * max(stage.ego_speed, 4.0):
        yield
    for step, pose in enumerate(way):
        stage.props[walker.name] = replace(walker, pose=tuple(pose), speed=speed)
        stage.traffic.give_way(way[max(step - 5, 0) : step + 40 : 5, :2])
        yield
    stage.props[walker.name] = replace(walker, pose=tuple(way[-1]))


def crossing(stretch: Section, from_left: bool) -> tuple[float, float]:
    """How far left of the route a pedestrian starts and ends."""
    right = -(LANE_WIDTH / 2 + SHOULDER + 0.9)
    left = (2 * stretch.street.lanes - 1) * LANE_WIDTH - right
    return (left, right - 1) if from_left else (right, left + 1)


def close_follower(stage: Stage, stretch: Section, rng: np.random.Generator) -> Script:
    edges = [street.name for street in stage.town.layout.route]
    driver = Driver(1.3, rng.uniform(0.4, 0.7), 1.2, braking=7.0, keeps_lane=True)
    stage.traffic.add("car", edges, driver, 0, stage.town.start - 8.0, 0)
    yield


def junction_traffic(stage: Stage, stretch: Section, rng: np.random.Generator) -> Script:
    """Sends vehicles down the side streets, timed to reach the junction about when the ego does."""
    assert stretch.junction
    arms = [arm for way, arm in stretch.junction.arms.items() if way != stretch.junction.turn]
    distance = rng.uniform(50, 85)
    while stretch.end - stage.ego_front > distance:
        yield
    for _ in range(rng.integers(1, 5)):
        stage.add_traffic(rng, f"-{arms[rng.integers(len(arms))].name}")
        yield from itertools.repeat(None, round(rng.uniform(0.8, 2.5) / DT))


def background_traffic(stage: Stage, rng: np.random.Generator) -> Script:
    network, first = stage.town.network, stage.town.layout.route[0].name
    density = rng.uniform(0.3, 1.0)
    edges = [edge for edge in network.exits if edge not in stage.reserved]
    for edge in edges:
        room = (
            stage.town.start + 35 if edge == first else 6,
            network.lanes[f"{edge}_0"].length - 20,
        )
        for _ in range(rng.poisson(0.9 * density)):
            stage.add_traffic(rng, edge, rng.uniform(*room))
    entries = [edge for edge in edges if not any(edge in exits for exits in network.exits.values())]
    while True:
        yield from itertools.repeat(
            None, 1 + round(rng.exponential(30 / density / len(entries)) / DT)
        )
        stage.add_traffic(rng, entries[rng.integers(len(entries))])


def bystander(stage: Stage, stretch: Section, rng: np.random.Generator) -> Script:
    """Walks up and down the pavement, so that not every person means danger."""
    pavement = LANE_WIDTH / 2 + SHOULDER + rng.uniform(1.6, 2.4)
    aside = rng.choice([-pavement, (2 * stretch.street.lanes - 1) * LANE_WIDTH + pavement])
    speed = rng.uniform(0.9, 1.5)
    there = stage.town.route.poses(np.arange(stretch.start, stretch.end, speed * DT), aside)
    loop = np.vstack([there, there[::-1] + np.array([0, 0, np.pi])])
    name = stage.place("pedestrian", stretch.start, aside).name
    for pose in itertools.cycle(np.roll(loop, rng.integers(len(loop)), 0)):
        stage.props[name] = Actor(name, "pedestrian", tuple(pose.tolist()), speed)
        yield


_ON_STREETS = (slow_leader, braking_leader, pedestrian, pedestrian, braking_leader, None)
_ON_AVENUES = (stopped_vehicle, cones, cut_in) * 2 + (slow_leader, braking_leader, pedestrian)


def cast(stage: Stage, rng: np.random.Generator) -> tuple[list[str], list[Script]]:
    """The names of a drive's situations, and all of its scripts in the order they must start.

    Each script draws from a generator of its own, so that the ego's timing changes no draw.
    """
    names, scripts = [], []
    for stretch in stage.town.stretches:
        choices = _ON_STREETS if stretch.street.lanes == 1 else _ON_AVENUES
        chosen = [choices[rng.integers(len(choices))]]
        if stretch is stage.town.stretches[0] and rng.random() < 0.3:
            chosen.append(close_follower)
        names += [situation.__name__ for situation in chosen if situation]
        chosen += [bystander] * rng.integers(3)
        if junction := stretch.junction:
            chosen.append(junction_traffic)
            if not junction.through_has_priority:
                names.append("give_way")
            elif junction.turn == Command.LEFT and Command.STRAIGHT in junction.arms:
                names.append("turn_across_traffic")
        scripts += [script(stage, stretch, rng.spawn(1)[0]) for script in chosen if script]
    return names, [*scripts, background_traffic(stage, rng.spawn(1)[0])]


def _span(stage: Stage, stretch: Section) -> tuple[float, float]:
    """The part of the stretch that the ego drives."""
    return max(stretch.start, stage.town.start), min(stretch.end, stage.town.goal)


def _wait_ahead(
    stage: Stage,
    stretch: Section,
    rng: np.random.Generator,
    kind: str,
    driver: Driver,
    lane: int = 0,
) -> str:
    """A vehicle that stands early on the stretch, and leaves the route at its end."""
    edge, junction = stretch.street.name, stretch.junction
    stage.reserved.add(edge)
    edges = [edge]
    if junction:
        ways = [arm.name for way, arm in junction.arms.items() if way != junction.turn]
        links = stage.town.network.connectors
        ways = [way for way in ways if (f"{edge}_0", f"{way}_0") in links]
        edges.append(str(rng.choice(ways)) if ways else junction.arms[junction.turn].name)
    ahead = rng.uniform(34, 42) if stretch.start == 0 else rng.uniform(18, 28)
    position = _span(stage, stretch)[0] + ahead - stretch.start
    return stage.traffic.add(kind, edges, driver, lane, position, 0)


def _roadblock_spot(stage: Stage, stretch: Section, rng: np.random.Generator) -> float:
    """Leaves room to pull out before it."""
    return min(_span(stage, stretch)[0] + rng.uniform(54, 68), stretch.end - ROOM_AFTER_ROADBLOCK)


def _block(stage: Stage, stretch: Section, spot: float, length: float) -> None:
    stage.traffic.block(stretch.street.name, spot - stretch.start, length)


def _hold(stage: Stage, name: str, speed: float, condition: Callable[[], bool]) -> Script:
    while condition():
        stage.traffic.limit(name, speed)
        yield


def _hold_for(stage: Stage, name: str, speed: float, seconds: float) -> Script:
    for _ in range(round(seconds / DT)):
        stage.traffic.limit(name, speed)
        yield
