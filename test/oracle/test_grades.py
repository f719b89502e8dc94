"""Cases that can be worked out on paper, random ones against Shapely, and bad input."""

import io
from dataclasses import fields, replace

import numpy as np
import pytest
import shapely
from numpy.testing import assert_allclose, assert_array_equal

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.profiles import DAC, EP, NC, TTC
from drivor_ros.oracle import Scene, grade
from drivor_ros.oracle.areas import footprint, locate
from drivor_ros.oracle.centerline import project
from drivor_ros.oracle.collisions import NEVER
from drivor_ros.oracle.comfort import LIMITS, comfort_checks
from drivor_ros.oracle.scene import PACIFICA

ROAD = [(-50, -5), (100, -5), (100, 5), (-50, 5)]


def scene_of(polygons=(("drivable", ROAD),), boxes=(), kind="vehicle", speed=10.0):
    """`boxes` stand still: x, y, heading, length, width."""
    boxes = np.reshape(boxes, (-1, 5))
    return Scene(
        ego_state=[0, 0, 0, speed, *[0] * 7],
        ego_dims=PACIFICA,
        agent_type=[kind] * len(boxes),
        agent_size=boxes[:, 3:],
        agent_pose=np.repeat(boxes[:, None, :3], 51, 1),
        agent_velocity=np.zeros((len(boxes), 51, 2)),
        agent_valid=np.ones((len(boxes), 51)),
        map_layer=[layer for layer, _ in polygons],
        map_on_route=[True] * len(polygons),
        map_vertices=[vertex for _, ring in polygons for vertex in ring],
        map_offsets=np.cumsum([0, *(len(ring) for _, ring in polygons)]),
        centerline=[(-50, 0), (100, 0)],
    )


def straight(*speeds):
    return np.multiply.outer(np.outer(speeds, np.arange(1, 9) / 2), (1, 0, 0))


def test_holding_speed_covers_four_seconds_of_road():
    grades = grade(scene_of(), straight(10))
    assert grades.progress == pytest.approx([40])
    assert grades.total == pytest.approx([1])


def test_progress_against_a_reference_does_not_depend_on_the_batch():
    assert grade(scene_of(), straight(10, 12), 80.0).subscores[0, EP] == pytest.approx(0.5)
    assert grade(scene_of(), straight(10, 12), 20.0).subscores[0, EP] == 1
    assert grade(scene_of(), straight(10, 12)).subscores[0, EP] < 0.9


@pytest.mark.parametrize(("kind", "nc"), [("vehicle", 0), ("traffic_cone", 0.5)])
def test_hitting_something_that_stands(kind, nc):
    grades = grade(scene_of(boxes=[(25, 0, 0, 1, 1)], kind=kind), straight(10))
    assert grades.subscores[0, [NC, TTC]].tolist() == [nc, 0]
    assert grades.encounters.fault.tolist() == [[21]]  # the bumper starts 20.45 m away


def test_a_scene_without_a_map_is_all_off_road():
    assert grade(scene_of(polygons=()), straight(10)).subscores[0, DAC] == 0


@pytest.mark.parametrize("side", range(4))
def test_a_corner_on_the_edge_is_outside(side):
    width, front, back, _ = PACIFICA
    for slack, off_road in [(0.0, True), (1e-9, False)]:
        bounds = np.array([-back, -width / 2, front, width / 2])
        bounds += np.where(np.arange(4) == side, slack, 1.0) * (-1, -1, 1, 1)
        ring = shapely.get_coordinates(shapely.box(*bounds))[:-1]
        assert locate(scene_of([("drivable", ring)]), np.zeros((1, 1, 3))).off_road == off_road


@pytest.mark.parametrize("seed", range(5))
def test_areas_agree_with_shapely_on_concave_polygons(seed):
    rng = np.random.default_rng(seed)
    angles = np.sort(rng.uniform(0, 2 * np.pi, (6, 30)))[..., None] * rng.choice([-1, 1], (6, 1, 1))
    rings = rng.uniform(5, 16, angles.shape) * np.concatenate([np.cos(angles), np.sin(angles)], -1)
    rings += rng.uniform(-8, 8, (6, 1, 2))
    poses = rng.uniform(-14, 14, (20, 41, 3))
    areas = locate(scene_of(list(zip(["lane", "roadblock"] * 3, rings, strict=True))), poses)

    points = footprint(poses, PACIFICA)
    inside = np.array(
        [shapely.contains_xy(shapely.Polygon(r), points[..., 0], points[..., 1]) for r in rings]
    )
    lanes, roads = inside[::2], inside[1::2]
    straddling = (lanes[..., :4].any(-1).sum(0) > 1) & ~lanes[..., :4].all(-1).any(0)
    assert 0 < straddling.mean() < 1
    assert_array_equal(areas.straddling, straddling)
    assert_array_equal(areas.off_road, ~roads.any(0)[..., :4].all(-1))
    assert_array_equal(areas.off_route, ~lanes.any(0)[..., 4])


