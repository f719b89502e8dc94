import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from disk_fixtures import full_disk
from PIL import Image
from vehicle import pattern

from drivor_ros.core.rig import CAMERAS
from drivor_ros.model.checkpoint import load_network
from drivor_ros.planning import Command, EgoState, Observation, Planner
from drivor_ros.planning.fidelity import Deviation, synthetic_observation
from drivor_ros.viz.overlay import SIZE


@pytest.fixture
def plan(drivor, tiny_checkpoint, tmp_path):
    files = [tmp_path / f"{name}.png" for name in CAMERAS]
    for file in files:
        Image.fromarray(pattern(file.stem)).save(file)

    def run(*options, checkpoint=tiny_checkpoint, speed=8):
        model = ("--checkpoint", checkpoint, "--device", "cpu", "--backend", "eager")
        return drivor("plan", *files, *model, "--speed", speed, *options)

    return run


def test_plan_agrees_with_the_planner(plan, tiny_checkpoint):
    printed = json.loads(
        plan("--acceleration", -1, "--command", "left", "--profile", "safe", "--json")
    )
    observation = Observation(
        {n: pattern(n) for n in CAMERAS}, EgoState((8, 0), (-1, 0)), Command.LEFT
    )
    expected = Planner.load(tiny_checkpoint, "cpu", "eager").plan(observation, "safe")
    assert printed["chosen"] == expected.chosen
    np.testing.assert_array_equal(printed["poses"], expected.poses)


def test_plan_draws_an_image_and_overwrites_nothing_unasked(plan, tmp_path):
    assert "balanced chooses candidate" in plan("--out", tmp_path / "plans.png")
    assert Image.open(tmp_path / "plans.png").size == SIZE
    assert "exists" in plan("--out", tmp_path / "plans.png")


def test_no_command_replaces_its_input(plan, drivor, tiny_checkpoint, tmp_path):
    model = shutil.copy(tiny_checkpoint, tmp_path / "model.safetensors")
    (tmp_path / "link").symlink_to(tmp_path)
    before = {file: file.read_bytes() for file in tmp_path.glob("*.*")}
    same_model = tmp_path / "link" / model.name
    for printed in (
        plan("--out", tmp_path / "link" / "left.png", "--overwrite"),
        drivor("export", same_model, "--checkpoint", model, "--overwrite"),
        drivor("weights", "convert", model, same_model, "--overwrite"),
    ):
        assert "would replace the input" in printed
    assert {file: file.read_bytes() for file in tmp_path.glob("*.*")} == before


def test_plan_takes_fewer_cameras_in_any_order_and_refines(plan, drivor, tiny_checkpoint, tmp_path):
    assert "got 4 images for the cameras front, left" in plan("--cameras", "front,left")
    files = tmp_path / "left.png", tmp_path / "front.png"
    model = ("--checkpoint", tiny_checkpoint, "--device", "cpu", "--backend", "eager")
    options = ("--cameras", "left,front", "--refine", 1, "--out", tmp_path / "out.png", "--json")
    printed = json.loads(drivor("plan", *files, "--speed", 8, *model, *options))
    planner = Planner.load(tiny_checkpoint, "cpu", "eager", cameras=("front", "left"))
    observation = Observation({n: pattern(n) for n in planner.cameras}, EgoState((8, 0)))
    np.testing.assert_array_equal(printed["poses"], planner.plan(observation, refine=1).poses)
    assert len(printed["poses"]) == 65


def test_a_full_disk_is_named_and_the_old_file_stays(drivor, tiny_checkpoint, tmp_path):
    out = tmp_path / "old.safetensors"
    out.write_text("old")
    with full_disk():
        printed = drivor("weights", "convert", tiny_checkpoint, out, "--overwrite")
    assert printed == f"error: {out}: File too large"
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_path_cannot_steer_the_terminal(drivor, tiny_checkpoint, tmp_path):
    out = tmp_path / "\x1b[2J.safetensors"
    for _ in ("written", "refused"):
        assert r"\x1b[2J" in drivor("weights", "convert", tiny_checkpoint, out)


