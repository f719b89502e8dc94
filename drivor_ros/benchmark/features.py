"""Times what happens around the network, on small and large images, in ms for four cameras.

scripts/env python -m drivor_ros.benchmark.features
"""

import functools
import statistics
import timeit
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import cast

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from drivor_ros.benchmark.photograph import photograph
from drivor_ros.control.gate import Verdict
from drivor_ros.core.geometry import Array
from drivor_ros.core.profiles import PROFILES
from drivor_ros.core.records import EgoState, Observation, Plan
from drivor_ros.core.rig import CAMERAS, NUPLAN_RIG, Camera
from drivor_ros.core.vehicle import Vehicle
from drivor_ros.inputs import roles
from drivor_ros.inputs.frame import Frame, FrameDecoder, ImageMessage
from drivor_ros.inputs.images.raw import ENCODINGS
from drivor_ros.messages import sensors
from drivor_ros.messages.bag_types import BagTypes
from drivor_ros.messages.cdr import Serialiser, Values
from drivor_ros.model.config import ModelConfig
from drivor_ros.planning.preprocess import preprocess
from drivor_ros.viz.drawing import Drawing
from drivor_ros.viz.overlay import as_images, draw_overlay
from drivor_ros.viz.plan_report import lone_decision

SIZES = [(640, 360), (1920, 1080), (3840, 2160)]
RAW = ["rgb8", "bgr8", "bgra8", "bgr16", "bayer_rggb8", "bayer_rggb16", "uyvy", "nv21"]
_TURN = 5  # degrees from the training rig, so that each image is warped


def _milliseconds(work: Callable[[], object]) -> float:
    work()
    return 1e3 * statistics.median(timeit.repeat(work, number=1, repeat=5))


def _messages(rgb: Array) -> Iterator[tuple[str, ImageMessage]]:
    types = BagTypes()
    serialiser = Serialiser(types)

    def parse(message: bytes, kind: str) -> ImageMessage:
        return cast(ImageMessage, types.store.deserialize_cdr(message, kind))

    height, width = rgb.shape[:2]
    for name in RAW:
        encoding = ENCODINGS[name]
        step = width * encoding.channels * encoding.sample_bytes
        fields: Values = {"height": height, "width": width, "encoding": name, "step": step}
        data = np.resize(rgb, int(height * encoding.rows) * step)  # the values cost no time
        yield f"`{name}`", parse(serialiser.with_data(roles.IMAGE, fields, data), roles.IMAGE)
    for name in ("JPEG", "PNG"):
        data = cv2.imencode(f".{name}", rgb)[1]
        yield (
            name,
            parse(sensors.compressed_image(serialiser, 0, "", name, data), roles.COMPRESSED_IMAGE),
        )


def _turned(camera: Camera) -> Camera:
    turn = Rotation.from_euler("z", _TURN, degrees=True) * Rotation.from_quat(camera.orientation)
    return replace(camera, orientation=tuple(turn.as_quat()))


def _costs(size: tuple[int, int]) -> Iterator[tuple[str, float]]:
    rgb, config, rng = photograph(size), ModelConfig(), np.random.default_rng(0)
    plain = Observation(dict.fromkeys(CAMERAS, rgb), EgoState((8.0, 0.0)))
    poses = rng.normal((4, 0, 0), (1, 0.5, 0), (64, 1, 3)) * np.arange(1, 9)[:, None]
    plan = Plan(poses, rng.normal(size=(64, 6)), PROFILES["balanced"])
    decision, decoder = lone_decision(plan, plain), FrameDecoder()
    for name, message in _messages(rgb):
        frame = Frame(decision.context, dict.fromkeys(CAMERAS, message), {})
        yield f"decode {name}", _milliseconds(functools.partial(decoder.observation, frame))

    turned = replace(plain, rig={name: _turned(camera) for name, camera in NUPLAN_RIG.items()})
    yield "resize", _milliseconds(lambda: preprocess(plain, config))
    yield "rig warp", _milliseconds(lambda: preprocess(turned, config))
    images, drawing = (
        as_images(preprocess(plain, config)),
        Drawing.of(Verdict(decision, plan.ranking)),
    )
    yield "overlay", _milliseconds(lambda: draw_overlay(images, NUPLAN_RIG, drawing, Vehicle()))


def main() -> None:
    columns = [dict(_costs(size)) for size in SIZES]
    print("| |", " | ".join(f"{width}x{height}" for width, height in SIZES), "|")
    for name in columns[0]:
        print(f"| {name} |", " | ".join(f"{column[name]:.1f}" for column in columns), "|")


if __name__ == "__main__":
    main()
