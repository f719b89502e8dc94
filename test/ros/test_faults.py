"""Faults on a vehicle's topics, against the real node over DDS."""

import sys
from dataclasses import replace

import numpy as np
from car import BEST_EFFORT, INPUT_TOPICS, ROS_TYPES, Car, changing, losing
from rclpy.qos import DurabilityPolicy, QoSProfile
from vehicle import acceleration, camera_info, route, transforms

from drivor_ros.core.rig import NUPLAN_RIG
from drivor_ros.inputs.roles import PATH
from drivor_ros.inputs.stamps import stamp_of
from drivor_ros.messages import sensors
from drivor_ros.messages.cdr import Serialiser
from drivor_ros.ros.fast_dds import fast_dds_profile
from drivor_ros.ros.message_types import message_class

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def publish(probe, topic, message, qos=10):
    publisher = probe.node.create_publisher(type(message), topic, qos)
    if qos != LATCHED:
        probe.spin_until(publisher.get_subscription_count)
    publisher.publish(message)
    return publisher


def test_each_fault_is_named_and_recovered_from(start_planner, probe):
    node = start_planner()
    car = Car(probe, {"back": "camera/rear/image_raw"}, qos={"left": BEST_EFFORT})
    markers = car.listen("markers")
    car.connect(INPUT_TOPICS.keys() - {"back"})

    car.run_until(lambda: car.says("back", "camera/rear/image_raw?"))
    assert not car.plans
    car.publishers["back"] = probe.node.create_publisher(
        car.publishers["back"].msg_type, INPUT_TOPICS["back"], 9
    )
    car.next_plan()

    for lost in ("back", "odom"):
        last_sent = (car.drive.start + car.elapsed) * 1e9
        car.run_until(lambda lost=lost: car.says(lost, "has been silent"), losing(lost))
        assert stamp_of(car.plans[-1]) < last_sent + 0.1e9
        car.next_plan()

    car.run_until(
        lambda: car.says("right", "32FC1"),
        changing("right", lambda m: setattr(m, "encoding", "32FC1")),
    )
    car.run_until(lambda: car.says("right", "108 rows"), changing("right", lambda m: m.data.pop()))
    car.run_until(lambda: int(car.values("right")["skipped (damaged)"]) > 1)

    def shift(message):
        message.header.stamp.sec -= 37

    car.run_until(lambda: car.says("left", "time_offsets to [0.0, 0.0, 3"), changing("left", shift))
    car.next_plan()

    empty_twist = changing("odom", lambda message: setattr(message.twist.twist.linear, "x", 0.0))
    car.run_until(lambda: car.says("odom", "the twist says 0.0 m/s"), empty_twist)
    assert car.next_plan(empty_twist).withheld_reason.startswith("odom:")

    car.run(3)
    before_the_jump, car.elapsed = stamp_of(car.next_plan()), 0.0
    markers.clear()
    car.run_until(lambda: stamp_of(car.plans[-1]) < before_the_jump)
    probe.spin_until(lambda: any(m.markers[0].action == m.markers[0].DELETEALL for m in markers))

    car.run_until(lambda: all(car.status(name).level == b"\0" for name in (*INPUT_TOPICS, "sync")))
    car.run_until(lambda: float(car.values("left")["rate (Hz)"]) > 5)
    assert "set use_sim_time" in node.log
    assert node.log.count("32FC1") <= 1, "a lasting fault must not flood the log"


def test_route_acceleration_and_late_calibration(start_planner, probe):
    publish(probe, "route", route([(-10, 0), (8, 0), (8, 90)], types=ROS_TYPES), LATCHED)
    node = start_planner()
    car = Car(probe, speed=0.1)
    car.connect()
    car.run_until(
        lambda: (car.next_plan().command, car.plans[-1].command_source) == ("left", "route")
    )

    accel = publish(probe, "accel", acceleration(0, 0.0, 0.0, ROS_TYPES))
    braking = changing(
        "odom", lambda m: accel.publish(acceleration(stamp_of(m) / 1e9, -1.5, 0.0, ROS_TYPES))
    )
    car.run_until(lambda: car.plans[-1].acceleration.x == -1.5, braking)

    wide = replace(NUPLAN_RIG["left"], fx=600.0, fy=600.0, distortion=())
    publish(probe, "camera/left/camera_info", camera_info(wide, "left", ROS_TYPES), LATCHED)
    static = publish(probe, "/tf_static", transforms({"left": wide}, types=ROS_TYPES), LATCHED)
    car.run_until(lambda: car.says("left", "coverage 100%") and car.status("left").level == b"\0")
    car.run_until(lambda: "left: re-projected" in node.log)

    static.publish(transforms({"left": NUPLAN_RIG["right"]}, types=ROS_TYPES))
    car.run_until(lambda: car.says("left", "swapped"))
    assert car.next_plan().withheld_reason.startswith("left:")


