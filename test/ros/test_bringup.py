"""What the launch files start, and with which parameters. None of this needs launch itself."""

import logging
import os
import subprocess
import sys

import pytest

from drivor_ros.benchmark.node_process import installed
from drivor_ros.core.errors import DrivorError
from drivor_ros.ros.bringup.arguments import our_arguments, refuse_typos
from drivor_ros.ros.bringup.processes import choose_processes
from drivor_ros.ros.bringup.request import Process, request_processes

PARENT = {
    "sim": "true",
    "device": "/dev/ttyUSB0",
    "profile": "outdoor",
    "params_file": "nav2.yaml",
    "vehicle_name": "car",
    "device_id": "3",
}


@pytest.fixture
def file(tmp_path):
    def write(text, name="p.yaml"):
        (tmp_path / name).write_text(text)
        return str(tmp_path / name)

    return write


def parameters(*given, **arguments):
    return {name: p.parameters for name, p in choose_processes(arguments, *given).items()}


def test_by_default_only_the_planner_starts_and_nothing_is_overridden():
    assert choose_processes({}) == {"drivor": Process("drivor_node", {}, is_vital=True)}


def test_a_parents_own_arguments_are_not_ours():
    configurations = PARENT | {"drivor_profile": "safe", "drivor_device": "", "drivor_on": "true"}
    refuse_typos(configurations, "drivor_")
    assert our_arguments(configurations, "drivor_") == {"profile": "safe"}


@pytest.mark.parametrize("prefix", ["", "drivor_"])
@pytest.mark.parametrize(
    ("typo", "meant"),
    [("chekpoint", "checkpoint"), ("param_file", "params_file"), ("plan_timout", "plan_timeout")],
)
def test_a_typo_is_caught(prefix, typo, meant):
    with pytest.raises(DrivorError, match=f"is it '{prefix}{meant}'"):
        refuse_typos({prefix + typo: "x"}, prefix)


def test_arguments_win_over_the_file_and_that_over_the_parent(file):
    shared = file("/drivor: {ros__parameters: {command: left, profile: comfort}}", "parent.yaml")
    inherited = [("use_sim_time", True), shared, ("vehicle_name", "car"), ("device", 0)]
    ours = file("/**: {ros__parameters: {profile: safe, device: cpu, refine: 1, device_id: 3}}")
    assert parameters("/", inherited, params_file=ours, refine="2")["drivor"] == {
        "use_sim_time": True,
        "command": "left",
        "profile": "safe",
        "device": "cpu",
        "refine": 2,
    }


def test_a_file_is_matched_against_the_whole_namespace(file):
    path = file("/car/drivor: {ros__parameters: {profile: safe}}")
    assert parameters("/car", params_file=path)["drivor"] == {"profile": "safe"}
    with pytest.raises(DrivorError, match=r"`/drivor:`.*it has /car/drivor"):
        parameters(params_file=path)


def test_the_vehicle_is_given_once_for_both_nodes(file):
    path = file(
        "drivor: {ros__parameters: {wheelbase: 2.7, max_speed: 9.0, use_sim_time: true}}\n"
        "follower: {ros__parameters: {max_braking: 3.0, max_speed: 1.5, plan_timeout: 1.0}}"
    )
    both = {"wheelbase": 2.7, "max_braking": 3.0, "odom_topic": "wheels", "use_sim_time": True}
    given = {"follow": "true", "odom_topic": "wheels", "profile": "safe", "stamped_twist": "false"}
    assert parameters(params_file=path, **given) == {
        "drivor": both | {"max_speed": 9.0, "profile": "safe"},
        "follower": both | {"max_speed": 1.5, "plan_timeout": 1.0, "stamped_twist": False},
    }


def test_on_a_vehicle_the_follower_starts_disabled_and_outlives_the_planner():
    processes = choose_processes({"follow": "true"})
    assert processes["follower"].parameters == {}
    assert not processes["drivor"].is_vital


