import json
from dataclasses import replace

import av
import pytest
from typer.testing import CliRunner

from drivor_ros.analysis.closed_loop import DriveResult, summarise
from drivor_ros.cli.main import app
from drivor_ros.core.errors import DrivorError


def evaluate(*arguments, jobs=1):
    command = ["evaluate", "--closed-loop", "--jobs", str(jobs), *map(str, arguments)]
    result = CliRunner().invoke(app, command, catch_exceptions=False)
    return json.loads(result.stdout) if "--json" in arguments else result.stdout


@pytest.mark.slow
def test_the_expert_drives_well_and_the_baselines_do_not():
    expert, blind, straight = (
        evaluate("--policy", *options, "--episodes", 4, "--seed", 10, "--json")
        for options in (["expert", "--delay", 0.2], ["blind"], ["straight", "--direct"])
    )
    assert expert["on_path"] > 0.95
    assert (straight["withheld"], straight["drives"][0]["frames"]) == (None, 0)
    assert (expert["route_completion"], expert["collision_rate"]) == (1, 0)
    assert expert["mean_speed"] > 5
    assert expert["comfort"] > 0.9
    assert blind["collision_rate"] >= 0.75
    assert straight["route_completion"] == 0
    assert [drive["seed"] for drive in expert["drives"]] == [10, 11, 12, 13]


@pytest.mark.slow
def test_a_model_drives_the_same_in_several_processes(steady_checkpoint):
    options = ("--checkpoint", steady_checkpoint, "--backend", "eager", "--profile", "safe")
    options += ("--cameras", "front,left", "--refine", 1, "--episodes", 2, "--seed", 2, "--json")
    first, second = (evaluate(*options, jobs=jobs) for jobs in (1, 2))
    assert first == second
    assert first["route_completion"] == 0  # it only ever drives straight on
    assert first["on_path"] > 0.9


@pytest.mark.slow
def test_random_weights_move_nothing(tiny_checkpoint):
    options = ("--checkpoint", tiny_checkpoint, "--backend", "eager", "--episodes", 1, "--json")
    report = evaluate(*options)
    assert (report["stopped_rate"], report["withheld"]) == (1, 1)


def test_the_parameter_files_limits_apply(tmp_path):
    file = tmp_path / "car.yaml"
    file.write_text("/**: {ros__parameters: {max_plan_age: 0.1, front_topic: /elsewhere}}")
    options = ("--policy", "expert", "--episodes", 1, "--delay", 0.2, "--params-file", file)
    assert "frames: clock" in evaluate(*options)


@pytest.mark.slow
def test_the_table_and_the_video(tmp_path):
    video = tmp_path / "drive.mp4"
    options = ("--policy", "straight", "--episodes", 1, "--seed", 2)
    assert "Seeds that ended in" in evaluate(*options, "--video", video)
    with av.open(str(video)) as file:
        frames = sum(1 for _ in file.decode(video=0))
    assert frames == round(10 * evaluate(*options, "--json")["drives"][0]["seconds"])
    with pytest.raises(DrivorError, match="exists"):
        evaluate(*options, "--video", video)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "either --checkpoint"),
        (("--policy", "expert", "--checkpoint", "demo"), "either --checkpoint"),
        (("--policy", "reckless"), "unknown policy 'reckless'"),
        (("--policy", "expert", "--profile", "safe"), "--profile ranks"),
        (("--policy", "expert", "--interval", 0.25), "multiple of 0.1"),
        (("--policy", "expert", "--video", "drive.gif"), "mp4"),
        (("--policy", "expert", "--fault", "fog"), "unknown fault 'fog'"),
        (("--policy", "expert", "--delay", "nan"), "--delay must be"),
        (("--policy", "expert", "--delay", -0.1), "--delay must be"),
        (("--policy", "expert", "--delay", 0.2, "--direct"), "drop --direct"),
        (("--policy", "expert", "--refine", 2), "need a model"),
        (("--checkpoint", "demo", "--cameras", "left"), "front"),
    ],
)
def test_bad_options_are_refused(arguments, message):
    with pytest.raises(DrivorError, match=message):
        evaluate(*arguments)


def test_intervals_match_the_textbook():
    good = DriveResult(0, (), "arrived", 1.0, 60.0, 0, 0, 6.0, 1.0, 1.0, None)
    summary = summarise([good] * 99 + [replace(good, outcome="timeout", mean_speed=16.0)])
    assert summary["route_completion"].value == 0.99
    assert summary["collision_rate"].interval == pytest.approx((0, 0.037), abs=1e-4)
    assert summary["mean_speed"].interval == pytest.approx((6.1 - 0.1984, 6.1 + 0.1984), abs=1e-4)
    assert summary["time_gap"].value is None
