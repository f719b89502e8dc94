"""The CPU fast path: the network compiled by OpenVINO, with the cameras side by side."""

import importlib
import io
import sys
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.geometry import Array
from drivor_ros.core.rig import CAMERAS
from drivor_ros.model.checkpoint import Checkpoint
from drivor_ros.planning.backends.cache import cache_path, read_cached, write_cached
from drivor_ros.planning.backends.eager import Output
from drivor_ros.planning.backends.stages import Decoders, OneCamera, Stage

if TYPE_CHECKING:
    from openvino import CompiledModel


def import_openvino() -> ModuleType:
    """OpenVINO reports each import to its makers, unless it finds no telemetry package."""
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
    return importlib.import_module("openvino")


def compile_options(precision: str, streams: int) -> dict[str, str | int]:
    return {
        "INFERENCE_PRECISION_HINT": {"fp32": "f32", "bf16": "bf16"}[precision],
        "NUM_STREAMS": streams,
        "INFERENCE_NUM_THREADS": torch.get_num_threads(),
        # Pinned threads would fight the executor, and any other process, for the same cores.
        "ENABLE_CPU_PINNING": False,
    }


class OpenVinoBackend:
    name = "openvino"
    device = torch.device("cpu")

    def __init__(
        self, checkpoint: Checkpoint, precision: str, cameras: tuple[str, ...] = CAMERAS
    ) -> None:
        self.precision = precision
        self._openvino = import_openvino()
        self._core = self._openvino.Core()
        self._capabilities = self._core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        if precision == "bf16" and "BF16" not in self._capabilities:
            raise DrivorError("this CPU has no bf16 instructions; use precision fp32")

        streams = max(n for n in (1, 2, 4) if n <= torch.get_num_threads())
        encoder = self._compile(checkpoint, OneCamera, compile_options(precision, streams))
        decoders = self._compile(checkpoint, Decoders, compile_options("fp32", streams=1))
        self._requests = [encoder.create_infer_request() for _ in CAMERAS]
        self._decoders = decoders.create_infer_request()
        self._registers = checkpoint.weights["encoder.registers"].cpu().numpy()[:, None]
        self._slots = [CAMERAS.index(name) for name in cameras]
        # A request keeps its output, so a missing camera's black image is encoded only here.
        missing = [slot for slot in range(len(CAMERAS)) if slot not in self._slots]
        width, height = checkpoint.config.image_size
        self._encode(missing, np.zeros((len(missing), height, width, 3), np.uint8))

    def __call__(self, images: Tensor, ego: Array) -> Output:
        self._encode(self._slots, images.permute(0, 2, 3, 1).numpy())
        scene = np.concatenate([request.get_output_tensor().data for request in self._requests], 1)
        poses, logits = self._decoders.infer([scene, ego[None]]).to_tuple()
        return Output(poses[0], logits[0], scene[0])

    def _encode(self, slots: list[int], images: Array) -> None:
        for slot, image in zip(slots, images, strict=True):
            self._requests[slot].start_async([image[None], self._registers[slot]])
        for slot in slots:
            self._requests[slot].wait()

    def _compile(
        self, checkpoint: Checkpoint, kind: type[Stage], options: dict[str, str | int]
    ) -> "CompiledModel":
        machine = (torch.backends.cpu.get_cpu_capability(), self._capabilities)
        path = cache_path(checkpoint, kind.__name__, options, machine, self._openvino.__version__)
        if (cached := read_cached(path)) is not None:
            return self._core.import_model(io.BytesIO(cached), "CPU", options)
        stage = kind(checkpoint.network, "fp32")  # OpenVINO lowers the precision itself
        inputs = stage.blank_inputs()
        model = self._openvino.convert_model(torch.export.export(stage, tuple(inputs.values())))
        # The conversion leaves the sizes open, and kernels for fixed sizes are faster.
        model.reshape({index: list(value.shape) for index, value in enumerate(inputs.values())})
        compiled = self._core.compile_model(model, "CPU", options)
        write_cached(path, compiled.export_model().getvalue())
        return compiled
