"""Samples from NAVSIM (OpenScene), read through version 1.1 of the official devkit.

The devkit's own loader keeps every log in memory, so this one opens a log at a time.
"""

import functools
import importlib.resources
import importlib.util
import lzma
import os
import pickle
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from pydantic import TypeAdapter

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.geometry import Array, to_local
from drivor_ros.core.records import POSE_INTERVAL, POSES
from drivor_ros.core.yaml_file import read_yaml
from drivor_ros.datasets.navsim_input import observation_of, sensor_config
from drivor_ros.datasets.sample import LONG_POSES, Sample
from drivor_ros.oracle import Scene, grade
from drivor_ros.oracle.scene import AGENT_STEPS, PACIFICA

_ROOT = "OPENSCENE_DATA_ROOT"
_LOG_SPLITS = "planning/script/config/training/default_train_val_test_log_split.yaml"
_FOLDERS = {"train": "trainval", "val": "trainval", "test": "test"}
_LAYERS = {"DRIVABLE_AREA": "drivable", "CARPARK_AREA": "drivable"}


class NavsimSamples:
    """The scenes of a metric cache that come from those logs: train, val or test."""

    def __init__(self, metric_cache: Path, logs: Sequence[str] = tuple(_FOLDERS)) -> None:
        if not importlib.util.find_spec("navsim") or not importlib.util.find_spec("nuplan"):
            raise DrivorError(
                "this needs the NAVSIM devkit, from github.com/autonomousvision/navsim at v1.1; "
                "PyPI's navsim is another project"
            )
        if not (root := os.environ.get(_ROOT)):
            raise DrivorError(f"set {_ROOT} to the folder with navsim_logs and sensor_blobs")
        self._root = Path(root)
        self._cache = Path(os.path.expandvars(metric_cache)).expanduser()
        splits = read_yaml(str(importlib.resources.files("navsim") / _LOG_SPLITS))
        names = TypeAdapter(list[str]).validate_python
        self._folders = {
            log: _FOLDERS[part] for part in logs for log in names(splits[f"{part}_logs"])
        }
        self._scenes = sorted(
            str(scene.parent.relative_to(self._cache))
            for log in self._folders
            for scene in (self._cache / log).glob("*/*/metric_cache.pkl")
        )
        if not self._scenes:
            raise DrivorError(
                f"{self._cache} holds no scene of the {' or '.join(logs)} logs; "
                "make it with the devkit's run_metric_caching.py"
            )

    def __len__(self) -> int:
        return len(self._scenes)

    def log(self, index: int) -> str:
        """The name of the log that a sample comes from."""
        return Path(self._scenes[index]).parts[0]

    def __iter__(self) -> Iterator[Sample]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: int) -> Sample:
        from navsim.common.dataclasses import AgentInput, SensorConfig

        log, _, token = Path(self._scenes[index]).parts
        folder = self._folders[log]
        frames = _read_log(self._root / "navsim_logs" / folder / f"{log}.pkl")
        now = [frame["token"] for frame in frames].index(token)
        frames, blobs = frames[now : now + LONG_POSES + 1], self._root / "sensor_blobs" / folder
        seen = AgentInput.from_scene_dict_list(frames, blobs, 1, sensor_config(True))
        blind = SensorConfig.build_no_sensors()
        motion = AgentInput.from_scene_dict_list(frames, blobs, len(frames), blind)
        poses = np.array([status.ego_pose for status in motion.ego_statuses])

        with lzma.open(self._cache / self._scenes[index] / "metric_cache.pkl") as file:
            cache = pickle.load(file)
        scene = scene_of(cache)
        reference = grade(scene, _reference_plan(cache)[None]).gated_progress.item()
        return Sample(observation_of(seen), to_local(poses[0], poses[None, 1:]), scene, reference)


def scene_of(cache: Any) -> Scene:
    """A devkit MetricCache as the oracle's scene."""
    ego, areas = cache.ego_state, cache.drivable_area_map
    motion = ego.dynamic_car_state
    polygons, owners = shapely.get_parts([areas[t] for t in areas.tokens], return_index=True)
    rings = [shapely.get_coordinates(polygon.exterior)[:-1] for polygon in polygons]
    layers = np.array([_LAYERS.get(kind.name, kind.name.lower()) for kind in areas.map_types])
    return Scene(
        ego_state=np.array(
            [
                *ego.rear_axle.serialize(),
                *motion.rear_axle_velocity_2d.array,
                *motion.rear_axle_acceleration_2d.array,
                *(ego.tire_steering_angle, motion.tire_steering_rate),
                *(motion.angular_velocity, motion.angular_acceleration),
            ]
        ),
        ego_dims=np.array(PACIFICA),
        **_agents(cache.observation),
        map_layer=layers[owners],
        map_on_route=np.isin(areas.tokens, cache.route_lane_ids)[owners],
        map_vertices=np.vstack(rings),
        map_offsets=np.cumsum([0, *map(len, rings)]),
        centerline=shapely.get_coordinates(cache.centerline.linestring),
    )


def _agents(observation: Any) -> dict[str, Array]:
    agents = list(observation.unique_objects.values())
    rows = {token: row for row, token in enumerate(observation.unique_objects)}
    poses = np.zeros((len(agents), AGENT_STEPS, 3))
    valid = np.zeros(poses.shape[:2], bool)
    for step in range(AGENT_STEPS):
        boxes = observation[step]
        present = [rows[token] for token in boxes.tokens]
        outlines = np.array([boxes[token] for token in boxes.tokens], object)
        # Each outline runs front left, rear left, rear right, front right, and closes.
        corners = shapely.get_coordinates(outlines).reshape(-1, 5, 2)[:, :4]
        dx, dy = (corners[:, 0] - corners[:, 1]).T
        poses[present, step] = np.column_stack([corners.mean(1), np.arctan2(dy, dx)])
        valid[present, step] = True
    velocities = np.array([agent.velocity.array for agent in agents]).reshape(-1, 1, 2)
    return {
        "agent_type": np.array([agent.tracked_object_type.name.lower() for agent in agents]),
        "agent_size": np.array([(agent.box.length, agent.box.width) for agent in agents]),
        "agent_pose": poses,
        "agent_velocity": velocities * valid[..., None],
        "agent_valid": valid,
    }


def _reference_plan(cache: Any) -> Array:
    """What the devkit's rule-based planner would drive, which sets the progress to match."""
    from navsim.evaluate.pdm_score import get_trajectory_as_array
    from nuplan.planning.simulation.trajectory.trajectory_sampling import TrajectorySampling

    sampling = TrajectorySampling(num_poses=POSES, interval_length=POSE_INTERVAL)
    states = get_trajectory_as_array(cache.trajectory, sampling, cache.ego_state.time_point)
    return to_local(cache.ego_state.rear_axle.serialize(), states[1:, :3])


@functools.lru_cache(maxsize=1)
def _read_log(path: Path) -> list[dict[str, Any]]:
    return list(pickle.loads(path.read_bytes()))
