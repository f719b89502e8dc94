"""The CPU provider runs for real. It also stands in for the GPU providers, under their names."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from drivor_ros.core.errors import DrivorError
from drivor_ros.model.checkpoint import Checkpoint, random_network
from drivor_ros.planning import Planner
from drivor_ros.planning.backends import choice
from drivor_ros.planning.backends.onnx_runtime import PROVIDERS, import_onnxruntime
from drivor_ros.planning.fidelity import Deviation, synthetic_observation

OBSERVATION = synthetic_observation(3, (320, 180))
TENSORRT, CUDA, CPU = PROVIDERS.values()


@pytest.fixture(scope="module")
def checkpoint(tiny_config):
    return Checkpoint.of(random_network(tiny_config))


def error_of(planner):
    expected = Planner(planner.network, "cpu", "eager", cameras=planner.cameras).plan(OBSERVATION)
    return Deviation.between(planner.plan(OBSERVATION), expected).metres


@pytest.fixture
def gpu_build(monkeypatch):
    """Like ONNX Runtime, it passes over a provider that is `broken`, and keeps engines."""
    onnxruntime = import_onnxruntime()

    class Session(onnxruntime.InferenceSession):
        asked, broken, built = [], set(), []

        def __init__(self, model, options, providers, **more):
            super().__init__(model, options, [CPU], **more)
            self.asked.append(dict(providers))
            self.started = {name: given for name, given in providers if name not in self.broken}
            if folder := self.started.get(TENSORRT, {}).get("trt_engine_cache_path"):
                engine = Path(folder) / "graph.engine"
                if not engine.exists():
                    engine.write_text("whole")
                    self.built.append(engine)
                if engine.read_text() != "whole":
                    raise Exception("could not deserialize engine from cache")

        def get_providers(self):
            return [*self.started, CPU]

    monkeypatch.setattr(onnxruntime, "InferenceSession", Session)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [TENSORRT, CUDA, CPU])
    return Session


@pytest.mark.slow
def test_it_gives_the_reference_plan_and_exports_once(checkpoint, monkeypatch):
    planner = Planner(checkpoint, "cpu", "onnxruntime")
    assert planner.description == "onnxruntime/cpu fp32 on cpu, 112x56"
    assert error_of(planner) < 1e-4
    monkeypatch.delattr(torch.onnx, "export")
    fewer = Planner(checkpoint, "cpu", "onnxruntime", cameras=["front", "right"])
    assert (fewer.backend.name, fewer.fallback_reason) == ("onnxruntime/cpu", None)
    assert error_of(fewer) < 1e-4
    assert fewer.plan(OBSERVATION, refine=1).refined == 64


@pytest.mark.slow
def test_tensorrt_comes_first_and_its_engine_is_kept_until_it_breaks(checkpoint, gpu_build):
    planner = Planner(checkpoint, "auto", "onnxruntime")
    assert planner.description == "onnxruntime/tensorrt fp16 on cuda:0, 112x56"
    assert 0 < error_of(planner) < 0.05
    (engine,) = gpu_build.built
    cuda = {CUDA: {"device_id": 0, "use_tf32": 0}}
    tensorrt = {
        "device_id": 0,
        "trt_fp16_enable": True,
        "trt_engine_cache_enable": True,
        "trt_engine_cache_path": str(engine.parent),
    }
    assert gpu_build.asked == [{TENSORRT: tensorrt, **cuda}, cuda]

    Planner(checkpoint, "auto", "onnxruntime")
    assert gpu_build.built == [engine]
    engine.write_text("cut")
    assert Planner(checkpoint, "auto", "onnxruntime").fallback_reason is None
    assert gpu_build.built == [engine, engine]
    Planner(checkpoint, "auto", "onnxruntime", "fp32")
    assert gpu_build.built[-1].parent != engine.parent


@pytest.mark.slow
@pytest.mark.parametrize(
    ("broken", "backend", "instead"),
    [
        ({TENSORRT}, "onnxruntime/cuda", "ONNX Runtime's cuda provider"),
        ({TENSORRT, CUDA}, "eager", "the slower reference path"),
    ],
)
def test_a_provider_that_does_not_start_is_named(broken, backend, instead, checkpoint, gpu_build):
    gpu_build.broken = broken
    planner = Planner(checkpoint, "auto", "onnxruntime")
    assert planner.backend.name == backend
    assert all(f"{name} did not start" in planner.fallback_reason for name in broken)
    assert planner.fallback_reason.endswith(f"running {instead}")


def test_the_cpu_is_used_when_it_is_asked_for(gpu_build):
    chosen = choice.choose_backend("cpu", "onnxruntime", "auto")
    assert (chosen.providers, chosen.precision, chosen.shortfall) == (("cpu",), "fp32", None)


def test_it_uses_a_gpu_that_torch_cannot(gpu_build, monkeypatch):
    monkeypatch.setattr(choice, "gpu_problem", lambda index=0: "torch lacks CUDA")
    chosen = choice.choose_backend("auto", "onnxruntime", "auto")
    assert (chosen.device.type, chosen.providers) == ("cpu", ("tensorrt", "cuda"))
    assert chosen.shortfall == "preparing images on the CPU, because torch lacks CUDA"


def test_a_build_without_cuda_is_named_on_a_machine_with_a_gpu(monkeypatch):
    monkeypatch.setattr(import_onnxruntime(), "get_available_providers", lambda: [CPU])
    monkeypatch.setattr(choice, "gpu_problem", lambda index=0: None)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    chosen = choice.choose_backend("auto", "onnxruntime", "auto")
    assert (chosen.device.type, "onnxruntime-gpu" in chosen.shortfall) == ("cpu", True)
    with pytest.raises(DrivorError, match=r"device is 'cuda', but .* onnxruntime-gpu"):
        choice.choose_backend("cuda", "onnxruntime", "auto")


def test_a_missing_package_is_named_before_any_download(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxscript", None)
    with pytest.raises(DrivorError, match="backend onnxruntime needs onnxscript"):
        Planner.load("navsim_v1", backend="onnxruntime")


@pytest.mark.slow
def test_the_command_line_takes_it(
    drivor,
    tiny_checkpoint,
    tmp_path,
):
    Image.fromarray(OBSERVATION.images["front"]).save(image := tmp_path / "front.png")
    command = ("plan", image, "--cameras", "front", "--speed", 8, "--checkpoint", tiny_checkpoint)
    ours, expected = (
        json.loads(drivor(*command, "--device", "cpu", "--backend", backend, "--json"))["poses"]
        for backend in ("onnxruntime", "eager")
    )
    assert 0 < np.abs(np.subtract(ours, expected)).max() < 1e-4