def test_sim_closes_the_loop_through_an_enabled_follower(file):
    path = file(
        "/**: {ros__parameters: {use_sim_time: false, period: 5}}\n"
        "simulator: {ros__parameters: {junctions: 1, seed: 2}}"
    )
    assert parameters(sim="True", params_file=path, seed="3", camera_size="[252, 140]") == {
        "drivor": {"use_sim_time": True, "checkpoint": "demo"},
        "follower": {"use_sim_time": True, "start_enabled": True},
        "simulator": {"seed": 3, "drive_by": "commands", "junctions": 1, "camera_size": (252, 140)},
    }
    assert parameters(sim="true", follow="false", checkpoint="mine") == {
        "drivor": {"use_sim_time": True, "checkpoint": "mine"},
        "simulator": {"seed": 5, "drive_by": "path"},
    }


def test_rviz_shows_the_vehicles_frame_on_the_planners_clock():
    rviz = choose_processes({"rviz": "true", "sim": "true", "vehicle_frame": "car"})["rviz2"]
    assert rviz.arguments[2:] == ["-f", "car", "--ros-args", "-p", "use_sim_time:=true"]


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"sim": "maybe"}, "sim must be true or false"),
        ({"seed": "1.5"}, "seed must be a whole number"),
        (
            {"follow": "true", "plan_timeout": "9"},
            "plan_timeout must be a finite number from 0.1 to 4",
        ),
        ({"params_file": "none.yaml"}, "cannot read none.yaml"),
    ],
)
def test_a_bad_argument_starts_nothing(arguments, reason):
    with pytest.raises(DrivorError, match=reason):
        choose_processes(arguments)


def test_values_reach_a_node_unchanged(ros):
    texts = ["007", "on", "", "1e3", "a: b # c", "[x]", 'say "é" \\', "a:=b"]
    values = {f"text_{index}": text for index, text in enumerate(texts)}
    values |= {"small": 1e-7, "whole": 2.0, "names": ["front", "y"], "flag": False}
    values["qos_overrides./odom.subscription.depth"] = 5
    node = ros.create_node(
        "receiver",
        cli_args=Process("any", values).arguments,
        automatically_declare_parameters_from_overrides=True,
    )
    received = {name: node.get_parameter(name).value for name in values}
    node.destroy_node()
    assert repr(received) == repr(values)


def test_every_executable_is_installed_and_runnable():
    for process in choose_processes({"sim": "true"}).values():
        assert os.access(installed(process.executable), os.X_OK)


def test_the_launch_files_get_the_same_answer_from_the_venv(file, caplog):
    path = file("/**: {ros__parameters: {wheel_base: 2.0, weights: [1, 1, 1, 5, 5, 2]}}")
    arguments = {"sim": "true", "checkpoint": "007 é", "image_size": "[252, 140]"}
    question = (arguments, "/car", [("max_speed", 3.0), ("key", b"\xff"), path])
    answer = request_processes(*question, logging.getLogger("launch"))
    assert "'wheel_base'; is it 'wheelbase'?" in caplog.text
    assert [(p.executable, p.is_vital, p.arguments) for p in answer] == [
        (p.executable, p.is_vital, p.arguments) for p in choose_processes(*question).values()
    ]
    with pytest.raises(DrivorError, match=r"^refine must be a whole number from 0 to 50; got 'x'$"):
        request_processes({"refine": "x"}, "/", [], logging.getLogger("launch"))


def test_the_launch_files_need_only_what_rosdep_installs(tmp_path):
    """`ros2 launch` runs on the system's Python, outside the venv."""
    program = (
        "import sys, ament_index_python; before = set(sys.modules);"
        "from drivor_ros.ros.bringup import arguments, request;"
        "print(*{name.split('.')[0] for name in set(sys.modules) - before})"
    )
    output = subprocess.check_output([sys.executable, "-c", program], text=True, cwd=tmp_path)
    libraries = {name for name in output.split() if name not in sys.stdlib_module_names}
    libraries = {name for name in libraries if not name.startswith(("_", "cython"))}
    assert libraries <= {"drivor_ros", "numpy"}
