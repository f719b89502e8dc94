"""HUGSIM's observations as ours, and our plans as its waypoints.

The conventions are those of hyzhou404/HUGSIM at 62c690d. Its ego is the front camera, with x to
the right, y down and z forward, and moves as a bicycle's rear axle does.
"""

import math
from collections.abc import Mapping
from typing import TypedDict

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.geometry import Array
from drivor_ros.core.profiles import Profile
from drivor_ros.core.records import Command, EgoState, Observation
from drivor_ros.core.rig import NUPLAN_RIG, Camera

# The weights of the paper's run, as its authors give them in valeoai/HUGSIM_garage.
PUBLISHED_PROFILE = Profile("hugsim", (1, 1.6, 0, 8.1, 11.2, 2))
_PUBLISHED_SIZE = (1920, 1080)
_CAMERAS = {
    "front": "CAM_FRONT",
    "back": "CAM_BACK",
    "left": "CAM_FRONT_LEFT",
    "right": "CAM_FRONT_RIGHT",
}
_COMMANDS = {0: Command.RIGHT, 1: Command.LEFT, 2: Command.STRAIGHT}
_WHEELBASE = 2.7  # Lf + Lr in its kinematic.yaml
_VEHICLE_FROM_FRONT = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])


class _Intrinsic(TypedDict):
    W: int
    H: int
    fovx: float
    fovy: float
    cx: float
    cy: float


class _CameraParameters(TypedDict):
    v2c: Array
    intrinsic: _Intrinsic


class _Info(TypedDict):
    cam_params: Mapping[str, _CameraParameters]
    command: int
    ego_velo: float
    ego_steer: float
    accelerate: float


Message = tuple[Mapping[str, Mapping[str, Array]], _Info]  # first the images, by kind and camera


def observation_of(message: Message, cameras: tuple[str, ...], as_published: bool) -> Observation:
    """`as_published` does as the authors' client did: no calibration, and always straight on."""
    try:
        rendered, info = message
        images = {name: np.asarray(rendered["rgb"][_CAMERAS[name]]) for name in cameras}
        if as_published:
            enlarged = {name: cv2.resize(image, _PUBLISHED_SIZE) for name, image in images.items()}
            return Observation(enlarged, _ego(info), Command.STRAIGHT)
        rig = {name: _camera(info["cam_params"], _CAMERAS[name]) for name in cameras}
        if (command := _COMMANDS.get(info["command"])) is None:
            raise DrivorError(f"HUGSIM's command must be 0, 1 or 2; got {info['command']!r:.40}")
        return Observation(images, _ego(info), command, rig)
    except DrivorError:
        raise
    except KeyError as error:
        raise DrivorError(f"HUGSIM's observation lacks {error}") from None
    except (TypeError, ValueError, IndexError, ArithmeticError, cv2.error) as error:
        raise DrivorError(f"the message is not one of HUGSIM's observations: {error}") from None


def waypoints_of(trajectory: Array) -> Array:
    """(8, 2) metres to the right and forward. Its controller takes them to be 0.5 s apart."""
    return np.column_stack([-trajectory[:, 1], trajectory[:, 0]])


def _ego(info: _Info) -> EgoState:
    speed = float(info["ego_velo"])
    curvature = -math.tan(info["ego_steer"]) / _WHEELBASE  # it steers right with a positive angle
    return EgoState((speed, 0.0), (float(info["accelerate"]), speed**2 * curvature))


def _camera(parameters: Mapping[str, _CameraParameters], name: str) -> Camera:
    """It draws each camera relative to the front one, which is level whatever its `v2c` says."""
    front_from_camera = parameters["CAM_FRONT"]["v2c"] @ np.linalg.inv(parameters[name]["v2c"])
    rotation = Rotation.from_matrix(_VEHICLE_FROM_FRONT @ front_from_camera[:3, :3])
    position = _VEHICLE_FROM_FRONT @ front_from_camera[:3, 3] + NUPLAN_RIG["front"].position
    lens = parameters[name]["intrinsic"]
    width, height = int(lens["W"]), int(lens["H"])
    if not (width > 0 and height > 0 and 0 < lens["fovx"] < math.pi and 0 < lens["fovy"] < math.pi):
        raise DrivorError(f"HUGSIM's {name} needs a size, and fields of view in radians")
    return Camera(
        width,
        height,
        fx=width / (2 * math.tan(lens["fovx"] / 2)),
        fy=height / (2 * math.tan(lens["fovy"] / 2)),
        # Its renderer puts the first pixel's centre at 0.5, and we put it at 0.
        cx=lens["cx"] - 0.5,
        cy=lens["cy"] - 0.5,
        distortion=(),
        position=tuple(position),
        orientation=tuple(rotation.as_quat()),
    )
