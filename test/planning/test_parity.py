"""Against the outputs of the authors' own code; test/parity/README.md describes the cases."""

import hashlib
from pathlib import Path

import numpy as np
import pytest
import torch
from parity.make_inputs import make_images
from PIL import Image

from drivor_ros.benchmark.baseline import Baseline
from drivor_ros.core.profiles import PROFILES
from drivor_ros.core.rig import CAMERAS
from drivor_ros.model.checkpoint import load_network
from drivor_ros.planning import Command, EgoState, Observation, Plan, Planner
from drivor_ros.planning.backends.stages import WholeNetwork
from drivor_ros.planning.fidelity import Deviation

pytestmark = pytest.mark.slow

CASES = Path(__file__).parents[1] / "parity"
HEADS = (
    *("no_at_fault_collisions", "drivable_area_compliance", "driving_direction_compliance"),
    *("time_to_collision_within_bound", "ego_progress", "comfort"),
)
SMALL = ["small_0", "small_1", "small_2"]


def load_case(name, request):
    if name.startswith("real"):
        shared = request.getfixturevalue("shared_data")
        case = np.load(shared / "parity" / f"{name}.npz")
        folder = shared / "data" / str(case["frame"])
        images = [np.array(Image.open(folder / f"CAM_{c}0.jpg")) for c in "FBLR"]
    else:
        case = np.load(CASES / f"{name}.npz")
        images = make_images(int(case["scene"]))
    ego = case["ego"]
    observation = Observation(
        dict(zip(CAMERAS, images, strict=True)),
        EgoState(ego[3:5], ego[5:7]),
        Command(int(ego[7:].argmax())),
    )
    size = tuple(case["image_size"].tolist())
    return case, observation, request.getfixturevalue("authors_checkpoint")(size), size


def authors_plan(case):
    logits = np.stack([case[f"logit_{head}"] for head in HEADS], -1)
    return Plan(case["proposals"], logits, PROFILES["navsim_v1"])


def assert_matches(plan, case, tolerance):
    np.testing.assert_allclose(plan.poses, case["proposals"], rtol=0, atol=tolerance)
    np.testing.assert_allclose(plan.logits, authors_plan(case).logits, rtol=0, atol=tolerance)
    for version in ("v1", "v2"):
        assert plan.reranked(PROFILES[f"navsim_{version}"]).chosen == case[f"argmax_{version}"]


def resized_by_pillow(observation, size):
    resized = {
        camera: np.array(Image.fromarray(image).resize(size, Image.Resampling.BICUBIC))
        for camera, image in observation.images.items()
    }
    return Observation(resized, observation.ego, observation.command)


def plan_on_pillows_images(name, request):
    case, observation, checkpoint, size = load_case(name, request)
    planner = Planner.load(checkpoint, "cpu", "eager", "fp32", size)
    return case, planner, planner.plan(resized_by_pillow(observation, size))


@pytest.mark.parametrize("name", SMALL)
def test_reference_path_and_refinement_on_pillows_images(name, request):
    case, planner, plan = plan_on_pillows_images(name, request)
    assert_matches(plan, case, 1e-3)
    for version in ("v1", "v2"):
        refined = planner.refine(plan, f"navsim_{version}", 5)
        expected = np.load(CASES / "refined.npz")[f"{name}_{version}"]
        np.testing.assert_allclose(refined.poses[refined.refined], expected, rtol=0, atol=1e-3)


@pytest.mark.parametrize("name", ["full_0", "full_1", "real_0", "real_1"])
def test_reference_path_at_full_size(name, request):
    case, _, plan = plan_on_pillows_images(name, request)
    assert_matches(plan, case, 1e-3)


@pytest.mark.parametrize(
    ("name", "backend"),
    [*((name, "eager") for name in SMALL), ("small_1", "openvino"), ("real_1", "openvino")],
)
def test_from_camera_frames(name, backend, request):
    case, observation, checkpoint, size = load_case(name, request)
    assert_matches(
        Planner.load(checkpoint, "cpu", backend, "fp32", size).plan(observation), case, 1e-2
    )


@pytest.mark.parametrize(
    ("precision", "metres", "subscore"), [("fp32", 1e-3, 1e-4), ("fp16", 0.05, 5e-3)]
)
def test_the_folded_network_on_pillows_images(precision, metres, subscore, request):
    case, observation, checkpoint, size = load_case("small_0", request)
    images = np.stack(list(resized_by_pillow(observation, size).images.values()))
    whole = WholeNetwork(load_network(checkpoint, size), precision)
    poses, logits, _ = whole(torch.from_numpy(images), torch.from_numpy(case["ego"]))
    plan = Plan(poses.numpy(), logits.numpy(), PROFILES["navsim_v1"])
    assert Deviation.between(plan, authors_plan(case)).within(metres, subscore)
    assert plan.chosen == case["argmax_v1"]


def test_the_baseline_is_what_the_authors_run(request):
    case, observation, checkpoint, size = load_case("small_2", request)
    baseline = Baseline(load_network(checkpoint, size), torch.device("cpu"))
    images = baseline.prepare(observation)
    assert (
        hashlib.sha256(images.contiguous().numpy().tobytes()).hexdigest()
        == case["preprocessed_sha256"]
    )
    assert_matches(baseline.plan_prepared(images, observation), case, 1e-3)


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_scores_are_the_authors_rescaled(version):
    case, profile = np.load(CASES / "full_0.npz"), PROFILES[f"navsim_{version}"]
    ours = profile.log_scores(authors_plan(case).logits)
    theirs = ours * (sum(profile.weights[:3]) + 1) + np.log(sum(profile.weights[3:]))
    np.testing.assert_allclose(theirs, case[f"pdm_score_{version}"], rtol=0, atol=1e-4)
