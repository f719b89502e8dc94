"""What the oracle knows about one moment: the ego, the other road users' futures, and the map."""

import zipfile
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import IO

import numpy as np

from drivor_ros.core import vehicle
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.geometry import Array

DT = 0.1
AGENT_STEPS = 51
MOVING_TYPES = ("vehicle", "pedestrian", "bicycle")
STATIC_TYPES = ("traffic_cone", "barrier", "czone_sign", "generic_object")
LANE_LAYERS = ("lane", "lane_connector")
ROAD_LAYERS = ("roadblock", "intersection", "drivable")
PACIFICA = (vehicle.WIDTH, vehicle.FRONT, vehicle.BACK, vehicle.WHEELBASE)


@dataclass(frozen=True, eq=False)
class Scene:
    """All in one map frame, for A agents and M polygons. Step k is at 0.1 k seconds."""

    # The rear axle's x, y, heading; vx, vy, ax, ay in vehicle axes; steering angle and rate;
    # yaw rate and yaw acceleration.
    ego_state: Array  # (11,)
    ego_dims: Array  # (4,) width, rear axle to front, rear axle to back, wheelbase
    agent_type: Array  # (A,) from MOVING_TYPES and STATIC_TYPES
    agent_size: Array  # (A, 2) length, width
    agent_pose: Array  # (A, 51, 3) the box's centre x, y, heading
    agent_velocity: Array  # (A, 51, 2)
    agent_valid: Array  # (A, 51) false where the agent is absent
    map_layer: Array  # (M,) from LANE_LAYERS and ROAD_LAYERS
    map_on_route: Array  # (M,) true for the route's lanes
    map_vertices: Array  # (V, 2) of open rings without holes, in either winding
    map_offsets: Array  # (M + 1,) polygon i owns the vertices from offsets[i] to offsets[i + 1]
    centerline: Array  # (C, 2) the route

    def __post_init__(self) -> None:
        agents, polygons = np.size(self.agent_type), np.size(self.map_layer)
        self._conform("ego_state", float, 11)
        self._conform("ego_dims", float, 4)
        self._conform("agent_type", str, agents)
        self._conform("agent_size", float, agents, 2)
        self._conform("agent_pose", float, agents, AGENT_STEPS, 3)
        self._conform("agent_velocity", float, agents, AGENT_STEPS, 2)
        self._conform("agent_valid", bool, agents, AGENT_STEPS)
        self._conform("map_layer", str, polygons)
        self._conform("map_on_route", bool, polygons)
        self._conform("map_vertices", float, np.size(self.map_vertices) // 2, 2)
        self._conform("map_offsets", np.int64, polygons + 1)
        self._conform("centerline", float, max(np.size(self.centerline) // 2, 2), 2)
        self._only("agent_type", MOVING_TYPES + STATIC_TYPES)
        self._only("map_layer", LANE_LAYERS + ROAD_LAYERS)
        offsets = self.map_offsets
        if offsets[0] != 0 or offsets[-1] != len(self.map_vertices) or (np.diff(offsets) < 3).any():
            raise DrivorError(
                "a scene's map_offsets must run from 0 to the number of map_vertices, "
                "with at least 3 for each polygon"
            )
        if (self.ego_dims <= 0).any() or (self.agent_size < 0).any():
            raise DrivorError("a scene's ego_dims and agent_size must be positive")

    @classmethod
    def load(cls, file: str | Path | IO[bytes]) -> "Scene":
        """Read an `.npz` that holds the fields by name. Other arrays in it are ignored."""
        names = [field.name for field in fields(cls)]
        try:
            with np.lib.npyio.NpzFile(file) as archive:  # type: ignore[arg-type]
                arrays = {name: archive[name] for name in names if name in archive}
        except (OSError, ValueError, zipfile.BadZipFile) as error:
            raise DrivorError(f"cannot read the scene {file}: {error}") from None
        if missing := [name for name in names if name not in arrays]:
            raise DrivorError(f"the scene {file} lacks {', '.join(missing)}")
        return cls(**arrays)

    def save(self, file: str | Path | IO[bytes]) -> None:
        np.savez_compressed(file, **{f.name: getattr(self, f.name) for f in fields(self)})

    @cached_property
    def agent_is_static(self) -> Array:
        return np.isin(self.agent_type, STATIC_TYPES)

    @cached_property
    def agent_is_still(self) -> Array:
        """Static by class, or at rest when first seen: later velocities are never read."""
        first = self.agent_velocity[np.arange(len(self.agent_type)), self.agent_valid.argmax(1)]
        return self.agent_is_static | (np.hypot(first[:, 0], first[:, 1]) <= 0.05)

    def _conform(self, name: str, kind: type, *shape: int) -> None:
        try:
            array: Array = np.ascontiguousarray(getattr(self, name), kind)
        except (TypeError, ValueError) as error:
            raise DrivorError(f"a scene's {name} is malformed: {error}") from None
        if not array.size and 0 in shape:
            array = array.reshape(shape)
        if array.shape != shape:
            raise DrivorError(f"a scene's {name} must have the shape {shape}, not {array.shape}")
        if kind is float and not np.isfinite(array).all():
            raise DrivorError(f"a scene's {name} must be finite")
        object.__setattr__(self, name, array)

    def _only(self, name: str, known: tuple[str, ...]) -> None:
        if unknown := set(getattr(self, name).tolist()) - set(known):
            raise DrivorError(
                f"unknown {name} '{min(unknown)}' in a scene; choose from {', '.join(known)}"
            )