def test_plan_withholds_a_plan_made_from_a_black_image(plan, steady_checkpoint, tmp_path):
    def reason():
        return json.loads(plan("--json", checkpoint=steady_checkpoint, speed=10))["withheld_reason"]

    assert reason() == ""
    Image.new("RGB", (192, 108)).save(tmp_path / "left.png")
    assert reason().startswith("left: ")


def test_plan_names_bad_input(plan, tmp_path):
    assert "unknown profile 'sport'" in plan("--profile", "sport")
    assert "acceleration must be two finite" in plan("--acceleration", "nan")
    (tmp_path / "left.png").write_text("no image")
    assert "as the left image" in plan()


@pytest.mark.slow
def test_weights_are_listed_and_converted(drivor, authors_checkpoint, tmp_path):
    assert "navsim_v2" in drivor("weights", "list")
    source, target = authors_checkpoint((252, 140)), tmp_path / "ours.safetensors"
    drivor("weights", "convert", source, target, "--image-size", "252x140")
    ours, theirs = load_network(target).state_dict(), load_network(source, (252, 140)).state_dict()
    assert all(ours[name].equal(tensor) for name, tensor in theirs.items())


@pytest.mark.slow
def test_export_runs_in_onnx_runtime(drivor, tiny_checkpoint, tmp_path):
    assert "within" in drivor("export", tmp_path / "net.onnx", "--checkpoint", tiny_checkpoint)
    import onnxruntime

    session = onnxruntime.InferenceSession(tmp_path / "net.onnx")
    images, ego = {name: pattern(name, size=(112, 56)) for name in CAMERAS}, EgoState((3.0, 0.0))
    inputs = {"pictures": np.stack(list(images.values())), "ego": ego.vector(Command.RIGHT)}
    expected = Planner.load(tiny_checkpoint, "cpu", "eager").plan(
        Observation(images, ego, Command.RIGHT)
    )
    np.testing.assert_allclose(session.run(["poses"], inputs)[0], expected.poses, atol=1e-4)
    assert json.loads(session.get_modelmeta().custom_metadata_map["config"])["image_size"] == [
        112,
        56,
    ]


def without(modules, *arguments):
    code = (
        f"import sys; sys.modules.update(dict.fromkeys({modules})); import drivor_ros.cli.__main__"
    )
    return subprocess.check_output([sys.executable, "-c", code, *map(str, arguments)], text=True)


@pytest.mark.slow
def test_the_benchmarks_need_no_pydantic():
    """A bare GPU machine may lack it. Newer versions of Typer load it, but only as they run."""
    modules = "drivor_ros.cli.main, drivor_ros.benchmark.gpu_survey, drivor_ros.benchmark.table"
    code = f"import sys; sys.modules['pydantic'] = None; import {modules}"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_help_imports_nothing_heavy():
    assert "benchmark" in without(["numpy", "torch"], "--help")


@pytest.mark.slow
def test_the_benchmark_runs_on_a_bare_machine(tiny_checkpoint):
    absent = ["openvino", "cv2", "scipy", "ruamel", "rosbags", "av", "rclpy"]
    options = [
        "--checkpoint",
        tiny_checkpoint,
        "--device",
        "cpu",
        "--frame-size",
        "320x180",
        "--json",
    ]
    report = json.loads(without(absent, "benchmark", *options))
    baseline, eager = report["rows"]
    assert (baseline["path"], eager["path"], list(report["skipped"])) == (
        "baseline",
        "eager fp32",
        ["openvino fp32"],
    )
    assert eager["speedup"] == pytest.approx(baseline["median_ms"] / eager["median_ms"])
    rate = 1e3 * report["gflop"] / eager["network_ms"]
    assert eager["share_of_peak"] == pytest.approx(rate / report["peak_gflops"]["fp32"])

    # The two differ only in whose resize they use.
    planner, errors = Planner.load(tiny_checkpoint, "cpu", "eager"), []
    for scene in (synthetic_observation(seed, (320, 180)) for seed in range(report["runs"])):
        resized = {
            name: np.array(Image.fromarray(image).resize((112, 56), Image.Resampling.BICUBIC))
            for name, image in scene.images.items()
        }
        pillows = planner.plan(replace(scene, images=resized))
        errors.append(Deviation.between(planner.plan(scene), pillows).metres)
    assert eager["error_m"] == pytest.approx(max(errors), abs=1e-4)
