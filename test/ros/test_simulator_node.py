"""The installed simulator in a process of its own, driven by this one or by the real planner."""

import json

import numpy as np
import pytest

pytest.importorskip("rclpy")

from geometry_msgs.msg import PoseStamped
from message_objects import set_header, set_pose
from nav_msgs.msg import Odometry, Path
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String
from visualization_msgs.msg import MarkerArray

from drivor_ros.core.records import SECOND
from drivor_ros.inputs.stamps import stamp_of
from drivor_ros.sim.world.curve import Curve

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
ONE_STREET = {"seed": 1054, "junctions": 0}


def speed(odometry):
    return odometry.twist.twist.linear.x


def place(pose):
    return pose.position.x, pose.position.y


class RouteFollower:
    """A planner that knows only the simulator's topics."""

    def __init__(self, probe):
        self.routes = probe.listen(Path, "route", LATCHED)
        self.odometry = probe.listen(Odometry, "odom")
        self.publisher = probe.node.create_publisher(Path, "drivor/trajectory", 10)
        probe.spin_until(
            lambda: self.routes and self.odometry and self.publisher.get_subscription_count()
        )
        self._probe = probe

    def answer(self, frame="odom", stamp=None):
        odometry, path = self.odometry[-1], Path()
        route = Curve([place(stamped.pose) for stamped in self.routes[-1].poses])
        here, _ = route.measure(np.array(place(odometry.pose.pose)))
        stamp = stamp_of(odometry) if stamp is None else stamp
        set_header(path.header, stamp, frame)
        for index, pose in enumerate(route.poses(here + 3.0 * np.arange(9)).tolist()):
            path.poses.append(PoseStamped())
            set_header(path.poses[-1].header, stamp + index * SECOND // 2, frame)
            set_pose(path.poses[-1].pose, pose)
        self.publisher.publish(path)

    def drive_until(self, condition):
        def answered():
            if self.odometry[-1] is not last[0]:
                last[0] = self.odometry[-1]
                self.answer()
            return condition()

        last = [None]
        self._probe.spin_until(answered)


def test_in_lock_step_it_waits_for_plans_and_reports_the_drive(probe, start_node):
    simulator = start_node("simulator_node", {**ONE_STREET, "time_scale": 20, "episodes": 1})
    results = probe.listen(String, "simulator/result", LATCHED)
    road = probe.listen(MarkerArray, "simulator/road", LATCHED)
    traffic = probe.listen(MarkerArray, "simulator/traffic")
    follower = RouteFollower(probe)
    odometry = follower.odometry
    probe.spin_until(lambda: len(odometry) > 5 and road and traffic)
    assert place(odometry[0].pose.pose) == place(odometry[-1].pose.pose)
    assert {marker.ns for marker in road[0].markers} >= {"kerb", "lanes", "route"}

    follower.answer(frame="map")
    simulator.wait_for_log("its frame is 'map', not 'odom'")
    follower.answer(stamp=0)
    simulator.wait_for_log("stamped before the first image")
    follower.drive_until(lambda: speed(odometry[-1]) > 3)
    frames = len(odometry)
    probe.spin_for(0.3)  # 60 frames' worth
    assert len(odometry) <= frames + 2

    follower.answer()
    follower.drive_until(lambda: results)
    assert json.loads(results[0].data)["outcome"] == "arrived"
    assert simulator.process.wait(30) == 0


@pytest.mark.parametrize("lock_step", [False, True])
def test_it_brakes_when_plans_cease_and_restarts_on_a_new_seed(probe, start_node, lock_step):
    simulator = start_node(
        "simulator_node", {**ONE_STREET, "time_scale": 4, "lock_step": lock_step}
    )
    follower = RouteFollower(probe)
    odometry = follower.odometry
    follower.drive_until(lambda: speed(odometry[-1]) > 5)
    ceased = odometry[-1]
    probe.spin_until(lambda: abs(speed(odometry[-1])) < 0.1)
    assert "braking to a stop" in simulator.log
    assert np.linalg.norm(np.subtract(*(place(o.pose.pose) for o in (ceased, odometry[-1])))) < 20
    follower.drive_until(lambda: speed(odometry[-1]) > 1)

    assert "seed must be a whole number from 0" in probe.set_parameters("simulator", seed=-1).reason
    assert probe.set_parameters("simulator", seed=7).successful
    probe.spin_until(lambda: len(follower.routes) == 2)
    assert "Seed 7" in simulator.log


def test_it_closes_the_loop_with_the_planner_node(probe, start_node, tiny_checkpoint):
    start_node("simulator_node", {"seed": 1054, "time_scale": 5})
    settings = {"checkpoint": str(tiny_checkpoint), "backend": "eager", "use_sim_time": True}
    planner = start_node("drivor_node", settings)
    plans, odometry = probe.listen(Path, "drivor/trajectory"), probe.listen(Odometry, "odom")

    def moving():
        return [message for message in odometry if speed(message)]

    probe.spin_until(lambda: len(moving()) >= 20 and stamp_of(plans[-1]) >= stamp_of(moving()[19]))
    planned_from = {stamp_of(plan): plan.poses[0].pose for plan in plans}
    for message in moving()[:20]:  # every frame was planned for, from where the vehicle then was
        assert place(planned_from[stamp_of(message)]) == pytest.approx(place(message.pose.pose))
    assert planner.log.count("matches the training camera") == 4


@pytest.mark.parametrize(
    ("parameters", "message"),
    [({"period": 0.25}, "multiple of 0.1"), ({"camera_size": [0, 0]}, "2 whole numbers from 2")],
)
def test_a_bad_parameter_ends_it_with_the_reason(start_node, parameters, message):
    simulator = start_node("simulator_node", parameters)
    assert simulator.process.wait(60) == 1
    assert message in simulator.log
    assert "Traceback" not in simulator.log
