"""Work that starts on an image before its frame is complete changes no pixel, and is done once."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from vehicle import Drive, feed, new_intake, turned

from drivor_ros.core.rig import CAMERAS, NUPLAN_RIG
from drivor_ros.inputs.frame import BadImageError, FrameDecoder
from drivor_ros.inputs.preparation import FramePreparer
from drivor_ros.planning import Planner


@pytest.fixture(scope="module")
def planner(tiny_checkpoint):
    return Planner.load(tiny_checkpoint, "cpu", "eager")


@pytest.fixture
def frames():
    return feed(new_intake(), Drive().events(1.0))


@pytest.fixture
def prepared(planner, monkeypatch):
    """Fills with the camera's name for each image that is prepared."""
    names, prepare_image = [], planner.prepare_image

    def counted(name, *arguments):
        names.append(name)
        return prepare_image(name, *arguments)

    monkeypatch.setattr(planner, "prepare_image", counted)
    return names


def assert_as_in_one_step(planner, preparer, frame):
    observation, images = preparer.start(frame).result()
    expected = FrameDecoder().observation(frame)
    for name in CAMERAS:
        np.testing.assert_array_equal(observation.images[name], expected.images[name])
    assert torch.equal(images, planner.prepare(expected))


def test_an_early_image_is_prepared_once(planner, frames, prepared):
    preparer = FramePreparer(planner)
    for frame in frames[:2]:
        for name in ("front", "left", "front"):
            preparer.expect(name, frame.messages[name])
        assert_as_in_one_step(planner, preparer, frame)
    assert sorted(prepared) == sorted(2 * CAMERAS)


@pytest.mark.parametrize("lead", [1, 3, 6])
def test_a_camera_that_is_ahead_never_lends_a_later_image(planner, frames, lead):
    preparer = FramePreparer(planner)
    for frame in frames[: lead + 1]:
        preparer.expect("front", frame.messages["front"])
    for frame in frames[:2]:
        assert_as_in_one_step(planner, preparer, frame)


def test_an_image_is_prepared_again_if_its_calibration_has_changed(planner, frames):
    preparer, front = FramePreparer(planner), NUPLAN_RIG["front"]
    preparer.expect("front", frames[0].messages["front"])
    rig = {"front": replace(front, orientation=turned(front.orientation, 5))}
    assert_as_in_one_step(planner, preparer, replace(frames[0], rig=rig))


def test_a_damaged_early_image_fails_only_its_own_frame(planner, frames):
    preparer, damaged = FramePreparer(planner), frames[0].messages["left"]
    damaged.step += 1
    preparer.expect("left", damaged)
    with pytest.raises(BadImageError, match="the left image"):
        preparer.start(frames[0]).result()
    assert_as_in_one_step(planner, preparer, frames[1])
