import json
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from drivor_ros.bags.drive import open_drive
from drivor_ros.core import lens, vehicle
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.geometry import to_world
from drivor_ros.core.rig import CAMERAS, NUPLAN_RIG
from drivor_ros.core.settings import Settings
from drivor_ros.model.config import ModelConfig
from drivor_ros.planning import Planner
from drivor_ros.planning.preprocess import preprocess
from drivor_ros.sim.cameras import Cameras
from drivor_ros.sim.episode import Episode
from drivor_ros.sim.rigs import cameras_for, load_rig
from drivor_ros.sim.world.actors import Actor

SMALL = ModelConfig(image_size=(196, 112))
# A fisheye of 190°, a very wide pinhole, and a polynomial that fails in the corners.
ODD_LENSES = """
front:
  image_width: 800
  image_height: 600
  camera_matrix: [240, 0, 410, 0, 240, 290, 0, 0, 1]
  distortion_model: equidistant
  distortion_coefficients: [0.02, -0.005, 0, 0]
  position: [2.0, 0.3, 1.0]
  yaw_pitch_roll: [5, 10, 3]
left: {image_width: 640, image_height: 360, horizontal_fov: 140}
right:
  image_width: 640
  image_height: 480
  camera_matrix: [400, 0, 320, 0, 400, 240, 0, 0, 1]
  distortion_model: rational_polynomial
  distortion_coefficients: [-0.3, 0.05, 0, 0, -0.01, 0.01, 0, 0]
"""


@pytest.fixture
def odd_lenses(tmp_path):
    (path := tmp_path / "odd.yaml").write_text(ODD_LENSES)
    return str(path)


def test_a_cone_is_drawn_where_each_lens_projects_it(odd_lenses, monkeypatch):
    episode, cameras = Episode(0, junctions=0), Cameras(rig=load_rig(odd_lenses, (320, 180)))
    episode.displace(aside=5.0)
    monkeypatch.setattr(Episode, "actors", [])
    empty = cameras.observe(episode).images
    assert [empty[name].shape[:2] for name in CAMERAS] == [
        (600, 800),
        (180, 320),
        (360, 640),
        (480, 640),
    ]
    assert not empty["front"][0, 0].any()  # outside the fisheye's circle
    for name, off_axis in [("front", 0.1), ("front", -1.3), ("left", 1.0), ("right", -0.6)]:
        camera = cameras.rig[name]
        bearing = camera.yaw + off_axis
        place = np.array(camera.position[:2]) + 4.0 * np.array([np.cos(bearing), np.sin(bearing)])
        cone = Actor("cone", "cone", tuple(to_world(episode.pose, (*place, 0))))
        monkeypatch.setattr(Episode, "actors", [cone])
        rows, columns = np.nonzero((cameras.observe(episode).images[name] != empty[name]).any(-1))
        tip = np.array([*place, vehicle.ROAD_Z + cone.body.height])
        (x, y), _ = lens.project(camera, tip - camera.position)
        assert rows.min() == pytest.approx(y, abs=2.5)
        assert columns[rows <= rows.min() + 2].mean() == pytest.approx(x, abs=2.5)


def test_the_warp_undoes_a_lens_and_a_pitch_but_not_a_height():
    episode = Episode(3)

    def difference(observation):
        return (preprocess(observation, SMALL).float() - usual).abs().mean()

    usual = preprocess(cameras_for(SMALL).observe(episode), SMALL).float()
    wide, raised = (
        cameras_for(SMALL, load_rig(n)).observe(episode) for n in ("wide_angle", "raised")
    )
    assert difference(wide) < 4  # grey levels
    assert difference(replace(wide, rig=None)) > 15
    assert difference(raised) > 10


def test_a_model_that_needs_no_warp_gets_the_images_that_it_gets_without_a_file(tmp_path):
    front = NUPLAN_RIG["front"]
    mount = {"position": front.position, "orientation": front.orientation}
    (file := tmp_path / "same.yaml").write_text(json.dumps({"front": mount}))
    episode = Episode(0, junctions=0)
    usual, same = (cameras_for(SMALL, r).observe(episode) for r in (None, load_rig(str(file))))
    for name in CAMERAS:
        assert_array_equal(same.images[name], usual.images[name])


def test_a_recording_states_the_cameras_that_it_was_drawn_through(drivor, odd_lenses, tmp_path):
    assert "Wrote" in drivor(
        "record", tmp_path / "bag", "--seconds", 0.5, "--calibration", odd_lenses
    )
    with open_drive(tmp_path / "bag", Settings()) as drive:
        *_, frame = drive.frames()
    for name, drawn in load_rig(odd_lenses, (640, 360)).items():
        read = frame.rig[name]
        assert (read.width, read.height, read.fisheye) == (drawn.width, drawn.height, drawn.fisheye)
        assert read.position == pytest.approx(drawn.position)
        pixels = np.array([(0.3, 0.4), (0.7, 0.6)]) * (drawn.width, drawn.height)
        assert lens.rays(read, pixels) == pytest.approx(lens.rays(drawn, pixels))


@pytest.mark.parametrize("mode", [(), ("--closed-loop",), ("--closed-loop", "--direct")])
def test_evaluation_tells_the_planner_of_the_cameras(drivor, tiny_checkpoint, monkeypatch, mode):
    class FirstFrameError(Exception):
        pass

    def stop(_, observation):
        raise FirstFrameError(observation)

    monkeypatch.setattr(Planner, "prepare", stop)
    model = ("--checkpoint", tiny_checkpoint, "--backend", "eager", "--episodes", 1)
    with pytest.raises(FirstFrameError) as stopped:
        drivor("evaluate", *model, "--calibration", "wide_angle", *mode)
    (seen,) = stopped.value.args
    height, width, _ = seen.images["front"].shape
    assert width / height == pytest.approx(4 / 3, abs=0.01)
    assert seen.rig["front"].vehicle_from_optical[2, 2] == pytest.approx(-np.sin(np.radians(8)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("back: {rectified: true}", "gives no camera a lens or a position"),
        ("front: {position: [1, 0, -1.5], yaw_pitch_roll: [0, 0, 0]}", "front: .*under the road"),
        ("left: {position: [1, 0, 1.5], yaw_pitch_roll: [-55, 0, 0]}", "left: .*looks -55° left"),
        ("front: {image_width: 8000, image_height: 4500, horizontal_fov: 80}", "2 to 4096"),
        (f"front: {{image_width: 64, image_height: 36, camera_matrix: {[0] * 9}}}", "no focal"),
    ],
)
def test_a_rig_that_cannot_be_drawn_is_refused(tmp_path, text, message):
    (file := tmp_path / "rig.yaml").write_text(text)
    with pytest.raises(DrivorError, match=message):
        Cameras(rig=load_rig(str(file)))


def test_a_calibration_that_would_have_no_effect_is_refused(drivor):
    evaluate = ("evaluate", "--calibration", "raised")
    assert "needs a model" in drivor(*evaluate, "--closed-loop", "--policy", "expert")
    assert "drop --calibration" in drivor(*evaluate, "--checkpoint", "demo", "--navsim", "cache")
