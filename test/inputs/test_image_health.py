import functools
import json
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from image_faults import FREEZES, UNUSABLE, noisy
from street import drive

from drivor_ros.benchmark.image_faults import (
    WIRINGS,
    Moment,
    changed,
    findings,
    reencoded,
    with_clock,
    with_stuck_odometry,
)
from drivor_ros.core.rig import CAMERAS, NUPLAN_RIG
from drivor_ros.inputs.health.images import ImageHealth

LOGS = ["log-0101-scene-0005", "log-0104-scene-0007"]


def onset(moments, expected, cameras=CAMERAS):
    """When the faults were first named. They must stay so, and be the only ones."""
    found = findings(moments, cameras)
    assert found[-1].keys() == expected
    first = next(index for index, faults in enumerate(found) if faults)
    assert all(faults and faults.keys() <= expected for faults in found[first:])
    return moments[first].seconds


def then_standing(moments, seconds=1.0):
    last = moments[-1]
    times = last.seconds + np.arange(1, 1 + 10 * seconds) / 10
    return [*moments, *(replace(last, seconds=time, speed=0.0) for time in times.tolist())]


def miswired(cameras):
    return {(camera, "miswired") for camera in cameras}


@pytest.mark.parametrize("cameras", [CAMERAS, ["front"], ["front", "left", "right"]])
@pytest.mark.parametrize("yaw_rate", [0.0, 0.3])
def test_a_healthy_drive_and_the_standstill_after_it_have_no_fault(yaw_rate, cameras):
    assert not any(findings(then_standing(drive(yaw_rate), 2.0), cameras))


@pytest.mark.parametrize("fault", UNUSABLE)
def test_an_image_without_a_scene_is_named_in_its_first_frame_also_at_rest(fault):
    spoil, words = UNUSABLE[fault]
    parked = then_standing([replace(drive()[0], speed=0.0)], 0.5)
    found = findings(changed(parked, lambda m: {"back": spoil(m.images["back"])}, until=0.45))
    for faults in found[:5]:
        assert [source for source, _ in faults] == ["back"]
        assert words in next(iter(faults.values()))
    assert not found[5]


def test_one_camera_on_two_inputs_is_named_until_it_is_mended():
    parked = then_standing(drive()[:10])
    relayed = changed(parked, lambda m: {"right": reencoded(m.images["left"], 90)}, 0.45, 1.45)
    found = findings(relayed)
    assert all("duplicate of the left" in faults["right", "duplicate"] for faults in found[5:15])
    assert not any(found[:5] + found[15:])


