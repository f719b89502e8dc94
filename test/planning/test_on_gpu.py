"""The CUDA path on a real GPU. The GPU survey runs these without conftest.py and its fixtures."""

import functools
import importlib.util
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import torch
from parity.make_checkpoint import make_checkpoint
from planning.test_parity import assert_matches, authors_plan, load_case

from drivor_ros.core.rig import CAMERAS, NUPLAN_RIG
from drivor_ros.model.checkpoint import random_network
from drivor_ros.model.config import ModelConfig
from drivor_ros.planning import Planner
from drivor_ros.planning.backends.onnx_runtime import gpu_providers
from drivor_ros.planning.fidelity import DEFAULT_PATH_LIMITS, Deviation, synthetic_observation
from drivor_ros.planning.preprocess import preprocess

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")

DEVICE = "cuda"
FULL = ModelConfig()
SHALLOW = 2  # blocks
EXACT = (1e-2, 1e-3)  # metres and sub-score


def network_of(depth, **sizes):
    return random_network(replace(FULL, vit_depth=depth, **sizes))


def on_gpu(network, *path, cameras=CAMERAS):
    planner = Planner(network, DEVICE, *path, cameras=cameras)
    assert planner.fallback_reason is None
    return planner


@functools.cache
def plans_on_the_cpu(depth, cameras):
    planner = Planner(network_of(depth), "cpu", "eager", cameras=cameras)
    return [planner.plan(synthetic_observation(seed)) for seed in (1, 2)]


@pytest.fixture(scope="module")
def authors_checkpoint(tmp_path_factory):
    @functools.cache
    def at(size):
        path = tmp_path_factory.mktemp("authors") / "weights.pth"
        try:
            torch.save(make_checkpoint(0, *size), path)
        except OSError:
            pytest.skip("DINOv2's weights are not in Hugging Face's cache")
        return path

    return at


@pytest.mark.parametrize(
    ("path", "limits"),
    [(["eager"], EXACT), (["cuda_graph", "fp32"], EXACT), (["auto"], DEFAULT_PATH_LIMITS)],
    ids=["eager", "graph_fp32", "default"],
)
@pytest.mark.parametrize(
    ("depth", "cameras"),
    [(FULL.vit_depth, CAMERAS), (SHALLOW, ("front", "right"))],
    ids=["four", "two"],
)
def test_a_gpu_agrees_with_the_cpu(path, limits, depth, cameras):
    planner = on_gpu(network_of(depth), *path, cameras=cameras)
    # Both come before any comparison: a replay must not alter an earlier plan.
    plans = [planner.plan(synthetic_observation(seed)) for seed in (1, 2)]
    for plan, expected in zip(plans, plans_on_the_cpu(depth, cameras), strict=True):
        deviation = Deviation.between(plan, expected)
        assert deviation.within(*limits), str(deviation)


@pytest.mark.parametrize("name", ["full_0", "full_1"])
def test_a_gpu_gives_the_authors_numbers(name, request):
    case, observation, checkpoint, _ = load_case(name, request)
    exact = Planner.load(checkpoint, DEVICE, "eager")
    assert_matches(exact.plan(observation), case, 1e-2)
    deviation = Deviation.between(on_gpu(exact.network).plan(observation), authors_plan(case))
    assert deviation.within(*DEFAULT_PATH_LIMITS), str(deviation)


def test_other_sizes_and_rigs_are_recorded_while_another_thread_plans():
    planner = on_gpu(network_of(SHALLOW))
    rig = {name: replace(camera, fx=1800.0) for name, camera in NUPLAN_RIG.items()}
    observations = [
        replace(synthetic_observation(size=size), rig=its_rig)
        for size in ((640, 360), FULL.image_size, (3840, 2160))
        for its_rig in (None, rig)
    ]
    steady = synthetic_observation(1)
    images = planner.prepare(steady)
    first = planner.plan_prepared(images, steady)
    with ThreadPoolExecutor(1) as pool:
        prepared = [pool.submit(planner.prepare, observation) for observation in observations]
        while not prepared[-1].done():
            assert Deviation.between(planner.plan_prepared(images, steady), first).metres < 1e-3
    for result, observation in zip(prepared, observations, strict=True):
        difference = result.result().cpu().float() - preprocess(observation, FULL)
        # OpenCV 4 rounds where it samples to 1/32 pixel, which shows at sharp edges.
        assert difference.abs().max() <= 6
        assert difference.abs().mean() < 0.2


def test_a_gpu_refines_an_earlier_plan_as_the_cpu_does():
    size = (252, 140)
    reference = Planner(network_of(SHALLOW, image_size=size), "cpu", "eager")
    planner = on_gpu(network_of(SHALLOW, image_size=size), "cuda_graph", "fp32")
    first, second = (synthetic_observation(seed, size) for seed in (1, 2))
    plan = planner.plan(first)
    planner.plan(second)
    deviation = Deviation.between(planner.refine(plan, "safe", 2), reference.plan(first, "safe", 2))
    assert deviation.within(*DEFAULT_PATH_LIMITS), str(deviation)


def test_onnx_runtime_uses_the_gpu():
    if not (importlib.util.find_spec("onnxruntime") and gpu_providers()):
        pytest.skip("onnxruntime-gpu is not installed")
    planner = Planner(network_of(SHALLOW), DEVICE, "onnxruntime")
    assert planner.backend.name != "eager", planner.fallback_reason
    plan = planner.plan(synthetic_observation(1))
    deviation = Deviation.between(plan, plans_on_the_cpu(SHALLOW, CAMERAS)[0])
    assert deviation.within(*DEFAULT_PATH_LIMITS), str(deviation)
