"""A decision as a MarkerArray in the vehicle's frame, which needs no TF tree to be seen."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from drivor_ros.core import vehicle
from drivor_ros.core.geometry import Array
from drivor_ros.core.palette import WINNER, rank_colours
from drivor_ros.core.settings import Settings
from drivor_ros.outputs.decision import Decision
from drivor_ros.outputs.fields import MessageTypes, set_pose, set_time, sized

_CUBE, _LINE_STRIP, _TEXT = 1, 4, 9
_DELETE_ALL = 3
_GREY, _WHITE = (150, 156, 168), (255, 255, 255)


class Markers:
    """Kept and refilled, as PlanMessages' are. Every plan replaces every marker."""

    def __init__(self, types: MessageTypes, settings: Settings) -> None:
        self._types, self._axle = types, settings.rear_axle_offset
        self._header = types.new("std_msgs/msg/Header")
        self._header.frame_id = settings.vehicle_frame
        self._array = types.new("visualization_msgs/msg/MarkerArray")
        self._candidates: list[Any] = []
        self._winner = self._marker("winner", _LINE_STRIP, (0.3, 0.0, 0.0), WINNER, (0.0, 0.05))
        size = (vehicle.LENGTH, vehicle.WIDTH, vehicle.HEIGHT)
        self._body = self._marker(
            "vehicle", _CUBE, size, _GREY, (vehicle.CENTRE, vehicle.HEIGHT / 2)
        )
        self._body.color.a = 0.35
        self._label = self._marker(
            "label", _TEXT, (0.0, 0.0, 0.8), _WHITE, (0.0, vehicle.HEIGHT + 0.7)
        )

    def build(self, decision: Decision) -> Any:
        plan, paths = decision.plan, decision.local_paths[..., :2]
        set_time(self._header.stamp, decision.context.stamp)
        lines = sized(self._candidates, len(paths), self._new_candidate)
        colours = (rank_colours(plan) / 255).tolist()
        for index, line in enumerate(lines):
            line.id = index
            line.color.r, line.color.g, line.color.b = colours[index]
            self._fill_line(line, paths[index])
        self._fill_line(self._winner, paths[decision.chosen])
        self._label.text = f"{plan.profile.name}: {plan.scores[decision.chosen]:.2f}"
        self._array.markers = [*lines, self._winner, self._body, self._label]
        return self._array

    def cleared(self) -> Any:
        marker = self._types.new("visualization_msgs/msg/Marker")
        marker.header, marker.action = self._header, _DELETE_ALL
        self._array.markers = [marker]
        return self._array

    def _new_candidate(self) -> Any:
        return self._marker("candidates", _LINE_STRIP, (0.06, 0.0, 0.0), _WHITE, (0.0, 0.0))

    def _marker(
        self,
        namespace: str,
        kind: int,
        scale: Sequence[float],
        colour: Sequence[int],
        forward_and_up: tuple[float, float],
    ) -> Any:
        marker = self._types.new("visualization_msgs/msg/Marker")
        marker.header, marker.ns, marker.type = self._header, namespace, kind
        forward, up = forward_and_up
        set_pose(marker.pose, (self._axle[0] + forward, self._axle[1], 0.0), up)
        marker.scale.x, marker.scale.y, marker.scale.z = scale
        marker.color.r, marker.color.g, marker.color.b = np.divide(colour, 255).tolist()
        marker.color.a = 1.0
        return marker

    def _fill_line(self, line: Any, path: Array) -> None:
        points = sized(line.points, len(path), lambda: self._types.new("geometry_msgs/msg/Point"))
        for point, position in zip(points, path.tolist(), strict=True):
            point.x, point.y = position