@pytest.mark.parametrize("rate", [2, 10, 30])
@pytest.mark.parametrize("freeze", FREEZES)
def test_a_frozen_image_is_named_within_six_tenths_of_a_second(freeze, rate):
    moments = drive(seconds=1.6, rate=rate)
    still = moments[rate // 2].images["front"]
    frozen = changed(moments, lambda m: {"front": FREEZES[freeze](still, m.seconds)}, 0.49)
    assert 0.9 < onset(frozen, {("front", "frozen")}, ["front"]) <= 1.1


def test_four_stills_from_the_start_are_named():
    moments = drive(speed=11.0, seconds=0.7)
    stills = changed(moments, lambda moment: moments[0].images)
    assert onset(stills, {(camera, "frozen") for camera in CAMERAS}) == pytest.approx(0.5)


def test_a_freeze_outlasts_a_standstill_a_black_frame_and_a_jump_in_time():
    moments, health = then_standing(drive()[:10], 2.0), ImageHealth(NUPLAN_RIG)
    still = moments[0].images["left"]
    frozen = changed(moments, lambda moment: {"left": with_clock(still, moment.seconds)})
    frozen = changed(frozen, lambda moment: {"left": 0 * still}, 1.45, 1.55)
    found = findings(frozen, health=health) + findings(frozen[-1:], health=health, timeline=1)
    assert all([source for source, _ in faults] == ["left"] for faults in found[5:])
    assert findings(moments[-1:], health=health, timeline=1) == [{}]


@pytest.mark.parametrize(
    ("camera", "flicker", "metres"), [("left", 0, 15), ("left", 4, 80), ("front", 4, 20)]
)
def test_an_empty_view_gets_a_longer_way_unless_it_repeats_exactly(camera, flicker, metres):
    def field(moment):
        image = np.repeat(np.uint8([200, 90, 160, 50, 220, 50]), [54, 14, 10, 10, 5, 15])
        image = np.tile(image[:, None, None], (1, 192, 3))
        image[:36, 168:180] = round(flicker * moment.seconds * 10)  # a branch
        return {camera: image}

    moments = [replace(moment, speed=30.0) for moment in drive()]
    seconds = onset(changed(moments, field), {(camera, "frozen")}, [camera])
    assert 30 * seconds == pytest.approx(metres, abs=3)


@pytest.mark.parametrize("rate", [2, 10])
@pytest.mark.parametrize("wiring", WIRINGS)
def test_wiring_that_changes_on_the_way_is_named_in_the_next_frame(wiring, rate):
    rewire, cameras = WIRINGS[wiring]
    moments = changed(drive(seconds=1.6, rate=rate), rewire, since=0.99)
    assert onset(moments, miswired(cameras)) == pytest.approx(1.0 + 1 / rate)


@pytest.mark.parametrize("wiring", WIRINGS)
def test_wiring_that_was_always_wrong_shows_in_the_motion(wiring):
    rewire, cameras = WIRINGS[wiring]
    yaw_rate = 0.3 if wiring == "front mirrored" else 0.0  # a straight road is symmetric
    assert onset(changed(drive(yaw_rate)[:20], rewire), miswired(cameras)) < 1.5


@pytest.mark.parametrize("wiring", ["sides swapped", "front mirrored"])
def test_wrong_wiring_outlasts_a_standstill_and_its_repair_is_seen_there(wiring):
    rewire, cameras = WIRINGS[wiring]
    found = findings(changed(then_standing(drive()[:20], 2.0), rewire, 0.45, 3.45))
    assert all(faults.keys() == miswired(cameras) for faults in found[6:35])
    assert not any(found[36:])


def test_a_driver_that_restarts_mirrored_while_parked_is_seen_and_so_is_its_repair():
    rewire, cameras = WIRINGS["front mirrored"]
    parked = [replace(drive()[0], seconds=seconds, speed=0.0) for seconds in (0, 9, 9.1, 20, 20.1)]
    found = findings(changed(parked, rewire, 5, 15))
    assert (found[2].keys(), found[4]) == (miswired(cameras), {})


def test_wiring_that_is_mended_unseen_is_cleared_only_by_driving():
    rewire, cameras = WIRINGS["sides swapped"]
    health = ImageHealth(NUPLAN_RIG)
    findings(changed(drive()[:12], rewire), health=health)
    parked = then_standing([replace(drive()[0], speed=0.0)])
    assert findings(parked, health=health, timeline=1)[-1].keys() == miswired(cameras)
    assert not findings(drive()[:12], health=health, timeline=2)[-1]


def test_a_sharp_turn_at_a_low_rate_is_not_judged():
    rewire, _ = WIRINGS["front mirrored"]
    assert not any(findings(changed(drive(0.45, seconds=2.6, rate=2), rewire), ["front"]))


def test_a_camera_that_is_not_among_those_used_may_be_the_one_shown():
    moments = changed(drive()[:20], lambda moment: {"front": moment.images["back"]})
    assert onset(moments, miswired(["front"]), ["front"]) < 1.5


@pytest.mark.parametrize("cameras", [CAMERAS, ["front"]])
@pytest.mark.parametrize(("yaw_rate", "rate"), [(0.0, 2), (0.0, 30), (0.3, 10)])
def test_odometry_that_sticks_is_blamed_also_after_the_stop(yaw_rate, rate, cameras):
    moments = with_stuck_odometry(drive(yaw_rate, seconds=1.6, rate=rate), 0.49)
    assert onset(then_standing(moments), {("odom", "standstill")}, cameras) <= 1.0 + 1 / rate


def test_odometry_that_catches_up_is_believed_again():
    moments = then_standing(drive()[:10])
    found = findings([*with_stuck_odometry(moments[:-1], 0.0), moments[-1]])
    assert [list(faults) for faults in found[-2:]] == [[("odom", "standstill")], []]


def test_traffic_beside_a_standing_vehicle_does_not_blame_the_odometry():
    moments = with_stuck_odometry(drive()[:15], 0.0)
    ends = {name: moments[0].images[name] for name in ("front", "back")}
    assert not any(findings(changed(moments, lambda moment: ends)))


@functools.cache
def real_drive(folder):
    moments = []
    for frame in json.loads((folder / "frames.json").read_text())["frames"]:
        files = [folder / frame["images"][f"CAM_{letter}0"] for letter in "FBLR"]
        images = [cv2.imread(str(file), cv2.IMREAD_REDUCED_COLOR_4)[..., ::-1] for file in files]
        ego, named = frame["ego_estimated"], dict(zip(CAMERAS, map(np.array, images), strict=True))
        pose = (ego["x"], ego["y"], ego["yaw"])
        moments.append(Moment(frame["t_nominal_s"], pose, ego["speed_mps"], named))
    return moments


@pytest.mark.parametrize("gain", [1.0, 0.2])
@pytest.mark.parametrize("log", LOGS)
def test_no_frame_of_a_real_street_has_a_fault_by_day_or_at_dusk(log, gain, shared_data):
    moments = real_drive(shared_data / "data/nuplan" / log)
    lit = changed(
        moments,
        lambda m: {n: noisy(np.float32(gain) * i, seconds=m.seconds) for n, i in m.images.items()},
    )
    assert not any(findings(lit))


@pytest.mark.parametrize("log", LOGS)
def test_faults_show_on_a_real_street(log, shared_data):
    moments = real_drive(shared_data / "data/nuplan" / log)[6:12]  # from 3 s
    for wiring in ("sides swapped", "ends swapped", "front upside down"):
        rewire, cameras = WIRINGS[wiring]
        found = findings(changed(moments, rewire))[-1].keys()
        assert found
        assert found <= miswired(cameras)
    rewire, cameras = WIRINGS["front mirrored"]
    assert onset(changed(moments, rewire, since=4.0), miswired(cameras)) == 4.5
    assert onset(with_stuck_odometry(moments, 4.0), {("odom", "standstill")}) == 5.0
    still = moments[0].images["left"]
    frozen = changed(moments, lambda m: {"left": FREEZES["clock in a JPEG"](still, m.seconds)})
    assert onset(frozen, {("left", "frozen")}) == 3.5


def test_a_symmetric_view_in_a_sharp_turn_at_2_hz_is_not_taken_for_mirrored():
    """Two frames of the simulator, in which the left camera's buildings nearly change places."""
    sheet = cv2.imread(str(Path(__file__).with_name("sharp_turn.png")))[..., ::-1].copy()
    before, after = (
        dict(zip(("front", "left"), map(np.copy, np.hsplit(row, 2)), strict=True))
        for row in np.vsplit(sheet, 2)
    )
    turning = [Moment(0.0, (0, 0, 0), 4.7, before), Moment(0.5, (2.26, -0.24, -0.21), 4.7, after)]
    standing = replace(turning[1], seconds=0.6, speed=0.0)
    assert not any(findings([*turning, standing], cameras=("front", "left")))
