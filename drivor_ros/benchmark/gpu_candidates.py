"""Changes that may make the CUDA path faster. None becomes a default before it is measured."""

import contextlib
import functools
import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from drivor_ros.benchmark.measure import Stages
from drivor_ros.core.geometry import Array
from drivor_ros.core.records import Observation, Plan
from drivor_ros.core.rig import CAMERAS
from drivor_ros.planning import Planner
from drivor_ros.planning.backends.cuda_graph import CudaGraphBackend
from drivor_ros.planning.backends.stages import WholeNetwork
from drivor_ros.planning.preprocess import Preprocessor
from drivor_ros.planning.resize import resize_in_float

_JPEG_QUALITY = 90
_WIDER_LENS = 0.8  # of the training camera's focal length


@dataclass(frozen=True)
class Trial:
    path: Stages
    scenes: Sequence[Observation]  # the reference path plans on these too


# Each takes a planner on the default path, which it may change.
Candidate = Callable[[Planner, Sequence[Observation]], Trial]


def _capture(planner: Planner, change: Callable[[WholeNetwork], None] = lambda _: None) -> None:
    whole = WholeNetwork(planner.network, planner.backend.precision)
    change(whole)
    planner.backend = CudaGraphBackend(whole)


def _changed(
    change: Callable[[WholeNetwork], None], planner: Planner, scenes: Sequence[Observation]
) -> Trial:
    _capture(planner, change)
    return Trial(planner, scenes)


def _attention(kernel: SDPBackend, planner: Planner, scenes: Sequence[Observation]) -> Trial:
    """Only the encoder is held to the kernel, as most take no fp32. A graph keeps the choice."""

    def hold_to_kernel(whole: WholeNetwork) -> None:
        encoder = whole.network.encoder
        encoder.compress = sdpa_kernel(kernel)(encoder.compress)  # type: ignore[method-assign]

    return _changed(hold_to_kernel, planner, scenes)


def _compile_blocks(whole: WholeNetwork) -> None:
    """The blocks are alike, so they share one compilation."""
    for block in whole.network.encoder.vit.blocks:
        block.compile(fullgraph=True, dynamic=False)


def _compile_all(whole: WholeNetwork) -> None:
    whole.compile(dynamic=False)


def _halve_residuals(whole: WholeNetwork) -> None:
    """The norms and the residual stream in fp16 too, which nearly halves their traffic."""
    encoder = whole.network.encoder.half()
    compress = encoder.compress

    def compress_in_fp16(images: Tensor, registers: Tensor, prune: bool = True) -> Tensor:
        return compress(images, registers.half(), prune)

    encoder.compress = compress_in_fp16  # type: ignore[method-assign]


@contextlib.contextmanager
def _tf32() -> Iterator[None]:
    before = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("high")
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(before)


def _tf32_decoders(planner: Planner, scenes: Sequence[Observation]) -> Trial:
    with _tf32():
        _capture(planner)
    return Trial(planner, scenes)


def _plain_preparation(planner: Planner, scenes: Sequence[Observation]) -> Trial:
    """Shows what the pinned buffers and the cameras' graphs are worth."""
    planner.preprocessor = Preprocessor(planner.config, planner.device)
    return Trial(planner, scenes)


def _rig_warp(planner: Planner, scenes: Sequence[Observation]) -> Trial:
    rig = {
        name: replace(camera, fx=_WIDER_LENS * camera.fx, fy=_WIDER_LENS * camera.fy)
        for name, camera in planner.config.rig.items()
    }
    return Trial(planner, [replace(scene, rig=rig) for scene in scenes])


class _FromJpeg:
    """Starts from each scene's JPEG files, and not from its pixels."""

    def __init__(self, planner: Planner, scenes: Sequence[Observation], on_device: bool) -> None:
        self._planner, self._on_device = planner, on_device
        files = [{name: _to_jpeg(scene.images[name]) for name in CAMERAS} for scene in scenes]
        self.scenes = [
            replace(scene, images=_decoded(its_files))
            for scene, its_files in zip(scenes, files, strict=True)
        ]
        self._files = dict(zip(map(id, self.scenes), files, strict=True))

    def prepare(self, observation: Observation) -> Tensor:
        from torchvision.io import decode_jpeg

        planner, files = self._planner, self._files[id(observation)]
        if not self._on_device:
            return planner.prepare(replace(observation, images=_decoded(files)))
        data = [torch.from_numpy(file) for file in files.values()]
        images = torch.stack(decode_jpeg(data, device=planner.device))
        return resize_in_float(images, planner.config.image_size)

    def plan_prepared(self, images: Tensor, observation: Observation) -> Plan:
        return self._planner.plan_prepared(images, observation)


def _to_jpeg(image: Array) -> Array:
    file = io.BytesIO()
    Image.fromarray(image).save(file, "JPEG", quality=_JPEG_QUALITY)
    return np.array(file.getbuffer())


def _decoded(files: dict[str, Array]) -> dict[str, Array]:
    images = {}
    for name, file in files.items():
        image = cv2.imdecode(file, cv2.IMREAD_COLOR)
        assert image is not None
        images[name] = cv2.cvtColor(image, cv2.COLOR_BGR2RGB)
    return images


def _jpeg(on_device: bool, planner: Planner, scenes: Sequence[Observation]) -> Trial:
    path = _FromJpeg(planner, scenes, on_device)
    return Trial(path, path.scenes)


# The slow compilations come late, so that they cannot use up the others' time.
CANDIDATES: dict[str, Candidate] = {
    "default": Trial,
    "flash_attention": functools.partial(_attention, SDPBackend.FLASH_ATTENTION),
    "cudnn_attention": functools.partial(_attention, SDPBackend.CUDNN_ATTENTION),
    "efficient_attention": functools.partial(_attention, SDPBackend.EFFICIENT_ATTENTION),
    "fp16_residuals": functools.partial(_changed, _halve_residuals),
    "tf32_decoders": _tf32_decoders,
    "plain_preparation": _plain_preparation,
    "rig_warp": _rig_warp,
    "jpeg_on_host": functools.partial(_jpeg, False),
    "jpeg_on_device": functools.partial(_jpeg, True),
    "compile_blocks": functools.partial(_changed, _compile_blocks),
    "compile_all": functools.partial(_changed, _compile_all),
}
