"""The oracle against what NAVSIM's own scorer returned."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from drivor_ros.core.profiles import EP, SUBSCORES
from drivor_ros.oracle import Scene, grade
from drivor_ros.oracle.collisions import NEVER

SYNTHETIC = sorted((Path(__file__).parent / "scenes").glob("*.npz"))


def check(path):
    scene, official = Scene.load(path), np.load(path)
    grades = grade(scene, official["proposals"])
    assert_allclose(grades.states, official["sim_states"], atol=1e-5)
    for column, name in enumerate(SUBSCORES):
        assert_allclose(grades.subscores[:, column], official[name], atol=1e-9, err_msg=name)
    for name in ("v2_ddc", "v2_ttc", "v2_lane_keeping", "v2_ep", "comfort_checks"):
        assert_allclose(getattr(grades, name), official[name], atol=1e-9, err_msg=name)
    assert_allclose(grades.progress, official["progress_m"], atol=1e-6)
    assert_allclose(grades.total, official["pdms"], atol=1e-9)

    areas = grades.areas
    flags = np.stack([areas.straddling, areas.off_road, areas.off_route], -1)
    assert_array_equal(flags, official["area_flags"])
    for steps, name in [
        (grades.encounters.fault, "nc_step"),
        (grades.encounters.close_call, "ttc_step"),
    ]:
        first = steps.min(1, initial=NEVER)
        assert_array_equal(np.where(first == NEVER, -1, first), official[name])

    paired = grade(scene, official["proposals"], reference_progress=grades.gated_progress[0])
    assert_allclose(paired.subscores[:, EP], official["ep_pair"], atol=1e-9)
    assert_allclose(paired.total, official["pdms_pair"], atol=1e-9)


@pytest.mark.parametrize("index", range(8))
def test_synthetic_scenes(index):
    check(SYNTHETIC[index])


@pytest.mark.parametrize("index", range(12))
def test_argoverse_scenes(shared_data, index):
    check(sorted((shared_data / "pdm").glob("av2_*.npz"))[index])
