"""Matching, jumps in time, and what is said about late, slow and silent inputs."""

import functools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from vehicle import (
    Drive,
    acceleration,
    feed,
    image,
    nanoseconds,
    new_intake,
    odometry,
    pattern,
    problems,
)

from drivor_ros.control.gate import first_fault
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.rig import CAMERAS
from drivor_ros.core.settings import Settings
from drivor_ros.inputs.intake import Intake
from drivor_ros.inputs.stamps import stamp_of
from drivor_ros.inputs.sync import BuiltInMatcher


def message_filters_matcher():
    pytest.importorskip("message_filters")
    from drivor_ros.ros.planner.libraries import MessageFiltersMatcher

    return MessageFiltersMatcher


@pytest.fixture(scope="module", params=["built-in", "message_filters"])
def matcher(request):
    return BuiltInMatcher if request.param == "built-in" else message_filters_matcher()


def stamps(frame):
    return np.array([stamp_of(frame.messages[name]) for name in CAMERAS])


def seconds(frames):
    return [round(frame.context.stamp / 1e9, 3) for frame in frames]


def without(events, name, during=(0, np.inf)):
    return [e for e in events if e[1] != name or not during[0] <= e[0] < during[1]]


@pytest.mark.parametrize("rate", [2, 10, 60])
def test_every_frame_is_used_and_nothing_is_wrong(matcher, rate):
    intake = new_intake(matcher())
    frames = feed(intake, Drive(camera_rate=rate, odometry_rate=120).events(3))
    assert len(frames) == 3 * rate
    assert all(np.ptp(stamps(frame)) == 0 for frame in frames)
    assert problems(intake, 3.0) == {}


@pytest.mark.parametrize("joined_at", [0.0, 0.012, 0.03])
def test_cameras_that_fire_in_turn_give_their_nearest_frames(matcher, joined_at):
    offsets = dict(zip(CAMERAS, (0.0, 0.008, 0.016, 0.035), strict=True))
    times = np.cumsum([0, *[0.1, 0.1, 0.05] * 11])
    events = [e for e in Drive().events(3) if e[1] == "odom"]
    for index, time in enumerate(times):
        events += [
            (time + o, n, image(pattern(n, index), 100 + time + o)) for n, o in offsets.items()
        ]
    intake = new_intake(matcher())
    frames = feed(intake, sorted((e for e in events if e[0] >= joined_at), key=lambda e: e[0]))
    assert len(frames) >= len(times) - 2
    assert {np.ptp(stamps(frame)) for frame in frames[3:]} == {nanoseconds(0.035)}
    assert problems(intake, 3.0) == {}


@settings(max_examples=25)
@given(
    st.sampled_from([2, 5, 12, 30, 60]),
    st.lists(st.floats(0, 0.99), min_size=4, max_size=4),
    st.lists(st.floats(0, 0.3), min_size=4, max_size=4),
    st.integers(0, 99),
)
def test_free_running_cameras_with_delays_and_losses(matcher, rate, phases, delays, seed):
    offsets = {name: phase / rate for name, phase in zip(CAMERAS, phases, strict=True)}
    delayed = {name: offsets[name] + delay for name, delay in zip(CAMERAS, delays, strict=True)}
    drive = Drive(
        camera_rate=rate, odometry_rate=2 * rate, size=(8, 4), stamp_offsets=offsets, delays=delayed
    )
    random = np.random.default_rng(seed)
    events = [e for e in drive.events(40 / rate) if e[1] == "odom" or random.random() > 0.03]
    matched = np.array([stamps(frame) for frame in feed(new_intake(matcher()), events)])
    assert len(matched) >= 25
    assert (np.diff(matched, axis=0) > 0).all(), "an image was used twice, or time went back"
    assert (np.ptp(matched[3:], axis=1) < 1e9 / rate).all()


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 40), st.integers(1, 12)), max_size=80))
def test_both_matchers_form_the_same_sets(arrivals):
    ours, theirs = BuiltInMatcher(), message_filters_matcher()()
    for number, (index, stamp, slop) in enumerate(arrivals):
        if stamp > max(ours.queues[index], default=-1):
            assert ours.add(index, stamp, number, slop, 4) == theirs.add(
                index, stamp, number, slop, 4
            )


def test_late_cameras_get_the_pose_of_their_own_time(matcher):
    drive = Drive(odometry_rate=200, delays=dict.fromkeys(CAMERAS, 0.6))
    intake = new_intake(matcher())
    frames = feed(intake, [e for e in drive.events(3) if e[0] < 3])
    np.testing.assert_allclose([f.context.motion.pose[0] for f in frames], np.arange(24), atol=1e-6)
    assert "0.60 s later" in problems(intake, 3.0)["front", "late"].message


