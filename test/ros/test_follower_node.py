"""The installed follower: alone with a vehicle made here, and in a loop of three processes."""

import importlib.util
import math
import signal

import numpy as np
import pytest

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Twist, TwistStamped
from message_objects import set_header, set_pose, set_time
from nav_msgs.msg import Odometry, Path
from rclpy.qos import DurabilityPolicy, QoSProfile
from rosgraph_msgs.msg import Clock
from std_msgs.msg import String
from std_srvs.srv import SetBool

from drivor_ros.control.bicycle import DriveCommand, State
from drivor_ros.core.geometry import to_world
from drivor_ros.core.records import SECOND
from drivor_ros.inputs.stamps import stamp_of
from drivor_ros.ros.message_types import message_class
from drivor_ros.sim.episode import ACTUATORS
from drivor_ros.sim.world.curve import Curve

pytestmark = pytest.mark.slow

STEP = SECOND // 10
Trajectory = message_class("drivor_ros/msg/Trajectory")
TrajectoryPoint = message_class("drivor_ros/msg/TrajectoryPoint")


def enable(probe, wanted=True):
    client = probe.node.create_client(SetBool, "follower/enable")
    probe.spin_until(client.service_is_ready)
    future = client.call_async(SetBool.Request(data=wanted))
    probe.spin_until(future.done)
    return future.result()


class Status:
    """The follower's newest entry in /diagnostics."""

    def __init__(self, probe):
        self._probe, self._reports = probe, probe.listen(DiagnosticArray, "/diagnostics")

    def fresh(self):
        self._reports.clear()
        return self._probe.spin_until(self._newest)

    def wait_for(self, text):
        return self._probe.spin_until(lambda: text in self.fresh().message, text)

    def _newest(self):
        entries = [entry for report in self._reports for entry in report.status]
        return next((entry for entry in entries if entry.name == "follower: control"), None)


class Bench:
    """A vehicle and a planner on a clock of their own, which waits for each command."""

    def __init__(self, probe, kind=TwistStamped):
        self.probe, self.status = probe, Status(probe)
        self.commands = probe.listen(kind, "follower/cmd_vel")
        self.state, self.now = State(0.0, 0.0, 0.0, 0.0), 100 * SECOND
        self.clock, self.odometry, self.plans, self.withheld = publishers = [
            probe.node.create_publisher(Clock, "/clock", 10),
            probe.node.create_publisher(Odometry, "odom", 10),
            probe.node.create_publisher(Trajectory, "drivor/timed_trajectory", 10),
            probe.node.create_publisher(String, "drivor/withheld", 10),
        ]
        probe.spin_until(lambda: all(each.get_subscription_count() for each in publishers))

    def plan(self):
        """A gentle bend to the left, at 1 m/s."""
        message = Trajectory()
        set_header(message.header, self.now, "odom")
        for index in range(41):
            point, angle = TrajectoryPoint(speed=1.0), index / 200
            set_time(point.time_from_start, index * STEP)
            local = (20 * math.sin(angle), 20 * (1 - math.cos(angle)), angle)
            set_pose(point.pose, to_world(self.state[:3], local).tolist())
            message.points.append(point)
        return message

    def sense(self):
        self.now += STEP
        odometry = Odometry(child_frame_id="base_link")
        set_header(odometry.header, self.now, "odom")
        set_pose(odometry.pose.pose, self.state[:3])
        odometry.twist.twist.linear.x = self.state.speed
        odometry.twist.twist.angular.z = ACTUATORS.yaw_rate(self.state.speed, self.state.steering)
        self.odometry.publish(odometry)

    def tick(self):
        clock = Clock()
        set_time(clock.clock, self.now)
        self.clock.publish(clock)

    def stand(self, steps):
        """While no command is expected; each report shows that the follower has had its turn."""
        for _ in range(steps):
            self.sense()
            self.plans.publish(self.plan())
            self.tick()
            self.status.fresh()

    def drive(self, seconds, spoil=None):
        for _ in range(round(10 * seconds)):
            self.sense()
            plan = self.plan()
            if spoil:
                spoil(plan)
            self.plans.publish(plan)
            twist = self.command()
            steering = math.atan2(ACTUATORS.wheelbase * twist.angular.z, twist.linear.x)
            self.state = ACTUATORS.drive(self.state, DriveCommand(twist.linear.x, steering), 0.1)
        return twist

    def command(self):
        self.commands.clear()
        self.tick()
        message = self.probe.spin_until(lambda: self.commands)[-1]
        return getattr(message, "twist", message)


