"""Writes the network as ONNX, for TensorRT and other runtimes."""

import json
from pathlib import Path

import torch
from torch import Tensor

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.files import atomic_path
from drivor_ros.core.profiles import SUBSCORES
from drivor_ros.core.records import Plan
from drivor_ros.core.rig import CAMERAS
from drivor_ros.model.network import DrivoR
from drivor_ros.planning.backends.onnx_runtime import PROVIDERS, import_onnxruntime, to_onnx
from drivor_ros.planning.backends.stages import WholeNetwork
from drivor_ros.planning.fidelity import Deviation, synthetic_observation
from drivor_ros.planning.planner import Planner

MAX_METRES, MAX_SUBSCORE = 1e-2, 1e-3


class _Exported(torch.nn.Module):
    def __init__(self, network: DrivoR) -> None:
        super().__init__()
        self.whole = WholeNetwork(network, "fp32")

    def forward(self, images: Tensor, ego: Tensor) -> tuple[Tensor, Tensor]:
        poses, logits, _ = self.whole(images, ego)
        return poses, logits


def export_onnx(network: DrivoR, path: Path) -> Deviation:
    """The file appears only if ONNX Runtime gives the reference path's plan from it."""
    onnxruntime = import_onnxruntime()
    planner, observation = Planner(network, "cpu", "eager"), synthetic_observation()
    prepared = planner.prepare(observation)
    inputs = {
        "pictures": prepared.permute(0, 2, 3, 1).contiguous(),
        "ego": torch.from_numpy(observation.ego.vector(observation.command)),
    }
    metadata = {
        "config": network.config.to_json(),
        "cameras": json.dumps(CAMERAS),
        "subscores": json.dumps(SUBSCORES),
    }
    model = to_onnx(_Exported(network), inputs, ("poses", "logits"), metadata)

    reference = planner.plan_prepared(prepared, observation)
    session = onnxruntime.InferenceSession(model, providers=[PROVIDERS["cpu"]])
    poses, logits = session.run(None, {name: value.numpy() for name, value in inputs.items()})
    deviation = Deviation.between(Plan(poses, logits, reference.profile), reference)
    if not deviation.within(MAX_METRES, MAX_SUBSCORE):
        raise DrivorError(f"the exported network is off by {deviation}; nothing was written")
    with atomic_path(path) as partial:
        partial.write_bytes(model)
    return deviation
