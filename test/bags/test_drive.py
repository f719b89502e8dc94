import numpy as np
import pytest
import vehicle
from bag_fixtures import START, arc, drive_messages, read_drive, write_bag

from drivor_ros.bags.drive import Stretch, demonstrations, open_drive
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.records import Command
from drivor_ros.core.settings import Settings

SMALL = {"size": (32, 18)}


@pytest.mark.parametrize(
    ("yaw_rate", "command"),
    [(0.15, Command.LEFT), (0.05, Command.STRAIGHT), (-0.15, Command.RIGHT)],
)
def test_the_driven_path_gives_the_future_and_the_command(tmp_path, yaw_rate, command):
    messages = drive_messages(6.0, yaw_rate=yaw_rate, origin=(5e5, 5.4e6), **SMALL)
    with open_drive(write_bag(tmp_path / "bag", messages), Settings()) as drive:
        samples = list(demonstrations(drive))
    assert len(samples) == 10  # the last 4 s have no future
    for _, observation, future in samples:
        assert observation.command == command
        expected = [arc(10, yaw_rate, step / 2) for step in range(1, 9)]
        np.testing.assert_allclose(future, expected, atol=1e-6)
    assert "no route" in drive.command_note


def test_the_future_is_the_rear_axles(tmp_path):
    bag = write_bag(tmp_path / "bag", drive_messages(5.0, yaw_rate=0.2, **SMALL))
    read = read_drive(bag, rear_axle_offset=[-1.5, 0])
    x, y, heading = arc(10, 0.2, 4)
    expected = (x + 1.5 - 1.5 * np.cos(heading), y - 1.5 * np.sin(heading), heading)
    assert read.drive.path.future(read.frames[1].context)[-1] == pytest.approx(expected)


def test_a_stretch_has_the_route_and_calibration_from_long_before(tmp_path):
    route = (0.0, "/route", vehicle.route([(0, 0), (90, 0), (120, -30)]))
    bag = write_bag(tmp_path / "bag", [route, *drive_messages(10.0, calibrated=True)])
    whole, part = read_drive(bag), read_drive(bag, Stretch(7.9, 9.0))
    assert part.times == [8.0, 8.2, 8.4, 8.6, 8.8, 9.0]
    for frame, expected in zip(part.frames, whole.frames[40:], strict=False):
        assert (frame.context.motion.ego, frame.rig) == (expected.context.motion.ego, expected.rig)
    assert (part.frames[0].context.command, len(part.frames[0].rig)) == (Command.RIGHT, 4)
    assert part.frames[0].context.command_source == "route"
    assert read_drive(bag, Stretch(1.0, 4.0, rate=1.0)).times == [1.0, 2.0, 3.0, 4.0]
    with pytest.raises(DrivorError, match=r"ends at 9\.9 s"):
        read_drive(bag, Stretch(20.0))


def test_no_future_reaches_across_a_jump_of_the_localisation(tmp_path):
    messages = drive_messages(6.0, **SMALL)
    for time, topic, message in messages:
        if topic == "/odom" and time > 3:
            message.pose.pose.position.y += 5
    read = read_drive(write_bag(tmp_path / "bag", messages))
    future = read.drive.path.future(read.frames[5].context)
    np.testing.assert_allclose(future[:4], [(5 * step, 0, 0) for step in range(1, 5)], atol=1e-6)
    assert np.isnan(future[4:]).all()
    assert {frame.context.command for frame in read.frames} == {Command.STRAIGHT}


def test_each_pass_of_a_clock_that_jumps_back_has_its_own_future(tmp_path):
    second = [(time + 5, *rest) for time, *rest in drive_messages(5.0, speed=4.0, **SMALL)]
    read = read_drive(write_bag(tmp_path / "bag", drive_messages(5.0, **SMALL) + second))
    twins = [f.context for f in read.frames if f.context.stamp == vehicle.nanoseconds(START + 0.6)]
    assert [read.drive.path.future(twin)[-1, 0] for twin in twins] == pytest.approx([40, 16])


def test_health_tells_when_a_camera_fell_silent(tmp_path):
    messages = [m for m in drive_messages(7.0) if not ("back" in m[1] and 1.9 < m[0] < 4.9)]
    read = read_drive(write_bag(tmp_path / "bag", messages))
    assert read.times == [round(0.2 * n, 3) for n in (*range(10), *range(25, 35))]
    spell = read.drive.health.spells[0]
    assert (spell.finding.source, spell.finding.kind) == ("back", "silent")
    assert 3.0 <= spell.first < spell.last <= 5.0


@pytest.mark.parametrize("early", [["/tf_static"], ["/tf_static", "/camera/front/camera_info"]])
def test_what_was_logged_before_the_clock_came_does_not_lengthen_the_drive(tmp_path, early):
    messages = drive_messages(3.0, calibrated=True)
    messages = [(-START if topic in early else time, topic, m) for time, topic, m in messages]
    bag = write_bag(tmp_path / "bag", messages)
    whole, part = read_drive(bag), read_drive(bag, Stretch(1.0, 1.5))
    assert (whole.drive.bag.duration, whole.warnings) == (pytest.approx(2.95), "")
    assert (part.times, len(part.frames[0].rig)) == ([1.0, 1.2, 1.4], 4)


def test_a_command_from_long_before_a_stretch_still_holds(tmp_path):
    say = vehicle.BAG_TYPES.store.types["std_msgs/msg/String"]
    said = [(0.5, "/command", say("left")), (1.0, "/command", say("right"))]
    read = read_drive(
        write_bag(tmp_path / "bag", said + drive_messages(8.0, **SMALL)), Stretch(7.0)
    )
    assert {frame.context.command for frame in read.frames} == {Command.RIGHT}
    assert "/command" in read.drive.command_note


def _disown(topic, message):
    if topic == "/odom":
        message.pose.covariance[0] = 1e6


def _cover(topic, message):
    if "left" in topic:
        message.data[:] = 0


@pytest.mark.parametrize(("spoil", "source"), [(_disown, "odom"), (_cover, "left")])
def test_faulty_frames_are_not_learnt_from(tmp_path, spoil, source):
    messages = drive_messages(6.0)
    for time, topic, message in messages:
        if time > 0.9:
            spoil(topic, message)
    with open_drive(write_bag(tmp_path / "bag", messages), Settings()) as drive:
        assert len(list(demonstrations(drive))) == 5
        assert drive.warnings()[0].startswith(source)


def test_escape_characters_in_a_path_or_a_topic_stay_text(tmp_path):
    messages = drive_messages(0.4, {"odom": "/odom\x1b[2J"}, **SMALL)
    bag = write_bag(tmp_path / "bag", messages).rename(tmp_path / "\x1b]0;title\x07")
    (bag / "\x1b[31m.mcap").touch()
    drive = read_drive(bag).drive
    shown = "".join([drive.describe(), drive.bag.listing(), *drive.warnings()])
    assert "\\x1b]0;title\\x07" in shown
    assert shown.replace("\n", "").isprintable()
