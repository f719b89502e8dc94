"""The turn command: from the command topic, else from the route, else from the parameter."""

import math
from dataclasses import dataclass

import numpy as np

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.geometry import Array, inverse, planar, to_world
from drivor_ros.core.records import SECOND, Command
from drivor_ros.core.route import LOOK_AHEAD, MAX_DISTANCE, Route, spaced
from drivor_ros.core.settings import VehicleSettings
from drivor_ros.inputs.findings import Finding, Level
from drivor_ros.inputs.odometry.history import Motion
from drivor_ros.inputs.protocols import AutowarePath, Path, String, xyz
from drivor_ros.inputs.roles import ROUTE
from drivor_ros.inputs.serialised_path import read_path
from drivor_ros.inputs.transforms import TransformTree

ENDED_WITHIN = 2.0  # metres of the last point; a plan at 20 m/s and 10 Hz is used for that far
CIRCUIT_GAP = 3.0  # metres between the ends of a route that is driven in laps
MAX_TRANSFORM_AGE = 10 * SECOND  # what tf2 keeps; some localisers correct only every few seconds
_MAX_SHOWN = 40  # characters of a command that is not understood


class _RouteError(DrivorError):
    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


@dataclass(frozen=True, eq=False)
class _PlacedRoute:
    route: Route
    frame_id: str  # the odometry's
    odometry_from_route: Array | None  # when it was placed; None if it was given on the vehicle


