"""Our simulator behind HUGSIM's pipes, with its cameras, axes, signs and command numbers.

Run it beside `drivor hugsim FOLDER`:  python test/hugsim_stand_in.py FOLDER SEED
"""

import contextlib
import math
import os
import pickle
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from drivor_ros.core import vehicle
from drivor_ros.core.records import Command
from drivor_ros.core.rig import NUPLAN_RIG
from drivor_ros.oracle.tracking import ACCELERATION, SPEED, STEERING
from drivor_ros.sim import cameras
from drivor_ros.sim.episode import Episode

WIDTH, HEIGHT = 320, 180  # HUGSIM's are 800x450
# From HUGSIM's nuscenes_camera.yaml, rounded: its name, v2c_rot, v2c_trans, and fields of view.
CAMERAS = {
    "front": ("CAM_FRONT", (89.51, -0.70, 89.41), (0.01, 1.48, -1.73), 65.1, 39.5),
    "back": ("CAM_BACK", (89.60, 0.64, -89.47), (-0.03, 1.57, 0.04), 90.2, 58.9),
    "left": ("CAM_FRONT_LEFT", (89.01, -0.23, 34.66), (-1.01, 1.49, -1.33), 64.9, 39.4),
    "right": ("CAM_FRONT_RIGHT", (89.67, -0.91, 147.57), (1.09, 1.49, -1.28), 65.0, 39.4),
}
COMMANDS = {Command.RIGHT: 0, Command.LEFT: 1, Command.STRAIGHT: 2, Command.UNKNOWN: 2}
LEVEL = Rotation.from_quat([-0.5, 0.5, -0.5, 0.5])  # an optical frame that looks straight ahead


def camera_parameters():
    parameters = {}
    for name, angles, shift, across, down in CAMERAS.values():
        v2c = np.eye(4)
        v2c[:3, :3], v2c[:3, 3] = Rotation.from_euler("XYZ", angles, True).as_matrix(), shift
        lens = {"H": HEIGHT, "W": WIDTH, "cx": 0.515 * WIDTH, "cy": 0.52 * HEIGHT}
        lens |= {"fovx": math.radians(across), "fovy": math.radians(down)}
        parameters[name] = {"intrinsic": lens, "v2c": v2c, "l2c": np.eye(4)}
    return parameters


def rig():
    """HUGSIM's lenses and directions, at our own vehicle's mounting points."""
    parameters, drawn = camera_parameters(), {}
    front = Rotation.from_euler("XYZ", CAMERAS["front"][1], True)
    for ours, (theirs, angles, *_) in CAMERAS.items():
        lens = parameters[theirs]["intrinsic"]
        drawn[ours] = replace(
            NUPLAN_RIG[ours],
            width=WIDTH,
            height=HEIGHT,
            fx=WIDTH / 2 / math.tan(lens["fovx"] / 2),
            fy=HEIGHT / 2 / math.tan(lens["fovy"] / 2),
            cx=lens["cx"] - 0.5,
            cy=lens["cy"] - 0.5,
            distortion=(),
            orientation=(LEVEL * front * Rotation.from_euler("XYZ", angles, True).inv()).as_quat(),
        )
    return drawn


def message(images, speed=8.0, acceleration=0.0, curvature=0.0, command=Command.STRAIGHT):
    rgb = {CAMERAS[name][0]: image for name, image in images.items()}
    depth = {name: np.zeros(image.shape[:2], np.float32) for name, image in rgb.items()}
    info = {
        "ego_velo": np.float64(speed),
        "accelerate": np.float64(acceleration),
        "ego_steer": np.arctan(-2.7 * curvature),
        "command": COMMANDS[command],
        "cam_params": camera_parameters(),
    }
    return {"rgb": rgb, "depth": depth}, info


def make_pipes(folder):
    for name in ("obs_pipe", "plan_pipe"):
        with contextlib.suppress(FileExistsError):
            os.mkfifo(folder / name)


def send(folder, value):
    (folder / "obs_pipe").write_bytes(pickle.dumps(value))


def exchange(folder, value):
    send(folder, value)
    return pickle.loads((folder / "plan_pipe").read_bytes())


def poses_of(waypoints):
    """Our tracker needs the headings that HUGSIM's protocol leaves out."""
    points = np.vstack([[0, 0], np.column_stack([waypoints[:, 1], -waypoints[:, 0]])])
    forward, left = np.gradient(points, axis=0)[1:].T
    headings = [0.0]
    for dx, dy in zip(forward, left, strict=True):
        headings.append(math.atan2(dy, dx) if math.hypot(dx, dy) > 0.5 else headings[-1])
    return np.column_stack([points, headings])[1:]


def run_episode(folder, seed):
    episode = Episode(seed)
    renderer = cameras.Cameras((WIDTH, HEIGHT), rig())
    while not episode.outcome:
        state, images = episode.state, renderer.observe(episode).images
        curvature = math.tan(state[STEERING]) / vehicle.WHEELBASE
        sent = message(images, state[SPEED], state[ACCELERATION], curvature, episode.command)
        episode.step(poses_of(exchange(folder, sent)))
    send(folder, "Done")
    return episode.outcome


if __name__ == "__main__":
    make_pipes(Path(sys.argv[1]))
    print(run_episode(Path(sys.argv[1]), int(sys.argv[2])).value)