@pytest.mark.parametrize("seed", range(3))
def test_contacts_agree_with_shapely(seed):
    rng = np.random.default_rng(seed)
    boxes = rng.uniform((-5, -12, -3, 0.3, 0.3), (45, 12, 3, 12, 3), (30, 5))
    plans = straight(*rng.uniform(-2, 12, 16)) + rng.normal(0, (0.3, 1, 0.3), (16, 8, 3)).cumsum(1)
    grades = grade(scene_of(boxes=boxes), plans)

    ego = shapely.polygons(footprint(grades.states[..., :3], PACIFICA)[..., :4, :])
    others = shapely.polygons([footprint(b[:3], (b[4], b[3] / 2, b[3] / 2, 1))[:4] for b in boxes])
    touching = shapely.intersects(ego[:, None], others[:, None])
    assert touching.any()
    assert_array_equal(
        grades.encounters.contact, np.where(touching.any(2), touching.argmax(2), NEVER)
    )


def test_projection_agrees_with_shapely_on_a_line_that_crosses_itself():
    rng = np.random.default_rng(0)
    line, points = rng.normal(0, 3, (200, 2)).cumsum(0), rng.normal(0, 30, (10, 50, 2))
    along, aside = project(line, points)
    expected = shapely.LineString(line), shapely.points(points)
    assert_allclose(along, shapely.line_locate_point(*expected), atol=1e-9)
    assert_allclose(np.abs(aside), shapely.distance(*expected), atol=1e-9)


def test_the_two_comfort_limits_that_no_recorded_scene_reaches():
    checks = dict(zip(LIMITS, comfort_checks(np.zeros((1, 41, 6)), 60.0)[0], strict=True))
    assert [name for name, passed in checks.items() if not passed] == [
        "lateral acceleration",
        "jerk magnitude",
    ]


def test_a_saved_scene_loads_the_same():
    scene, file = scene_of(boxes=[(25, 0, 0, 1, 1)]), io.BytesIO()
    scene.save(file)
    loaded = Scene.load(file)
    for field in fields(Scene):
        assert_array_equal(getattr(loaded, field.name), getattr(scene, field.name))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"agent_pose": np.zeros((1, 41, 3))}, r"agent_pose must have the shape \(1, 51, 3\)"),
        ({"agent_type": ["tram"]}, "unknown agent_type 'tram'"),
        ({"map_layer": ["pavement"]}, "unknown map_layer"),
        ({"map_offsets": [0, 400]}, "map_offsets"),
        ({"ego_state": [np.nan] * 11}, "ego_state must be finite"),
        ({"ego_dims": [2, 4, 1, 0]}, "must be positive"),
        ({"centerline": [(0, 0)]}, "centerline"),
        ({"agent_size": "big"}, "agent_size is malformed"),
    ],
)
def test_a_malformed_scene_is_refused(change, message):
    with pytest.raises(DrivorError, match=message):
        replace(scene_of(boxes=[(25, 0, 0, 1, 1)]), **change)


def test_a_file_that_is_no_scene_is_refused(tmp_path):
    (tmp_path / "text.npz").write_text("no")
    np.savez(tmp_path / "other.npz", ego_state=np.zeros(11))
    for name, message in [("text", "cannot read"), ("absent", "cannot read"), ("other", "lacks")]:
        with pytest.raises(DrivorError, match=message):
            Scene.load(tmp_path / f"{name}.npz")


@pytest.mark.parametrize(
    "plans", [np.zeros((8, 3)), np.zeros((0, 8, 3)), straight(np.nan), straight(1e9)]
)
def test_malformed_plans_are_refused(plans):
    with pytest.raises(DrivorError, match="plans must"):
        grade(scene_of(), plans)