def test_it_drives_only_when_enabled_and_fails_closed(probe, start_node):
    follower = start_node("follower_node", {"use_sim_time": True})
    bench = Bench(probe)
    bench.status.wait_for("nothing has come on /clock")
    bench.stand(3)
    assert not bench.commands
    assert bench.status.fresh().message == "disabled. Call ~/enable to drive"
    assert not probe.node.count_publishers("cmd_vel")

    assert enable(probe).success
    twist = bench.drive(4)
    assert twist.linear.x == pytest.approx(1.0, abs=0.05)
    assert twist.angular.z == pytest.approx(1 / 20, abs=0.005)
    values = {entry.key: entry.value for entry in bench.status.fresh().values}
    assert values["state"] == "following"
    assert abs(float(values["lateral error (m)"])) < 0.05

    spoilers = {
        "not finite": lambda plan: setattr(plan.points[7].pose.position, "x", math.nan),
        "unit quaternions": lambda plan: setattr(plan.points[0].pose.orientation, "w", 0.0),
        "finite and forward": lambda plan: setattr(plan.points[3], "speed", -1.0),
        "needs 2 to": lambda plan: plan.points.clear(),
        "it is in 'map'": lambda plan: setattr(plan.header, "frame_id", "map"),
    }
    for reason, spoil in spoilers.items():
        assert bench.drive(0.8, spoil).linear.x == 0
        bench.status.wait_for(reason)
        assert bench.drive(2).linear.x > 0.5

    bench.withheld.publish(String(data="front: covered"))
    bench.status.wait_for("front: covered")
    assert bench.drive(0.4).linear.x == 0
    assert bench.drive(2).linear.x > 0.5

    rival = probe.node.create_publisher(Trajectory, "drivor/timed_trajectory", 10)
    bench.status.wait_for("has another publisher")
    assert bench.drive(4).linear.x == 0
    probe.node.destroy_publisher(rival)
    probe.spin_until(lambda: probe.node.count_publishers("drivor/timed_trajectory") == 1)
    assert bench.drive(1).linear.x == 0
    bench.status.wait_for("latched")
    assert enable(probe).success
    probe.spin_until(lambda: bench.drive(0.1).linear.x > 0.5)

    follower.stop()
    probe.spin_until(lambda: bench.commands[-1].twist.linear.x == 0)
    assert "Traceback" not in follower.log


def test_a_plain_twist_and_an_ackermann_command_within_the_limits(probe, start_node):
    limits = {"max_speed": 0.5, "max_steering_angle": 0.1}
    start_node("follower_node", {"use_sim_time": True, "stamped_twist": False, **limits})
    bench = Bench(probe, Twist)
    bench.stand(3)
    assert enable(probe).success
    twist = bench.drive(7)
    assert twist.linear.x == 0.5
    assert twist.angular.z == pytest.approx(0.5 * math.tan(0.1) / ACTUATORS.wheelbase)

    if importlib.util.find_spec("ackermann_msgs"):
        kind = message_class("ackermann_msgs/msg/AckermannDriveStamped")
        commands = probe.listen(kind, "follower/ackermann_cmd")
        drive = probe.spin_until(lambda: bench.drive(0.1) and commands)[-1].drive
        assert (drive.speed, drive.steering_angle) == pytest.approx((0.5, 0.1))


def test_it_does_not_start_enabled_on_a_vehicles_clock(start_node):
    follower = start_node("follower_node", {"start_enabled": True})
    assert follower.process.wait(60) == 1
    assert "needs use_sim_time" in follower.log


def test_three_processes_drive_and_stop_on_the_road_when_the_planner_is_killed(
    probe, start_node, start_planner
):
    world = {"seed": 1054, "drive_by": "commands", "time_scale": 5}
    simulator = start_node("simulator_node", world)
    start_node("follower_node", {"use_sim_time": True, "start_enabled": True})
    planner = start_planner(checkpoint="demo", use_sim_time=True)
    routes = probe.listen(
        Path, "route", QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    )
    odometry, status = probe.listen(Odometry, "odom"), Status(probe)
    commands = probe.listen(TwistStamped, "follower/cmd_vel")
    plans = probe.listen(Trajectory, "drivor/timed_trajectory")

    def speed():
        return odometry[-1].twist.twist.linear.x if odometry else 0.0

    probe.spin_until(lambda: speed() > 5)
    assert probe.set_parameters("simulator", seed=1054).successful  # a new drive needs no enabling
    probe.spin_until(lambda: speed() == 0)
    probe.spin_until(lambda: speed() > 5)
    planner.stop(signal.SIGKILL)
    status.wait_for("latched")
    assert speed() < 0.05

    last_plan = stamp_of(plans[-1])
    commanded = {stamp_of(command): command.twist.linear.x for command in commands}
    assert commanded[last_plan + SECOND] < commanded[last_plan + 8 * STEP] - 0.7
    route = Curve([(s.pose.position.x, s.pose.position.y) for s in routes[-1].poses])
    stop = odometry[-1].pose.pose.position
    assert abs(route.measure(np.array([stop.x, stop.y]))[1]) < 0.5
    assert "braking to a stop" not in simulator.log  # the follower braked, not the simulator
