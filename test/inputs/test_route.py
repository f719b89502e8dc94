"""The command: from the command topic, the route or the parameter, and what is wrong with each."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from message_objects import set_pose
from sensors import matrix, tf
from vehicle import BAG_TYPES, Drive, feed, new_intake, problems, route

from drivor_ros.control.gate import first_fault
from drivor_ros.core.records import Command
from drivor_ros.inputs.roles import PATH
from drivor_ros.inputs.serialised_path import read_path

LEFT_TURN = [(-10, 0), (10, 0), (10, 60)]


def first_context(message, **settings):
    intake = new_intake(**settings)
    intake.route.set_route(message)
    return feed(intake, Drive(origin=(0.0, 0.9), size=(64, 36)).events(0.1))[0].context, intake


@pytest.mark.parametrize(
    ("offset", "command"), [(2.1, Command.LEFT), (1.9, Command.STRAIGHT), (-2.1, Command.RIGHT)]
)
def test_the_command_follows_the_training_rule(offset, command):
    bend = [(-10, 0), (10, 0), (10 + math.sqrt(100 - offset**2), offset), (60, offset)]
    context, _ = first_context(route(bend), command="right")
    assert (context.command, context.command_source) == (command, "route")


def test_a_route_that_comes_back_is_followed_in_the_direction_of_travel():
    u_turn = [(-10, -1), (60, -1), (60, 1), (8, 1), (-5, 1), (-5, 40)]
    assert first_context(route(u_turn))[0].command == Command.STRAIGHT


def test_a_route_in_the_vehicles_frame_is_anchored():
    assert first_context(route([(0, 0), (5, 0), (5, 30)], "base_link"))[0].command == Command.LEFT


def test_without_a_route_the_parameter_is_used_and_nothing_is_wrong():
    context, intake = first_context(route([]), command="right")
    assert (context.command, context.command_source) == (Command.RIGHT, "parameter")
    assert intake.metrics(0.1)["route"]["command"] == "right, from the parameter"
    assert (context.findings, problems(intake, 0.1)) == ((), {})


@pytest.mark.parametrize(
    ("points", "frame", "reason"),
    [
        ([(0, 50), (90, 50)], "odom", "from the route"),
        ([(90, 0), (0, 0), (-90, 0)], "odom", "faces against it"),
        ([(0, 0)], "odom", "a single point"),
        ([(0, 0), (90, 0)], "map", "the route in 'odom'"),
        ([(0, 0), (math.nan, 0)], "odom", "not finite"),
        ([(-90, 0), (1.5, 0)], "odom", "has ended"),
        ([(-90, 0), (-5, 0)], "odom", "has ended"),
        ([(-90, 0), (-50, 0)], "odom", "has ended"),
        ([(-10, 0), (12, 0), (-30, 0)], "odom", "doubles back"),
        ([(-10, 0), (12, 0), (12, 1.5), (-30, 1.5)], "odom", "doubles back"),
        ([(-10, 0), (12, 0), (9, 0), (90, 0)], "odom", "doubles back"),
    ],
)
def test_a_route_that_gives_no_command_is_an_error(points, frame, reason):
    context, intake = first_context(route(points, frame))
    assert reason in first_fault(context.findings)
    assert reason in " ".join(finding.message for finding in problems(intake, 0.1).values())
    intake.route.set_route(route([]))
    assert feed(intake, Drive(origin=(0.0, 0.9)).events(0.1, 0.1))[0].context.findings == ()


def circle(radius, degrees):
    angles = np.radians(np.linspace(0, degrees, 90))
    return np.stack([radius * np.sin(angles), radius * (1 - np.cos(angles))], -1)


def _recorded_with_a_stop():
    standing = np.random.default_rng(0).normal((5, 0), 0.04, (300, 2))
    return [(-10, 0), *standing, (10, 0), (10, 60)]


@pytest.mark.parametrize(
    "points",
    [
        [(-10, 0), *circle(4.5, 180) + np.array([8, 0]), (-40, 9)],
        [(-10, 0), (10, 0), (-10, 35)],  # a corner of 120°
        _recorded_with_a_stop(),
        circle(25, 357) + np.array([1.5, 0.9]),  # a circuit, just before its last point
    ],
    ids=["U-turn", "sharp corner", "standstill", "circuit"],
)
def test_a_route_that_can_be_driven_is_no_error(points):
    context, _ = first_context(route(points))
    assert (context.command, context.findings) == (Command.LEFT, ())


def in_map(points, map_from_odom):
    return route([(map_from_odom @ (x, y, 0, 1))[:2] for x, y in points], "map")


def test_a_route_in_map_follows_the_localisations_corrections():
    intake, drive = new_intake(), Drive(speed=1.0, size=(64, 36))
    map_from_odom = matrix((30, -12, 0), (40, 0, 0))
    intake.route.set_route(in_map(LEFT_TURN, map_from_odom))
    contexts = []
    # The second correction puts the vehicle 30 m along the road that it was to turn into.
    for time, correction in [(0, matrix()), (1, matrix((10, 30, 0), (90, 0, 0))), (12, None)]:
        if correction is not None:
            intake.add("tf", tf(time, ("map", "odom", map_from_odom @ correction)), time)
        contexts.append(feed(intake, drive.events(0.2, time))[-1].context)
    assert [(c.command, c.findings) for c in contexts[:2]] == [
        (Command.LEFT, ()),
        (Command.STRAIGHT, ()),
    ]
    assert "11 s old" in first_fault(contexts[2].findings)


def test_autowares_path_is_a_route():
    path = BAG_TYPES.new("autoware_planning_msgs/msg/Path")
    path.header.frame_id = "odom"
    for x, y in LEFT_TURN:
        path.points.append(BAG_TYPES.new("autoware_planning_msgs/msg/PathPoint"))
        set_pose(path.points[-1].pose, (x, y, 0.0))
    assert first_context(path)[0].command == Command.LEFT


def test_the_command_topic_outranks_the_route_until_it_hands_back():
    intake, drive, said = new_intake(), Drive(speed=1.0, size=(64, 36)), []
    intake.route.set_route(route(LEFT_TURN))
    for step, word in enumerate([" Right\n", None, "rihgt", ""]):
        if word is not None:
            intake.add("command", BAG_TYPES.store.types["std_msgs/msg/String"](word), step / 10)
        context = feed(intake, drive.events(0.1, step / 10))[0].context
        said.append(first_fault(context.findings) or (context.command, context.command_source))
    assert said[:2] == [(Command.RIGHT, "command topic")] * 2
    assert "says 'rihgt'" in said[2]
    assert said[3] == (Command.LEFT, "route")


FRAME_NAMES = st.text(st.characters(min_codepoint=1, codec="utf-8"), max_size=12)


@given(FRAME_NAMES, st.lists(FRAME_NAMES, max_size=5), st.booleans())
def test_a_path_is_read_from_its_bytes(frame, frames_of_poses, little_endian):
    points = np.random.default_rng(0).normal(0, 1e6, (len(frames_of_poses), 3))
    message = route(points[:, :2], frame)
    for stamped, name, z in zip(message.poses, frames_of_poses, points[:, 2], strict=True):
        stamped.header.frame_id, stamped.pose.position.z = name, z
    data = BAG_TYPES.store.serialize_cdr(message, PATH, little_endian=little_endian)
    read_frame, read_points = read_path(bytes(data))
    assert read_frame == frame
    np.testing.assert_array_equal(read_points, points)


@pytest.mark.parametrize("length", [0, 3, 10, 22, 60, -40])
def test_a_damaged_path_withholds_the_plan(length):
    data = bytes(BAG_TYPES.store.serialize_cdr(route(LEFT_TURN), PATH))
    assert first_context(data)[0].command == Command.LEFT
    assert "route's message is damaged" in first_fault(first_context(data[:length])[0].findings)
