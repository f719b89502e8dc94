"""Whether a drive's plans held real alternatives, and what came of meeting a slow truck."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from drivor_ros.control.gate import Verdict
from drivor_ros.core import vehicle
from drivor_ros.core.geometry import Array
from drivor_ros.oracle.tracking import SPEED
from drivor_ros.sim.episode import Episode
from drivor_ros.sim.world.layout import LANE_WIDTH

UNDER_WAY = 3.0  # m/s; a slower vehicle has few alternatives
SIDEWAYS = 2.5  # metres
_CAUGHT_UP = 30.0  # metres behind the truck
_FREE_BEHIND, _FREE_AHEAD = 20.0, 30.0  # metres of the left lane behind the ego and past the truck


def offers_another_path(poses: Array, winner: int) -> bool:
    """Whether any of the candidates (N, 8, 3) is far from the winner after an equal distance."""
    points, arcs = _paths(poses)
    for path, arc in zip(points, arcs, strict=True):
        distance = min(arc[-1], arcs[winner, -1])
        apart = _point_at(path, arc, distance) - _point_at(points[winner], arcs[winner], distance)
        if np.hypot(*apart) > SIDEWAYS:
            return True
    return False


def offers_a_stop(poses: Array) -> bool:
    """Whether any candidate is under half as long as the longest."""
    lengths = _paths(poses)[1][:, -1]
    return bool(lengths.min() < lengths.max() / 2)


def _paths(poses: Array) -> tuple[Array, Array]:
    points = np.pad(poses[..., :2], ((0, 0), (1, 0), (0, 0)))
    return points, np.linalg.norm(np.diff(points, axis=1, prepend=0), axis=2).cumsum(1)


def _point_at(path: Array, arc: Array, distance: float) -> Array:
    return np.array([np.interp(distance, arc, axis) for axis in path.T])


@dataclass
class Choices:
    """One entry for each plan that was made under way, and for each slow truck."""

    other_paths: list[bool] = field(default_factory=list)
    stops: list[bool] = field(default_factory=list)
    overtaken: dict[str, bool] = field(default_factory=dict)  # those met with a free lane beside
    _met: set[str] = field(default_factory=set)

    def watching(
        self, episode: Episode, verdicts: Iterator[Verdict | None]
    ) -> Iterator[Verdict | None]:
        """Passes on a drive's verdicts, one before each 0.1 s."""
        noted = None
        for verdict in verdicts:
            if verdict and verdict is not noted:
                noted, plan = verdict, verdict.decision.plan
                if len(plan.poses) > 1 and episode.state[SPEED] > UNDER_WAY:
                    self.other_paths.append(
                        offers_another_path(plan.poses, verdict.decision.chosen)
                    )
                    self.stops.append(offers_a_stop(plan.poses))
            self._note_trucks(episode)
            yield verdict

    def _note_trucks(self, episode: Episode) -> None:
        """A truck is overtaken once the ego's centre is ahead of its own, on the same avenue."""
        trucks = [a for a in episode.actors if a.kind == "truck" and not a.is_obstacle]
        here = episode.referee.along + vehicle.CENTRE
        avenue = episode.town.stretch_at(here)
        for truck in trucks if avenue.street.lanes > 1 else ():
            along, lateral_offset = map(float, episode.town.route.measure(np.array(truck.pose)))
            if not (avenue.start < along < avenue.end and abs(lateral_offset) < LANE_WIDTH / 2):
                continue
            if truck.name not in self._met and along - here < _CAUGHT_UP:
                self._met.add(truck.name)
                if _left_lane_is_free(episode, here - _FREE_BEHIND, along + _FREE_AHEAD):
                    self.overtaken[truck.name] = False
            if truck.name in self.overtaken and here > along:
                self.overtaken[truck.name] = True


def _left_lane_is_free(episode: Episode, start: float, end: float) -> bool:
    vehicles = [actor.pose for actor in episode.actors if actor.body.agent_type == "vehicle"]
    along, lateral_offset = episode.town.route.measure(np.array(vehicles))
    in_lane = np.abs(lateral_offset - LANE_WIDTH) < LANE_WIDTH / 2
    return not np.any(in_lane & (along > start) & (along < end))
