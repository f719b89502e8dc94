"""Needs the `ros2` command and launch_ros, which ROS 2 from pip lacks.

test_bringup.py covers the same decisions without them.
"""

import os
import re
import shutil
import signal
import subprocess

import pytest
from car import Car

from drivor_ros.benchmark.node_process import PATIENCE
from drivor_ros.ros.message_types import message_class

pytestmark = [
    pytest.mark.skipif(not shutil.which("ros2"), reason="there is no ros2 command"),
    pytest.mark.slow,
]
OURS = ["drivor_ros", "drivor.launch.py"]
# A vehicle's launch file, with arguments, parameters and a process of its own.
PARENT = """<launch>
  <arg name="sim" default="{sim}"/>
  <arg name="vehicle_name" default="car"/>
  <arg name="device_id" default="3"/>
  {more}
  <set_parameter name="use_sim_time" value="true"/>
  <set_parameter name="vehicle_name" value="car"/>
  <group>
    <push_ros_namespace namespace="{namespace}"/>
    <include file="$(find-pkg-share drivor_ros)/launch/{file}">{arguments}</include>
  </group>
  <executable cmd="sleep 600" name="drive_by_wire" output="screen"/>
</launch>"""


class Launch:
    def __init__(self, words, log):
        self._log = log
        with log.open("w") as file:
            self.process = subprocess.Popen(
                ["ros2", "launch", *map(str, words)],
                stdout=file,
                stderr=subprocess.STDOUT,
                env=os.environ | {"PYTHONUNBUFFERED": "1", "ROS_LOG_DIR": str(log.parent)},
                start_new_session=True,
                # A job in the background would hand down that it ignores Ctrl-C.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )

    @property
    def log(self):
        return self._log.read_text()

    @property
    def started(self):
        """Each process's id, by its name."""
        found = re.findall(r"\[(\w+)-\d+\]: process started with pid \[(\d+)\]", self.log)
        return {name: int(pid) for name, pid in found}

    def stop(self):
        """As Ctrl-C does."""
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGINT)
        return self.process.wait(PATIENCE)


@pytest.fixture
def launch(ros, tmp_path):
    launches = []

    def start(*words, **arguments):
        pairs = [f"{name}:={value}" for name, value in arguments.items()]
        launches.append(Launch([*words, *pairs], tmp_path / f"{len(launches)}.log"))
        return launches[-1]

    yield start
    for started in launches:
        started.stop()
        print(started.log)


def param(verb, *words):
    command = ["ros2", "param", verb, "--no-daemon", "--spin-time", "3", *words]
    return subprocess.check_output(command, text=True, timeout=PATIENCE)


def write_parent(path, namespace, file, arguments, sim="false", more=""):
    tags = "".join(f'<arg name="{name}" value="{value}"/>' for name, value in arguments.items())
    path.write_text(
        PARENT.format(sim=sim, more=more, namespace=namespace, file=file, arguments=tags)
    )
    return path


def assert_outlives_the_planner(survivor, running, probe):
    os.kill(running.started["drivor_node"], signal.SIGKILL)
    probe.spin_until(lambda: "process has died" in running.log, "launch to notice")
    probe.spin_for(2.0)  # a shutdown would have begun in the same turn of launch's loop
    assert "sending signal" not in running.log
    assert running.process.poll() is None
    os.kill(running.started[survivor], 0)


def test_launch_and_param_set(launch, probe, namespace, tiny_checkpoint, tmp_path):
    (params := tmp_path / "p.yaml").write_text(
        "/**: {ros__parameters: {command: left, profile: comfort, calibration: ''}}"
    )
    running = launch(
        *OURS,
        checkpoint=tiny_checkpoint,
        backend="eager",
        namespace=namespace,
        params_file=params,
        profile="custom",
        weights="[1, 2.5, 3, 4, 5, 6]",
        odom_topic="wheels",
    )
    car = Car(probe, {"odom": "wheels"})
    car.connect()
    plan = car.next_plan()
    assert (plan.command, list(plan.weights)) == ("left", [1, 2.5, 3, 4, 5, 6])
    assert "successful" in param("set", f"{namespace}/drivor", "profile", "safe")
    assert car.next_plan().profile == "safe"
    assert running.stop() == 0
    assert "finished cleanly" in running.log
    assert "Traceback" not in running.log


