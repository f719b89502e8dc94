"""The CUDA path's own code, on a CPU. test_on_gpu.py runs the real thing."""

import logging
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace

import numpy as np
import pytest
import torch
from cuda_imitation import imitated_cuda
from parity.make_inputs import make_images
from PIL import Image

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.rig import CAMERAS, NUPLAN_RIG
from drivor_ros.model.checkpoint import random_network
from drivor_ros.planning import Command, EgoState, Observation, Planner
from drivor_ros.planning.backends.choice import choose_backend
from drivor_ros.planning.backends.cuda_capture import Graph
from drivor_ros.planning.backends.cuda_graph import GraphedPreprocessor
from drivor_ros.planning.backends.stages import WholeNetwork
from drivor_ros.planning.fidelity import Deviation, synthetic_observation
from drivor_ros.planning.preprocess import CPU, Preprocessor
from drivor_ros.planning.resize import resize_in_float

SMALL = (320, 180)
WIDER_LEFT = {"left": replace(NUPLAN_RIG["left"], fx=1800.0)}


@pytest.fixture
def graphs():
    with imitated_cuda() as captured:
        yield captured


def test_the_devices_resize_plans_like_pillows(authors_checkpoint):
    size, frames = (252, 140), make_images(3)
    planner = Planner.load(authors_checkpoint(size), "cpu", "eager", image_size=size)
    pillow = [np.array(Image.fromarray(f).resize(size, Image.Resampling.BICUBIC)) for f in frames]
    observation = Observation(dict(zip(CAMERAS, pillow, strict=True)), EgoState((5.0, 0.0)))
    images = resize_in_float(torch.from_numpy(frames).permute(0, 3, 1, 2), size)
    plan = planner.plan_prepared(images, observation)
    assert Deviation.between(plan, planner.plan(observation)).metres < 5e-3


@pytest.mark.parametrize(
    ("precision", "cameras", "metres"),
    [("fp32", CAMERAS, 1e-4), ("fp16", ("front", "right"), 0.05), ("bf16", ("front",), 0.4)],
)
def test_replays_follow_their_inputs_and_leave_earlier_results_alone(
    precision, cameras, metres, tiny_config, graphs
):
    network = random_network(tiny_config)
    reference = Planner(network, "cpu", "eager", cameras=cameras)
    planner = Planner(network, "cpu", "cuda_graph", precision, cameras)
    assert (planner.backend.name, planner.fallback_reason) == ("cuda_graph", None)
    observations = [
        synthetic_observation(1, SMALL),
        replace(synthetic_observation(2, SMALL), ego=EgoState((1.0, 0.0)), command=Command.LEFT),
    ]
    images = [planner.prepare(observation) for observation in observations]
    plans = list(map(planner.plan_prepared, images, observations))
    assert Deviation.between(*plans).metres > 1
    for plan, prepared, observation in zip(plans, images, observations, strict=True):
        assert (prepared.int() - reference.prepare(observation)).abs().max() <= 1
        expected = reference.plan_prepared(prepared, observation)
        assert Deviation.between(plan, expected).metres < metres
        np.testing.assert_allclose(plan.encoding.scene, expected.encoding.scene, atol=metres)
    assert network.encoder.vit.blocks[0].attn.qkv.weight.dtype == torch.float32


def test_a_camera_is_recorded_again_only_when_it_changes(tiny_config, graphs):
    graphed, plain = GraphedPreprocessor(tiny_config, CPU), Preprocessor(tiny_config)
    for seed, (size, rig, recorded) in enumerate(
        [
            (SMALL, None, 4),
            (SMALL, None, 4),
            (SMALL, WIDER_LEFT, 5),
            (SMALL, WIDER_LEFT, 5),
            (tiny_config.image_size, None, 9),
            (tiny_config.image_size, None, 9),
        ]
    ):
        observation = replace(synthetic_observation(seed, size), rig=rig)
        assert (graphed(observation).int() - plain(observation)).abs().max() <= 2
        assert len(graphs) == recorded
    assert all(graph.steps for graph in graphs)


def test_threads_may_prepare_the_same_camera_at_once(tiny_config, graphs):
    graphed = GraphedPreprocessor(tiny_config, CPU)
    images = [np.full((180, 320, 3), level, np.uint8) for level in range(40)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda image: graphed.image("front", image, None), images))
    assert [result.unique().tolist() for result in results] == [[level] for level in range(40)]


def test_a_replay_waits_for_another_threads_capture(graphs):
    values = torch.zeros(3)
    earlier, overlapped = Graph(lambda: values + 1, CPU), []
    with ThreadPoolExecutor(1) as pool:

        def work():
            overlapped.extend(wait([pool.submit(earlier.replay)], timeout=0.02).done)
            return values + 2

        Graph(work, CPU)
    assert overlapped == []


@pytest.mark.parametrize("cameras", [CAMERAS, ("front", "right")])
def test_everything_stays_on_the_device(cameras, tiny_config):
    whole = WholeNetwork(random_network(tiny_config).to("meta"), "fp16", cameras)
    inputs = whole.blank_inputs()
    assert all(tensor.is_meta for tensor in (*whole.parameters(), *inputs.values()))
    outputs = whole(**inputs)
    assert [(output.dtype, output.is_meta) for output in outputs] == [(torch.float32, True)] * 3


def waits_for_the_gpu(outputs):
    return outputs if outputs[0].sum().item() else None


def drifts(outputs):
    return outputs[0] + 0.1, *outputs[1:]


@pytest.mark.parametrize(
    ("fault", "complaint"), [(waits_for_the_gpu, "stream is capturing"), (drifts, "off by 0.1")]
)
def test_the_start_up_check_falls_back_loudly(
    fault, complaint, tiny_config, graphs, monkeypatch, caplog
):
    forward, cameras = WholeNetwork.forward, ("front",)
    monkeypatch.setattr(WholeNetwork, "forward", lambda *inputs: fault(forward(*inputs)))
    network = random_network(tiny_config)
    planner = Planner(network, "cpu", cameras=cameras)
    errors = [record.message for record in caplog.records if record.levelno == logging.ERROR]
    assert errors == [planner.fallback_reason]
    assert complaint in planner.fallback_reason
    observation = synthetic_observation(size=SMALL)
    expected = Planner(network, "cpu", "eager", cameras=cameras).plan(observation)
    assert Deviation.between(planner.plan(observation), expected).metres == 0


@pytest.mark.parametrize("backend", ["cuda_graph", "eager"])
def test_bf16_is_refused_where_the_gpu_only_emulates_it(backend, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "get_device_name", ["A100", "T4"].__getitem__)
    monkeypatch.setattr(torch.cuda, "get_device_capability", [(8, 0), (7, 5)].__getitem__)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert choose_backend("cuda:0", backend, "bf16").precision == "bf16"
    assert choose_backend("cuda:1", backend, "fp16").precision == "fp16"
    with pytest.raises(DrivorError, match=r"the T4 has no bf16 .* use precision fp16"):
        choose_backend("cuda:1", backend, "bf16")
