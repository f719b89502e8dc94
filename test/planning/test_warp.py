import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from parity.make_inputs import make_images
from vehicle import turned

from drivor_ros.core.lens import project, rays
from drivor_ros.core.rig import CAMERAS, NUPLAN_RIG
from drivor_ros.planning import EgoState, Observation, Planner
from drivor_ros.planning.fidelity import Deviation
from drivor_ros.planning.preprocess import CPU, preprocess
from drivor_ros.planning.resize import resize
from drivor_ros.planning.warp import Warp, compare

FRONT = NUPLAN_RIG["front"]
SIZE = (252, 140)
WIDE = replace(
    FRONT, width=2880, height=1860, fx=831.0, fy=831.0, cx=1439.5, cy=929.5, distortion=()
)
FISHEYE = replace(FRONT, fx=700.0, fy=700.0, distortion=(0.02, -0.01, 0.0, 0.0), fisheye=True)


def as_tensor(image):
    return torch.from_numpy(image).permute(2, 0, 1)[None]


def photograph(camera):
    """A world whose colour depends only on the direction that one looks in."""
    small = camera.resized(camera.width // 4, camera.height // 4)
    directions = rays(
        small, np.stack(np.meshgrid(np.arange(small.width), np.arange(small.height)), -1)
    )
    directions /= np.linalg.norm(directions, axis=-1, keepdims=True)
    colours = (127.5 + 120 * np.sin(14 * directions)).round().astype(np.uint8)
    return as_tensor(cv2.resize(colours, (camera.width, camera.height)))


@pytest.mark.parametrize("camera", [FRONT, WIDE, FISHEYE])
def test_projection_undoes_rays(camera):
    pixels = np.random.default_rng(0).uniform(0.1, 0.9, (50, 2)) * (camera.width, camera.height)
    projected, valid = project(camera, rays(camera, pixels))
    assert valid.all()
    np.testing.assert_allclose(projected, pixels, atol=1e-2)


def test_a_point_far_outside_the_view_does_not_fold_into_it():
    assert not project(FRONT, np.array([[1.0, 1.6, 0.0], [-1.0, 0.0, 0.0]]))[1].any()


@pytest.mark.parametrize(
    "camera",
    [
        WIDE,
        FISHEYE,
        replace(WIDE, orientation=turned(FRONT.orientation, 15)),
        replace(WIDE, orientation=turned(FRONT.orientation, 180, "x")),
    ],
)
def test_another_camera_comes_to_see_what_the_training_camera_sees(camera):
    warped = Warp(camera, FRONT, SIZE, CPU).with_bytes(photograph(camera)).float()
    expected = resize(photograph(FRONT), SIZE).float()
    assert compare(camera, FRONT).coverage == 1
    assert (warped - expected).abs().max() <= 4
    assert (resize(photograph(camera), SIZE) - expected).abs().mean() > 30


def test_fine_stripes_turn_grey_instead_of_aliasing():
    camera = replace(FRONT.resized(3840, 2160), distortion=(), fx=2400.0, fy=2400.0)
    stripes = np.zeros((2160, 3840, 3), np.uint8)
    stripes[:, ::2] = 255
    for size in (SIZE, (1148, 672)):
        # At the very edge the training resize's own filter is cut short, and lets stripes through.
        inner = Warp(camera, FRONT, size, CPU).with_bytes(as_tensor(stripes))[..., 4:-4, 4:-4]
        assert (inner.float() - 127.5).abs().max() < 4


def test_what_the_camera_cannot_see_is_counted_and_filled():
    camera = replace(FRONT, orientation=turned(FRONT.orientation, 36))
    warp = Warp(camera, FRONT, SIZE, CPU)
    warped = warp.with_bytes(torch.zeros(1, 3, 1080, 1920, dtype=torch.uint8))[0]
    assert compare(camera, FRONT).coverage == pytest.approx(0.48, abs=0.03)
    assert math.degrees(compare(camera, FRONT).misalignment) == pytest.approx(36, abs=0.1)
    assert warped[:, 70, 5].tolist() == [0, 0, 0]
    assert warped[:, 70, -5].tolist() == [124, 116, 104]


def test_the_devices_sampler_agrees_with_the_cpus():
    camera = replace(FRONT.resized(480, 270), orientation=turned(FRONT.orientation, 10))
    warp, image = Warp(camera, FRONT, SIZE, CPU), photograph(camera)
    assert (warp.sample_with_torch(image).float() - warp.sample_with_opencv(image)).abs().max() <= 1


def test_a_near_identity_warp_gives_nearly_the_plain_plan(authors_checkpoint):
    planner = Planner.load(authors_checkpoint(SIZE), "cpu", "eager", image_size=SIZE)
    frames = make_images(4)
    observation = Observation(dict(zip(CAMERAS, frames, strict=True)), EgoState((8.0, 0.0)))

    def moved_by(convert):
        images = torch.cat([convert(NUPLAN_RIG[n], frames[i]) for i, n in enumerate(CAMERAS)])
        plan = planner.plan_prepared(images, observation)
        return Deviation.between(plan, planner.plan(observation)).metres

    def warped(trained, frame):
        camera = replace(trained, cx=trained.cx + 0.05, fy=trained.fy + 0.1)
        return Warp(camera, trained, SIZE, CPU).with_bytes(as_tensor(frame))

    assert moved_by(warped) < 0.25
    assert moved_by(lambda _, f: as_tensor(cv2.resize(f, SIZE, interpolation=cv2.INTER_CUBIC))) > 1


@pytest.mark.parametrize(("degrees", "plain"), [(1.5, True), (2.5, False)])
def test_a_rig_within_tolerance_keeps_the_plain_resize(degrees, plain, tiny_config):
    images = {
        name: photograph(NUPLAN_RIG[name].resized(480, 270))[0].permute(1, 2, 0).numpy()
        for name in CAMERAS
    }
    observation = Observation(images, EgoState((0.0, 0.0)))
    rig = {"front": replace(FRONT, orientation=turned(FRONT.orientation, degrees))}
    calibrated = preprocess(replace(observation, rig=rig), tiny_config)
    assert torch.equal(calibrated, preprocess(observation, tiny_config)) == plain
