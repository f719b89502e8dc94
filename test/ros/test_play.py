import csv

import numpy as np
import pytest
import vehicle
from bag_fixtures import drive_messages, write_bag

from drivor_ros.bags.drive import EVERY_FRAME
from drivor_ros.benchmark.node_process import installed
from drivor_ros.core.geometry import to_world
from drivor_ros.core.profiles import SUBSCORES
from drivor_ros.core.settings import Settings
from drivor_ros.inputs.stamps import stamp_of
from drivor_ros.replay.bag_setup import BagSetup
from drivor_ros.replay.run import replay_bag
from drivor_ros.ros.message_types import message_class


def test_bag_and_node_give_the_same_plans(
    tmp_path, tiny_checkpoint, probe, start_planner, start_node
):
    """A ROS 1 bag of JPEGs under other names, with a camera that needs re-projecting."""
    topics = {name: f"/cam_{name}/image" for name in ("front", "back", "left", "right")}
    messages = drive_messages(4.0, topics, calibrated=True, jpeg=True, yaw_rate=0.15)
    messages[1][2].k[[0, 4]] *= 0.9
    messages += [(t / 10, "/acc", vehicle.acceleration(100 + t / 10, 0.7, 1.5)) for t in range(40)]
    bag = write_bag(tmp_path / "drive.bag", messages)
    parameters = {"checkpoint": str(tiny_checkpoint), "device": "cpu", "backend": "eager"}
    parameters |= {"profile": "safe", "rear_axle_offset": [-0.5, 0.0]}
    planner = start_planner(**parameters)
    replay_bag(bag, tmp_path / "out", BagSetup(Settings().updated(parameters), EVERY_FRAME))
    with (tmp_path / "out" / "plans.csv").open() as file:
        rows = {int(row["stamp_ns"]): row for row in csv.DictReader(file)}

    plans = probe.listen(message_class("drivor_ros/msg/Candidates"), "drivor/candidates")
    planner.wait_for_log("Ready")
    start_node("play", command=[installed("play"), str(bag), "--loop"])
    # Past the first second both have the same history; up to 2 s the turn is 20 m from its end.
    wanted = sorted(rows)[5:10]
    probe.spin_until(lambda: len({stamp_of(plan) for plan in plans} & set(wanted)) >= 3, "plans")

    for plan in (plan for plan in plans if stamp_of(plan) in wanted):
        row, winner = rows[stamp_of(plan)], plan.candidates[plan.chosen]
        assert (plan.chosen, plan.command, row["command"]) == (int(row["chosen"]), "left", "left")
        assert plan.acceleration.x == pytest.approx(float(row["ax"]), abs=1e-5)
        for name in ("score", *SUBSCORES):
            assert getattr(winner, name) == pytest.approx(float(row[name]), abs=1e-5)
        pose = [float(row[axis]) for axis in ("x", "y", "heading")]
        end = to_world(pose, [float(row[f"plan_{axis}_4s"]) for axis in ("x", "y", "heading")])
        position = winner.path.poses[-1].pose.position
        np.testing.assert_allclose((position.x, position.y), end[:2], atol=1e-4)


def test_play_publishes_every_image_and_ends(tmp_path, probe, start_node):
    bag = write_bag(tmp_path / "bag", drive_messages(1.0, jpeg=True))
    kind = message_class("sensor_msgs/msg/CompressedImage")
    images = probe.listen(kind, "camera/front/image_raw/compressed")
    player = start_node("play", command=[installed("play"), str(bag), "--rate", "2"])
    probe.spin_until(lambda: player.process.poll() is not None and len(images) == 5, "the end")
    assert player.process.returncode == 0
    assert "Traceback" not in player.log


def test_play_names_a_missing_bag(tmp_path, start_node):
    player = start_node("play", command=[installed("play"), str(tmp_path / "gone")])
    assert player.process.wait(60) == 1
    assert "gone does not exist" in player.log
    assert "Traceback" not in player.log