@pytest.mark.parametrize(
    ("argument", "reason"),
    [("params_file:=none.yaml", "cannot read none.yaml"), ("chekpoint:=x", "is it 'checkpoint'")],
)
def test_a_bad_argument_starts_nothing(argument, reason, launch):
    running = launch(*OURS, argument)
    assert running.process.wait(PATIENCE) == 1
    assert reason in running.log
    assert not running.started


def test_the_arguments_are_listed(launch):
    running = launch(*OURS, "--show-args")
    assert running.process.wait(PATIENCE) == 0
    assert all(f"'{name}':" in running.log for name in ("sim", "profile", "plan_timeout"))


def test_alone_it_ends_with_the_planner(launch):
    running = launch(*OURS, checkpoint="missing.pth")
    running.process.wait(PATIENCE)
    assert "shutting down" in running.log


def test_the_follower_gets_the_vehicle_and_outlives_the_planner(
    launch, probe, namespace, tiny_checkpoint
):
    given = {"checkpoint": tiny_checkpoint, "backend": "eager", "namespace": namespace}
    running = launch(*OURS, follow="true", wheelbase=2.5, **given)
    probe.spin_until(lambda: "Ready:" in running.log, "the planner")
    for node in ("drivor", "follower"):
        assert "2.5" in param("get", f"{namespace}/{node}", "wheelbase")
    assert "False" in param("get", f"{namespace}/follower", "start_enabled")
    assert_outlives_the_planner("follower_node", running, probe)


def test_sim_drives_the_demo_model_through_the_follower(launch, probe, namespace):
    plans = probe.listen(message_class("drivor_ros/msg/Candidates"), "drivor/candidates")
    commands = probe.listen(message_class("geometry_msgs/msg/TwistStamped"), "follower/cmd_vel")
    launch(*OURS, sim="true", namespace=namespace, camera_size="[196, 112]", backend="eager")
    probe.spin_until(lambda: plans and plans[-1].velocity.x > 2, "the car to pull away")
    assert plans[-1].command_source == "route"
    assert max(command.twist.linear.x for command in commands) > 1


def test_it_is_a_good_guest(launch, probe, namespace, tiny_checkpoint, tmp_path):
    (params := tmp_path / "p.yaml").write_text(
        "/**: {ros__parameters: {wheel_base: 2.7, device_id: 3, baud_rate: 9600}}\n"
        f"{namespace}/drivor: {{ros__parameters: {{profile: safe, backend: eager}}}}"
    )
    own = {"device": "/dev/ttyUSB0", "profile": "outdoor", "params_file": "nav2.yaml"}
    more = "".join(f'<arg name="{name}" default="{value}"/>' for name, value in own.items())
    ours = {"drivor_params_file": params, "drivor_checkpoint": tiny_checkpoint}
    parent = write_parent(
        tmp_path / "car.launch.xml", namespace, "include.launch.py", ours, "true", more
    )
    running = launch(parent)
    probe.spin_until(lambda: "Ready:" in running.log, "the planner")
    assert running.started.keys() == {"drivor_node", "drive_by_wire"}
    values = param("dump", f"{namespace}/drivor")
    for line in ("profile: safe", "device: auto", "use_sim_time: true", str(tiny_checkpoint)):
        assert line in values
    assert_outlives_the_planner("drive_by_wire", running, probe)


def test_a_typo_in_a_parent_is_caught(launch, namespace, tmp_path):
    ours = {"drivor_profil": "safe"}
    running = launch(
        write_parent(tmp_path / "car.launch.xml", namespace, "include.launch.py", ours)
    )
    assert running.process.wait(PATIENCE) == 1
    assert "is it 'drivor_profile'" in running.log


def test_the_top_level_file_can_be_included_too(
    launch, probe, namespace, tiny_checkpoint, tmp_path
):
    ours = {"checkpoint": tiny_checkpoint, "backend": "eager"}
    parent = write_parent(tmp_path / "drivor.launch.xml", namespace, "drivor.launch.py", ours)
    running = launch(parent)
    probe.spin_until(lambda: "Ready:" in running.log, "the planner")
    assert "may be the parent's own" in running.log
    assert "True" in param("get", f"{namespace}/drivor", "use_sim_time")
    assert_outlives_the_planner("drive_by_wire", running, probe)
