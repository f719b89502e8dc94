import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from drivor_ros.core import lens, vehicle
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.geometry import to_world
from drivor_ros.core.rig import CAMERAS
from drivor_ros.sim.cameras import Cameras
from drivor_ros.sim.episode import Episode
from drivor_ros.sim.world.actors import Actor


@pytest.fixture(scope="module")
def cameras():
    return Cameras((640, 360))


def changed_by(cameras, episode, monkeypatch, before, after):
    images = []
    for actors in (before, after):
        monkeypatch.setattr(Episode, "actors", actors)
        images.append(cameras.observe(episode).images)
    return {name: (images[0][name] != images[1][name]).any(-1) for name in CAMERAS}


@pytest.mark.parametrize("name", CAMERAS)
@pytest.mark.parametrize("off_axis", [0.0, 0.55])
def test_a_cone_is_drawn_where_the_lens_model_projects_it(cameras, monkeypatch, name, off_axis):
    episode, camera = Episode(0, junctions=0), cameras.rig[name]
    episode.displace(aside=5.0)
    bearing = camera.yaw + off_axis
    place = np.array(camera.position[:2]) + 7.5 * np.array([np.cos(bearing), np.sin(bearing)])
    cone = Actor("cone", "cone", tuple(to_world(episode.pose, (*place, 0))))
    rows, columns = np.nonzero(changed_by(cameras, episode, monkeypatch, [], [cone])[name])

    tip = np.array([*place, vehicle.ROAD_Z + cone.body.height])
    (x, y), _ = lens.project(camera, tip - camera.position)
    assert rows.min() == pytest.approx(y, abs=2)
    assert columns[rows <= rows.min() + 2].mean() == pytest.approx(x, abs=2)


@pytest.mark.parametrize("cue", [{"braking": True}, {"signals": (False, True)}])
def test_lights_show_in_a_small_image(monkeypatch, cue):
    episode = Episode(0, junctions=0)
    pose = tuple(to_world(episode.pose, (25, 0, 0)))
    cars = [Actor("car", "car", pose)], [Actor("car", "car", pose, **cue)]
    assert changed_by(Cameras((196, 112)), episode, monkeypatch, *cars)["front"].sum() >= 9


def test_a_seed_always_looks_the_same_and_unlike_another(cameras):
    first, other, again = (cameras.observe(Episode(s, junctions=0)).images for s in (0, 1, 0))
    for name in CAMERAS:
        assert (first[name].shape, first[name].dtype) == ((360, 640, 3), np.uint8)
        assert_array_equal(first[name], again[name])
        assert (first[name] != other[name]).mean() > 0.5


def test_an_absurd_size_is_refused():
    with pytest.raises(DrivorError, match="sides"):
        Cameras((100_000, 10))


@pytest.mark.slow
def test_triton_can_be_imported_once_there_are_cameras():
    """torch imports it with the first model, as in `drivor record --checkpoint`."""
    pytest.importorskip("triton")
    program = "from drivor_ros.sim.cameras import Cameras; c = Cameras((8, 8)); import triton"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