def test_late_odometry_is_waited_for(matcher):
    frames = feed(new_intake(matcher()), Drive(delays={"odom": 0.25}).events(2))
    np.testing.assert_allclose([f.context.motion.pose[0] for f in frames], np.arange(20), atol=1e-6)


@pytest.mark.parametrize(("length", "rate"), [(10, 10), (0.8, 10), (5, 2)])
def test_a_bag_that_loops_plans_from_its_first_frame(matcher, length, rate):
    intake, events = new_intake(matcher()), Drive(camera_rate=rate).events(length)
    first, second = feed(intake, events), feed(intake, events, since=length)
    assert seconds(second) == seconds(first)
    assert second[0].context.timeline == intake.timeline == 1
    assert second[1].context.motion.ego.acceleration == pytest.approx((0, 0), abs=1e-6)


@pytest.mark.parametrize("name", ["back", "odom"])
def test_one_late_message_resets_nothing(matcher, name):
    events = Drive().events(6)
    straggler = next(event for event in events if event[1] == name)
    events.insert(len(events) // 2, (3.0, *straggler[1:]))
    intake = new_intake(matcher())
    assert len(feed(intake, events)) == 60
    assert (intake.timeline, intake.streams[name].skipped) == (0, {"out of order": 1})


@pytest.mark.parametrize("name", ["front", "odom"])
def test_one_wild_stamp_does_not_block_the_rest(matcher, name):
    events = Drive().events(4)
    [message for _, source, message in events if source == name][15].header.stamp.sec += 10_000
    assert len(feed(new_intake(matcher()), events)) >= 38


def test_a_pause_or_a_leap_forward_leaves_no_trace(matcher):
    intake = new_intake(matcher())
    feed(intake, Drive().events(2))
    assert ("front", "silent") in problems(intake, 9.0)
    frames = feed(intake, Drive(speed=3).events(2, since=50), since=-40)
    assert len(frames) == 20
    assert all(f.context.motion.ego.velocity == pytest.approx((3, 0)) for f in frames)
    assert all(f.context.motion.ego.acceleration == pytest.approx((0, 0), abs=1e-6) for f in frames)
    assert problems(intake, 12.0) == {}


@pytest.mark.parametrize("name", ["back", "odom"])
def test_a_silent_input_is_named_and_nothing_stands_in_for_it(matcher, name):
    intake, events = new_intake(matcher()), without(Drive().events(8), name, (2, 5))
    frames = feed(intake, [e for e in events if e[0] < 3.5])
    assert list(problems(intake, 3.5)) == [(name, "silent")]
    frames += feed(intake, [e for e in events if e[0] >= 3.5])
    assert not [time for time in seconds(frames) if 102.1 < time < 104.9]
    assert seconds(frames)[-1] == 107.9
    assert problems(intake, 8.0) == {}


@pytest.mark.parametrize(("name", "offset"), [("left", 37), ("front", -37), ("odom", 37)])
def test_another_clock_is_measured_and_the_remedy_works(matcher, name, offset):
    events, intake = Drive(stamp_offsets={name: offset}).events(1.5), new_intake(matcher())
    assert feed(intake, events) == []
    remedy = problems(intake, 1.5)[name, "clock"].message.partition("time_offsets to ")[2]
    assert len(feed(new_intake(matcher(), time_offsets=remedy), events)) == 15


def test_a_camera_that_slows_or_loses_frames_is_named():
    intake, drive = new_intake(), Drive(camera_rate=30, size=(640, 360))
    events = drive.events(3)
    lost = {"left": lambda t: t > 1 and round(t * 30) % 6, "back": lambda t: round(t * 30) % 7 > 3}
    feed(intake, [e for e in events if not (e[1] in lost and lost[e[1]](e[0]))])
    found = problems(intake, 3.0)
    assert "5.0 Hz, down from 30.0" in found["left", "slow"].message
    assert "fastdds.xml" in found["back", "lossy"].message


def test_stamps_that_stand_still_are_named():
    intake, events = new_intake(), Drive().events(1)
    for _, name, message in events:
        if name == "right":
            message.header.stamp.sec = message.header.stamp.nanosec = 0
    assert feed(intake, events) == []
    assert "stamp is frozen" in problems(intake, 1.0)["right", "repeated"].message


def test_a_damaged_frame_is_skipped_counted_and_named():
    intake, events = new_intake(), Drive().events(1)
    [message for _, name, message in events if name == "left"][4].encoding = "32FC1"
    assert 100.4 not in seconds(frames := feed(intake, events))
    assert len(frames) == 9
    assert "32FC1" in problems(intake, 1.0)["left", "damaged"].message
    assert intake.metrics(1.0)["left"]["skipped (damaged)"] == 1


def test_one_camera_on_two_inputs_is_caught():
    topics = {"front": "/a", "back": "/b", "left": "/c", "right": "/c", "odom": "/o"}
    with pytest.raises(DrivorError, match="left and right cameras are both on /c"):
        Intake(Settings(), topics, 0.0)


@pytest.mark.parametrize("cameras", [["front"], ["front", "left", "right"]])
def test_the_cameras_that_exist_are_enough_once_they_are_named(matcher, cameras):
    events = [event for event in Drive().events(2) if event[1] in (*cameras, "odom")]
    assuming, told = new_intake(), new_intake(matcher(len(cameras)), cameras=cameras)
    assert feed(assuming, events) == []
    assert "the cameras parameter" in problems(assuming, 2.0)["back", "silent"].message
    assert [list(frame.messages) for frame in feed(told, events)] == [cameras] * 20
    assert problems(told, 2.0) == {}


@functools.cache
def healthy_drive():
    """Its events, and the times of the frames that a fresh Intake makes of them."""
    events = Drive(start=990.0).events(2)
    return events, seconds(feed(new_intake(), events))


@given(
    st.lists(
        st.tuples(st.integers(0, 31), st.sampled_from([-200, -37, -0.3, 0, 0.02, 0.1, 9])),
        max_size=30,
    )
)
def test_no_order_of_stamps_breaks_it_for_good(matcher, steps):
    intake, seconds_now, now = new_intake(matcher()), 1000.0, 0.0
    for present, jump in steps:
        seconds_now, now = max(seconds_now + jump, 0), now + 0.1
        events = Drive(start=seconds_now, size=(8, 4), odometry_rate=10).events(0.1, since=0)
        feed(intake, [event for bit, event in enumerate(events) if present >> bit & 1], now)
        intake.findings(now)
        intake.metrics(now)
    events, undisturbed = healthy_drive()
    assert seconds(feed(intake, events, now + 0.1))[-10:] == undisturbed[-10:]


def test_a_pose_that_comes_late_is_carried_on_along_the_arc():
    drive, intake = Drive(yaw_rate=0.3), new_intake()
    events = [e for e in drive.events(1.1) if e[1] != "odom" or e[0] < 0.93]
    feed(intake, events)
    (frame,) = intake.poll(1.2)
    assert frame.context.motion.pose == pytest.approx(drive.pose(1.0), abs=1e-4)


@pytest.mark.parametrize("speed", [2.6, 3.2, 8.0])
def test_a_twist_that_drops_to_zero_is_a_fault_in_its_first_frame(speed):
    events = Drive(speed=speed, odometry_rate=10).events(2.1)
    events[-1][2].twist.twist.linear.x = 0.0
    before, first = feed(new_intake(), events)[-2:]
    assert not before.context.findings
    assert [finding.kind for finding in first.context.findings] == ["acceleration"]


@pytest.mark.parametrize(("speed", "withheld"), [(8.0, True), (0.9, False)])
def test_odometry_that_freezes_at_zero_stays_a_fault_but_a_slow_stop_is_none(speed, withheld):
    drive = Drive(speed=speed)
    events = [
        (time, name, odometry(100 + time, drive.pose(1.0), (0, 0, 0)))
        if name == "odom" and time > 1
        else (time, name, message)
        for time, name, message in drive.events(4.0)
    ]
    for frame in feed(new_intake(), events)[11:]:
        assert bool(first_fault(frame.context.findings)) == withheld


def test_an_accel_that_leaps_to_gravity_is_not_believed_in_its_first_frame():
    intake, drive = new_intake(), Drive(odometry_rate=10)
    for step in range(21):
        intake.add("accel", acceleration(100 + step / 10, 9.81 if step == 20 else 0.01, 0.0), 0.0)
    frame = feed(intake, drive.events(2.1))[-1]
    assert frame.context.motion.ego.acceleration == pytest.approx((0, 0), abs=1e-6)


@pytest.mark.parametrize("samples", [2, 3, 5, 10])
def test_a_pose_that_is_stuck_from_the_start_never_passes_as_parked(samples):
    intake, newest = new_intake(), 100 + (samples - 1) / 50
    for index in range(samples):
        intake.add("odom", odometry(100 + index / 50, (0, 0, 0), (5.4, 0, 0)), 0.0)
    estimate = intake.ego.history.at(round(newest * 1e9))
    assert "stuck" in first_fault(estimate.findings)
