import math

import numpy as np
import pytest
from vehicle import Drive, acceleration, feed, nanoseconds, new_intake, odometry, problems

from drivor_ros.core.settings import VehicleSettings
from drivor_ros.inputs.odometry.tracker import EgoTracker


def history_of(pose, twist, rate=50, until=2.0, axle=(0.0, 0.0)):
    tracker = EgoTracker(VehicleSettings(rear_axle_offset=axle))
    for time in np.arange(0, until + 1e-9, 1 / rate):
        tracker.add("odom", odometry(time, pose(time), twist(time)))
    return tracker


def motion_at(tracker, seconds=1.51):
    return tracker.history.at(nanoseconds(seconds)).motion


CIRCLE = Drive(yaw_rate=0.2).pose


@pytest.mark.parametrize("rate", [2, 10, 50, 400])
def test_speed_and_acceleration_at_image_time(rate):
    history = history_of(lambda t: (5 * t + t * t, 0, 0), lambda t: (5 + 2 * t, 0, 0), rate)
    ego = motion_at(history).ego
    assert ego.velocity == pytest.approx((8.02, 0))
    assert ego.acceleration == pytest.approx((2, 0))
    assert not history.findings


def test_the_estimate_is_causal():
    def braking_later(t):
        return (10 - 8 * max(t - 1.52, 0), 0, 0)

    assert motion_at(
        history_of(lambda t: (10 * t, 0, 0), braking_later)
    ).ego.acceleration == pytest.approx((0, 0))


def test_noise_is_filtered_and_not_mistaken_for_a_wrong_twist():
    noise = np.random.default_rng(0).normal
    history = history_of(
        lambda t: (10 * t + noise(0, 0.03), noise(0, 0.03), noise(0, 0.002)),
        lambda t: (10 + noise(0, 0.05), 0, 0),
        until=4,
    )
    for seconds in np.arange(1, 4, 0.1):
        assert abs(motion_at(history, seconds).ego.acceleration[0]) < 0.25
        assert not history.findings


@pytest.mark.parametrize("rate", [2, 50])
@pytest.mark.parametrize(
    ("twist", "said"),
    [
        ((0, 10, 0), r"says (0.0, 10.0)"),
        ((0, 0, 0), "is empty"),
        ((36, 0, 0), "says (36.0"),
        ((math.nan, 0, 0), "is empty"),
    ],
)
def test_a_twist_that_the_poses_deny_is_not_believed(twist, said, rate):
    history = history_of(lambda t: (0, 10 * t, math.pi / 2), lambda t: twist, rate)
    assert motion_at(history).ego.velocity == pytest.approx((10, 0), abs=1e-6)
    [doubt] = history.findings
    assert (said in doubt.message, doubt.level.name) == (True, "WARN")


def test_an_empty_twist_never_means_parked_even_on_the_first_frame():
    events = Drive().events(1)
    for _, name, message in events:
        if name == "odom":
            message.twist.twist.linear.x = 0.0
    speeds = [frame.context.motion.ego.velocity[0] for frame in feed(new_intake(), events)]
    np.testing.assert_allclose(speeds, [10] * 10, atol=1e-4)


def test_a_small_jump_in_localisation_is_not_speed():
    history = history_of(lambda t: (10 * t, 0.5 * (t > 1.4), 0), lambda t: (10, 0, 0))
    assert motion_at(history).ego.velocity == pytest.approx((10, 0), abs=1e-6)
    assert not history.findings


@pytest.mark.parametrize("twist", [(10, 0, 0.2), (10, 0, 0), (0, 0, 0)])
@pytest.mark.parametrize("reported", [None, (0.0, 0.0), (0.01, 0.0), (0.0, 2.0)])
def test_lateral_acceleration_includes_the_turn_whatever_the_source(twist, reported):
    history = history_of(CIRCLE, lambda t: twist)
    if reported:
        history.add("accel", acceleration(1.5, *reported))
    assert motion_at(history).ego.acceleration == pytest.approx((0, 2), abs=0.02)


def test_the_accel_topic_is_used_while_it_is_fresh():
    history = history_of(lambda t: (10 * t, 0, 0), lambda t: (10, 0, 0))
    history.add("accel", acceleration(1.5, -1.5, 0.0))
    assert motion_at(history, 1.51).ego.acceleration == pytest.approx((-1.5, 0))
    assert motion_at(history, 1.9).ego.acceleration == pytest.approx((0, 0))


def test_motion_is_moved_to_the_rear_axle():
    def centre(t):
        x, y, heading = CIRCLE(t)
        return x + 1.4 * math.cos(heading), y + 1.4 * math.sin(heading), heading

    motion = motion_at(history_of(centre, lambda t: (10, 0.28, 0.2), axle=(-1.4, 0.0)))
    np.testing.assert_allclose(motion.pose, CIRCLE(1.51), atol=1e-3)
    assert (*motion.ego.velocity, *motion.ego.acceleration) == pytest.approx(
        (10, 0, 0, 2), abs=1e-6
    )


def test_utm_coordinates_and_the_wrap_keep_their_precision():
    def westward(t):
        return 500_000 - 10 * t, 5_400_000.123, math.pi + 0.001 * (t - 1.51)

    pose = motion_at(history_of(westward, lambda t: (10, 0, 0.001))).pose
    np.testing.assert_allclose(
        [*pose[:2], abs(pose[2])], [499_984.9, 5_400_000.123, math.pi], rtol=0, atol=1e-6
    )


def test_a_pose_that_is_not_finite_is_refused():
    intake = new_intake()
    intake.add("odom", odometry(1.0, (math.inf, 0, 0), (0, 0, 0)), 0.0)
    assert "not finite" in problems(intake, 0.0)["odom", "damaged"].message


@pytest.mark.parametrize("copies", [1, 2])
def test_the_tracker_follows_a_clock_that_restarts_but_not_one_late_pose(copies):
    """A relay may send each pose twice."""
    tracker = EgoTracker(VehicleSettings())

    def newest_after(*times):
        for time in np.repeat(times, copies).tolist():
            tracker.add("odom", odometry(time, (10 * time, 0, 0), (10, 0, 0)))
        return tracker.newest().stamp

    assert newest_after(100.0, 100.1, 100.2) == nanoseconds(100.2)
    assert newest_after(100.15, 100.05, 99.95) == nanoseconds(100.2)
    assert newest_after(5.0, 5.1, 5.2, 5.3) == nanoseconds(5.3)
