"""Starting and stopping the installed node."""

import os
import signal
import subprocess
import sys
import venv

import pytest

from drivor_ros.benchmark.node_process import PATIENCE, installed


@pytest.mark.parametrize(
    ("how", "stage"),
    [
        (signal.SIGINT, None),
        (signal.SIGTERM, "Using"),
        (signal.SIGINT, "Using"),
        (signal.SIGTERM, "Ready"),
    ],
)
def test_a_signal_at_any_stage_ends_it_quietly(how, stage, start_planner, probe):
    node = start_planner(backend="auto" if stage == "Using" else "eager")
    if stage:
        node.wait_for_log(stage)
    else:
        probe.spin_until(lambda: "drivor" in probe.node.get_node_names())
    node.process.send_signal(how)  # under ros2 launch, both the terminal and launch send one
    assert node.stop(how) == 0
    assert "Traceback" not in node.log


@pytest.mark.parametrize(
    ("parameters", "reason"),
    [
        ({"checkpoint": "missing.pth"}, "'missing.pth' is neither a file"),
        ({"front_topic": "/carla//front/image"}, "ros_name"),
        ({"left_topic": "camera/right/image_raw"}, "left and right cameras are both on"),
        ({"arguments": ["-p", "profil:=safe"]}, "is it 'profile'?"),
    ],
)
def test_a_bad_set_up_ends_it_with_the_reason(parameters, reason, start_planner):
    node = start_planner(**parameters)
    assert node.process.wait(PATIENCE) == 1
    assert reason in node.log
    assert "Traceback" not in node.log


def test_other_nodes_parameters_in_a_shared_section_do_not_stop_it(start_planner):
    node = start_planner(vehicle_name="car", device_id=3, wheel_base=2.7, baud_rate=9600)
    node.wait_for_log("Ready")
    assert "ignoring the unknown parameter 'wheel_base'; is it 'wheelbase'?" in node.log


def test_a_cv_bridge_that_would_crash_is_left_alone(start_planner, tmp_path):
    (tmp_path / "cv_bridge.py").write_text("import os; os.abort()")
    node = start_planner(env={"PYTHONPATH": f"{tmp_path}:{os.environ['PYTHONPATH']}"})
    node.wait_for_log("Ready")
    assert "cv_bridge does not work" in node.log


def test_the_launcher_finds_the_venv_or_names_the_interpreter(tmp_path):
    venv.create(tmp_path, symlinks=True)
    bare = str(tmp_path / "bin" / "python3")
    environment = {k: v for k, v in os.environ.items() if k != "VIRTUAL_ENV"}

    def run(**variables):
        command = [bare, installed("set_profile")]
        return subprocess.run(
            command, env=environment | variables, capture_output=True, text=True
        ).stderr

    if sys.prefix != sys.base_prefix:
        assert "usage: set_profile" in run(), "it should have moved to the venv of the build"
    assert f"running on {bare}, which has no torch" in run(VIRTUAL_ENV=str(tmp_path))
