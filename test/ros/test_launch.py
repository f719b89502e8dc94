"""Needs the `ros2` command and launch_ros, which ROS 2 from pip lacks."""

import os
import shutil
import signal
import subprocess

import pytest
from car import Car
from ros_fixtures import PATIENCE

from drivor_ros.ros.message_types import message_class

pytestmark = pytest.mark.skipif(not shutil.which("ros2"), reason="there is no ros2 command")
LAUNCH = ["ros2", "launch", "drivor_ros", "drivor.launch.py"]


def test_launch_and_param_set(probe, namespace, tiny_checkpoint, tmp_path):
    (params := tmp_path / "p.yaml").write_text(
        "/**: {ros__parameters: {command: left, profile: comfort, calibration: ''}}"
    )
    arguments = {
        "checkpoint": tiny_checkpoint,
        "backend": "eager",
        "namespace": namespace,
        "params_file": params,
        "profile": "custom",
        "weights": "[1, 2.5, 3, 4, 5, 6]",
        "odom_topic": "wheels",
    }
    command = [*LAUNCH, *(f"{name}:={value}" for name, value in arguments.items())]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, start_new_session=True, **pipes) as launch:
        try:
            car = Car(probe, {"odom": "wheels"})
            car.connect()
            plan = car.next_plan()
            assert (plan.command, list(plan.weights)) == ("left", [1, 2.5, 3, 4, 5, 6])
            setting = [
                "ros2",
                "param",
                "set",
                "--no-daemon",
                f"{namespace}/drivor",
                "profile",
                "safe",
            ]
            assert "successful" in subprocess.check_output(setting, text=True, timeout=PATIENCE)
            assert car.next_plan().profile == "safe"
        finally:
            os.killpg(launch.pid, signal.SIGINT)
        output = launch.communicate(timeout=PATIENCE)[0]
    assert "finished cleanly" in output
    assert "Traceback" not in output


@pytest.mark.parametrize(
    ("argument", "reason"),
    [("params_file:=none.yaml", "cannot read none.yaml"), ("chekpoint:=x", "is it 'checkpoint'")],
)
def test_a_bad_argument_starts_nothing(ros, argument, reason):
    run = subprocess.run([*LAUNCH, argument], capture_output=True, text=True, timeout=PATIENCE)
    assert run.returncode
    assert reason in run.stdout + run.stderr


def test_sim_starts_the_simulator_and_the_demo_model(probe, namespace):
    plans = probe.listen(message_class("drivor_ros/msg/Candidates"), "drivor/candidates")
    command = [*LAUNCH, "sim:=true", f"namespace:={namespace}", "camera_size:=[196, 112]"]
    with subprocess.Popen(command, start_new_session=True) as launch:
        try:
            probe.spin_until(lambda: plans and plans[-1].velocity.x > 2, "the car to pull away")
        finally:
            os.killpg(launch.pid, signal.SIGINT)
    assert plans[-1].command_source == "route"