class RouteCommand:
    def __init__(self, transforms: TransformTree, settings: VehicleSettings) -> None:
        self._transforms, self._settings = transforms, settings
        self._points: Array = np.zeros((0, 3))
        self._frame_id = ""
        self._placed: _PlacedRoute | None = None
        self._damage = ""  # why the last route could not be read
        self._word = ""  # the last on the command topic
        self.unreadable = ""  # why what is published on route_topic cannot be read
        self.finding: Finding | None = None
        self.latest = ""

    def set_route(self, message: Path | AutowarePath | bytes) -> None:
        """Bytes are a serialised nav_msgs/Path. An empty path clears the route."""
        self._placed, self._damage = None, ""
        if not isinstance(message, bytes):
            self._frame_id, self._points = message.header.frame_id, points_of(message)
            return
        try:
            self._frame_id, self._points = read_path(message)
        except DrivorError as error:
            self._damage = f"the route's message is damaged: {error}; publish it again"

    def set_command(self, message: String) -> None:
        """It holds until the next one. An empty one hands back to the route."""
        self._word = message.data.strip().lower()

    def command(
        self, stamp: int, motion: Motion, child_frame: str, fallback: str
    ) -> tuple[Command, str]:
        """The command, and where it came from. `stamp` is on TF's clock."""
        command, source, self.finding = Command.named(fallback), "parameter", None
        try:
            if self._word:
                command, source = self._from_topic(), "command topic"
            elif problem := self.unreadable or self._damage:
                self.finding = Finding(ROUTE, "unusable", Level.ERROR, problem)
            elif len(self._points):
                command, source = self._from_route(stamp, motion, child_frame), "route"
        except _RouteError as error:
            self.finding = Finding(ROUTE, error.kind, Level.ERROR, str(error))
        self.latest = f"{command.name.lower()}, from the {source}"
        return command, source

    def _from_topic(self) -> Command:
        try:
            return Command.named(self._word)
        except DrivorError:
            message = (
                f"the command topic says {self._word[:_MAX_SHOWN]!r}; "
                "send left, straight, right or an empty string, or set command_topic"
            )
            raise _RouteError("command", message) from None

    def _from_route(self, stamp: int, motion: Motion, child_frame: str) -> Command:
        if self._placed is None or self._placed.frame_id != motion.frame_id:
            self._placed = self._place(stamp, motion, child_frame)
        route, pose = self._placed.route, motion.pose
        if (then := self._placed.odometry_from_route) is not None:
            # The localisation has corrected the odometry since. Moving one pose back is cheap.
            now = self._odometry_from_route(stamp, motion.frame_id)
            pose = to_world(planar(then @ inverse(now)), pose)

        here = route.locate(pose)
        if len(route.points) < 2:
            raise _RouteError("unusable", "the route is a single point; publish the way there")
        if here is None and not route.is_behind(pose):
            message = f"the vehicle is over {MAX_DISTANCE:g} m from the route, or faces against it"
            raise _RouteError("unusable", f"{message}; publish a new route, or an empty one")
        if here is None or route.length - here < ENDED_WITHIN:
            raise _RouteError("ended", "the route has ended; publish a new route, or an empty one")
        if route.doubles_back(here):
            message = (
                f"the route doubles back within {LOOK_AHEAD:g} m, which no command expresses; "
                "publish its points in driving order"
            )
            raise _RouteError("doubles back", message)
        return route.command_at(here)

    def _place(self, stamp: int, motion: Motion, child_frame: str) -> _PlacedRoute:
        """Moves the route into the odometry's frame."""
        if not np.isfinite(self._points).all():
            raise _RouteError("unusable", "the route has points that are not finite")
        odometry_from_route = None
        if (mount := self._mount_on_vehicle(motion.frame_id, child_frame)) is not None:
            local = _transformed(mount, self._points) - self._settings.rear_axle_offset
            points = to_world(motion.pose, np.pad(local, ((0, 0), (0, 1))))[:, :2]
        else:
            odometry_from_route = self._odometry_from_route(stamp, motion.frame_id)
            points = _transformed(odometry_from_route, self._points)
        if self._frame_id in ("", motion.frame_id):
            odometry_from_route = None
        return _PlacedRoute(_driven_as(points), motion.frame_id, odometry_from_route)

    def _mount_on_vehicle(self, odometry_frame: str, child_frame: str) -> Array | None:
        """vehicle_from_route, if the route's frame moves with the vehicle."""
        frame, vehicle = self._frame_id, self._settings.vehicle_frame
        if frame in ("", odometry_frame):
            return None
        mount = self._transforms.lookup(vehicle, frame)
        if frame == child_frame:
            return np.eye(4) if mount is None else mount
        return mount if self._transforms.newest(vehicle, frame) is None else None

    def _odometry_from_route(self, stamp: int, odometry_frame: str) -> Array:
        frames = odometry_frame, self._frame_id or odometry_frame
        transform, newest = (
            self._transforms.lookup(*frames, stamp),
            self._transforms.newest(*frames),
        )
        if transform is None or not np.isfinite(transform).all():
            message = (
                f"the route is in '{self._frame_id}', which TF does not join to the odometry's "
                f"frame; publish that transform, or the route in '{odometry_frame}'"
            )
            raise _RouteError("unusable", message)
        if newest is not None and stamp - newest > MAX_TRANSFORM_AGE:
            message = (
                f"the transform from '{self._frame_id}' to '{odometry_frame}' is "
                f"{(stamp - newest) / SECOND:.0f} s old; check the localisation"
            )
            raise _RouteError("unusable", message)
        return transform


def points_of(path: Path | AutowarePath) -> Array:
    """As an array (points, 3)."""
    entries = path.poses if hasattr(path, "poses") else path.points
    return np.array([xyz(entry.pose.position) for entry in entries]).reshape(-1, 3)


def _transformed(transform: Array, points: Array) -> Array:
    """(points, 2), seen from above."""
    return points @ transform[:2, :3].T + transform[:2, 3]


def _driven_as(points: Array) -> Route:
    """Without the noise of a standstill, and going on into a second lap if it is a circuit."""
    route = Route(points[spaced(points)])
    if route.length < 2 * LOOK_AHEAD or math.dist(route.points[0], route.points[-1]) > CIRCUIT_GAP:
        return route
    leaving = route.at(CIRCUIT_GAP) - route.points[0]
    arriving = route.points[-1] - route.at(route.length - CIRCUIT_GAP)
    if leaving @ arriving < -0.5 * CIRCUIT_GAP**2:  # there and back, which is no circuit
        return route
    next_lap = route.at(np.arange(CIRCUIT_GAP + 1, 2 * LOOK_AHEAD))
    return Route(np.concatenate([route.points, next_lap]))