# The node, which says whenever rclpy makes an object of a pose.
NAMES_EACH_POSE = """
from geometry_msgs.msg import PoseStamped
from drivor_ros.ros.planner.main import main
make = PoseStamped.__init__
PoseStamped.__init__ = lambda *arguments: print("made a pose", flush=True) or make(*arguments)
main()
"""


def test_a_route_of_100000_poses_is_followed_without_an_object_for_each(start_planner, probe):
    poses = np.zeros((100_000, 3))
    poses[:, 0] = np.minimum(0.1 * np.arange(len(poses)) - 10, 8)
    poses[180:, 1] = 0.1 * np.arange(len(poses) - 180)
    node = start_planner(program=[sys.executable, "-c", NAMES_EACH_POSE])
    car = Car(probe, speed=0.1)
    car.connect()
    publisher = probe.node.create_publisher(message_class(PATH), "route", 1)
    probe.spin_until(publisher.get_subscription_count)
    publisher.publish(sensors.route(Serialiser(ROS_TYPES), 0, "odom", poses))
    car.run_until(lambda: car.next_plan().command_source == "route")
    assert car.plans[-1].command == "left"
    assert "made a pose" not in node.log


def test_forced_reliability_names_the_clash(start_planner, probe):
    start_planner(reliability="reliable")
    car = Car(probe, qos={"left": BEST_EFFORT})
    car.run_until(
        lambda: car.says("left", "published best effort, but reliability is set to reliable"),
        at_most=90,
    )
    assert not car.plans


# The real node, with a network that is slow, fails once, and can be held in mid-plan.
HINDERED = """
import itertools, pathlib, sys, time
from drivor_ros.planning.backends.eager import EagerBackend
from drivor_ros.ros.planner.main import main
run, calls, hold = EagerBackend.__call__, itertools.count(), pathlib.Path(sys.argv[1])
def hindered(*arguments):
    if next(calls) == 2:
        raise RuntimeError("injected")
    time.sleep(0.3)
    while hold.exists():
        print("held", flush=True)
        time.sleep(0.1)
    return run(*arguments)
EagerBackend.__call__ = hindered
main()
"""


def test_a_slow_model_takes_the_newest_frames_and_parameters_still_answer(
    start_planner, probe, tmp_path
):
    hold = tmp_path / "hold"
    node = start_planner(program=[sys.executable, "-c", HINDERED, str(hold)])
    car = Car(probe, camera_rate=30)
    car.connect()
    car.run_until(lambda: len(car.plans) >= 6)
    assert (stamp_of(car.plans[5]) - stamp_of(car.plans[0])) / 1e9 > 1.2, "frames queued up"
    car.run_until(lambda: int(car.values("model")["frames skipped while busy"]) > 30)
    assert car.values("model")["failed plans"] == "1"
    assert "injected" in node.log

    hold.touch()
    car.run_until(lambda: "held" in node.log)
    assert probe.set_parameters(profile="safe").successful
    probe.spin_until(lambda: car.plans[-1].profile == "safe")
    assert node.stop() == 0, "Ctrl-C must not wait for the network"
    assert "Traceback" not in node.log


FAILING = """
from drivor_ros.planning import Planner
from drivor_ros.ros.planner.main import main
def fail(*arguments, **options):
    raise RuntimeError("injected")
Planner.plan_prepared = fail
main()
"""


def test_the_node_exits_after_ten_failed_plans_in_a_row(start_planner, probe):
    node = start_planner(program=[sys.executable, "-c", FAILING])
    car = Car(probe)
    car.connect()
    car.run_until(lambda: node.process.poll() is not None)
    assert node.process.returncode == 1
    assert "a plan failed: injected (8 so far)" in node.log
    assert "RuntimeError: injected" in node.log
    assert not car.plans


# Best effort, so nothing is sent again; in lock step, so that a busy machine loses nothing.
CAMERAS_1080P = """
import sys
import numpy as np
import rclpy
from car import BEST_EFFORT, Car
from ros_fixtures import Probe
from drivor_ros.core.rig import CAMERAS
from drivor_ros.inputs.stamps import stamp_of
rclpy.init(args=[])
car = Car(Probe(sys.argv[1]), qos=dict.fromkeys(CAMERAS, BEST_EFFORT), size=(1920, 1080), speed=0)
car.connect()
car.next_plan()
car.probe.spin_for(1)
for _ in range(10):
    stamp = (car.drive.start + car.elapsed) * 1e9 - 1e3
    car.run(0.1)
    car.probe.spin_until(lambda: stamp_of(car.plans[-1]) > stamp, "a set of images")
print("every set was planned", flush=True)
"""


def test_four_raw_1080p_streams_arrive_with_the_shipped_profile(
    start_planner, start_node, namespace
):
    start_planner()
    variables = fast_dds_profile()
    command = [sys.executable, "-c", CAMERAS_1080P, namespace]
    cameras = start_node("", command=command, env={**variables, "PYTHONPATH": ":".join(sys.path)})
    cameras.wait_for_log("every set was planned")
