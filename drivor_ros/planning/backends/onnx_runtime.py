"""The exported network in ONNX Runtime: through TensorRT, through CUDA, or on the CPU."""

import importlib
import importlib.metadata
import logging
import os
import shutil
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn

from drivor_ros.core.geometry import Array
from drivor_ros.core.rig import CAMERAS
from drivor_ros.model.checkpoint import Checkpoint
from drivor_ros.planning.backends.cache import (
    cache_path,
    make_cache_folder,
    read_cached,
    write_cached,
)
from drivor_ros.planning.backends.eager import Output
from drivor_ros.planning.backends.stages import Decoders, OneCamera, Stage

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

PROVIDERS = {
    "tensorrt": "TensorrtExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "cpu": "CPUExecutionProvider",
}
_OPSET = 18

Provider = tuple[str, dict[str, str | int]]  # ONNX Runtime's name for it, and its options

log = logging.getLogger(__name__)


def import_onnxruntime() -> ModuleType:
    """With its usage reporting turned off."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    onnxruntime = importlib.import_module("onnxruntime")
    onnxruntime.disable_telemetry_events()
    return onnxruntime


def gpu_providers() -> tuple[str, ...]:
    """Those that ONNX Runtime was built with, the best first. Their libraries may be absent."""
    built = import_onnxruntime().get_available_providers()
    return tuple(provider for provider in ("tensorrt", "cuda") if PROVIDERS[provider] in built)


def to_onnx(
    module: nn.Module,
    inputs: Mapping[str, Tensor],
    outputs: Sequence[str],
    metadata: Mapping[str, str] | None = None,
) -> bytes:
    for chatty in ("torch.onnx", "onnxscript"):
        logging.getLogger(chatty).setLevel(logging.ERROR)
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        program = torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=list(outputs),
            opset_version=_OPSET,
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with the paths of this machine
    program.model.metadata_props.update(metadata or {})
    return program.model_proto.SerializeToString()


class OnnxRuntimeBackend:
    """The encoder takes one camera at a time, as only TensorRT avoids storing the attention."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        precision: str,
        cameras: tuple[str, ...] = CAMERAS,
        provider: str = "cpu",
        gpu: int = 0,
    ) -> None:
        self.name, self.precision = f"onnxruntime/{provider}", precision
        self.device = torch.device("cpu") if provider == "cpu" else torch.device("cuda", gpu)
        plain: Provider = (PROVIDERS["cpu"], {})
        if provider != "cpu":
            plain = (PROVIDERS["cuda"], {"device_id": gpu, "use_tf32": 0})
        encoder = _exported(checkpoint, OneCamera, precision)
        if provider == "tensorrt":
            # TensorRT knows an engine by the names in its graph, and not by its weights.
            engines = cache_path(checkpoint, provider, precision, gpu, _versions())
            self._encoder = _tensorrt_session(encoder, precision, gpu, engines, plain)
        else:
            self._encoder = _session(encoder, [plain])
        # Never in TensorRT, which would round them to TF32.
        self._decoders = _session(_exported(checkpoint, Decoders, "fp32"), [plain])

        self._registers = checkpoint.weights["encoder.registers"].cpu().numpy()[:, None]
        self._slots = [CAMERAS.index(name) for name in cameras]
        width, height = checkpoint.config.image_size
        black = torch.zeros(height, width, 3, dtype=torch.uint8)
        missing = (slot for slot in range(len(CAMERAS)) if slot not in self._slots)
        self._tokens = {slot: self._encode(slot, black) for slot in missing}

    def __call__(self, images: Tensor, ego: Array) -> Output:
        for slot, image in zip(self._slots, images.permute(0, 2, 3, 1), strict=True):
            self._tokens[slot] = self._encode(slot, image)
        scene = np.concatenate([self._tokens[slot] for slot in range(len(CAMERAS))], 1)
        poses, logits = self._decoders.run(None, {"scene": scene, "ego": ego[None]})
        return Output(poses[0], logits[0], scene[0])

    def _encode(self, slot: int, image: Tensor) -> Array:
        """ONNX Runtime reads the image where torch has it, on the GPU too."""
        # A tensor of its own starts at an aligned address, which TensorRT needs.
        own = image[None].clone(memory_format=torch.contiguous_format)
        if own.is_cuda:
            torch.cuda.current_stream(own.device).synchronize()  # ONNX Runtime has its own stream
        binding = self._encoder.io_binding()
        place = (own.device.type, own.device.index or 0)
        binding.bind_input("image", *place, np.uint8, list(own.shape), own.data_ptr())
        binding.bind_cpu_input("registers", self._registers[slot])
        binding.bind_output("tokens")
        self._encoder.run_with_iobinding(binding)
        return binding.copy_outputs_to_cpu()[0]


def _exported(checkpoint: Checkpoint, kind: type[Stage], precision: str) -> bytes:
    path = cache_path(checkpoint, kind.__name__, precision, _versions())
    if (model := read_cached(path)) is None:
        stage = kind(checkpoint.network, precision)
        model = to_onnx(stage, stage.blank_inputs(), stage.outputs)
        write_cached(path, model)
    return model


def _versions() -> tuple[str, str]:
    return import_onnxruntime().__version__, importlib.metadata.version("onnxscript")


def _tensorrt_session(
    model: bytes, precision: str, gpu: int, engines: Path, rest: Provider
) -> "InferenceSession":
    """`rest` runs whatever TensorRT declines."""

    def start() -> "InferenceSession":
        options: dict[str, str | int] = {"device_id": gpu, "trt_fp16_enable": precision == "fp16"}
        if make_cache_folder(engines):
            options |= {"trt_engine_cache_enable": True, "trt_engine_cache_path": str(engines)}
        return _session(model, [(PROVIDERS["tensorrt"], options), rest])

    if any(engines.glob("*.engine")):
        try:
            return start()
        except Exception as error:  # noqa: BLE001  ONNX Runtime's have no narrower base
            # Another version of TensorRT made it, or a kill cut it off.
            log.warning("The cached TensorRT engine does not load: %s", error)
            shutil.rmtree(engines, ignore_errors=True)
    log.warning("Building the TensorRT engine, which can take minutes. It is kept in %s", engines)
    return start()


def _session(model: bytes, providers: list[Provider]) -> "InferenceSession":
    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    # Idle threads would spin, on the cores that the other session and the node need.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(model, options, providers, enable_fallback=False)
    # Left alone, it moves to a slower provider without raising, at its start or in any run.
    session.disable_fallback()
    if (wanted := providers[0][0]) not in session.get_providers():
        raise RuntimeError(f"{wanted} did not start; ONNX Runtime has logged why")
    return session
