"""The CUDA fast path: one graph for each camera's resize or warp, and one for the network."""

import threading
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from drivor_ros.core.geometry import Array
from drivor_ros.core.profiles import SUBSCORES
from drivor_ros.core.records import POSES
from drivor_ros.core.rig import CAMERAS
from drivor_ros.model.config import ModelConfig
from drivor_ros.planning.backends.cuda_capture import Download, Graph, Upload
from drivor_ros.planning.backends.eager import Output
from drivor_ros.planning.backends.stages import WholeNetwork
from drivor_ros.planning.preprocess import Conversion, Preprocessor


class CudaGraphBackend:
    name = "cuda_graph"

    def __init__(self, whole: WholeNetwork) -> None:
        images, ego = whole.blank_inputs().values()
        self.precision, self.device = whole.precision, images.device
        self._config = whole.network.config
        self._images, self._ego = images, Upload(ego)
        self._graph = Graph(lambda: _pack(*whole(images, ego)), self.device)
        self._output = Download(self._graph.replay())

    @torch.inference_mode()
    def __call__(self, images: Tensor, ego: Array) -> Output:
        self._images.copy_(images.permute(0, 2, 3, 1))
        self._ego.send(torch.from_numpy(ego))
        self._graph.replay()
        return _unpack(self._output.fetch(), self._config)


@dataclass(frozen=True)
class _CameraGraph:
    conversion: Conversion
    pixels: Upload
    graph: Graph

    def fits(self, conversion: Conversion, pixels: Tensor) -> bool:
        return (conversion, pixels.shape) == (self.conversion, self.pixels.target.shape)


class GraphedPreprocessor(Preprocessor):
    """The GPU converts one camera's image while the host copies the next into pinned memory.

    A camera's graph is recorded again when its image size or its calibration changes.
    """

    def __init__(
        self, config: ModelConfig, device: torch.device, cameras: tuple[str, ...] = CAMERAS
    ) -> None:
        super().__init__(config, device, cameras)
        self._graphs: dict[str, _CameraGraph] = {}
        self._lock = threading.Lock()

    @torch.inference_mode()
    def _convert(self, name: str, conversion: Conversion, pixels: Tensor) -> Tensor:
        with self._lock:
            recorded = self._graphs.get(name)
            if not (recorded and recorded.fits(conversion, pixels)):
                recorded = self._graphs[name] = self._record(conversion, pixels)
            recorded.pixels.send(pixels)
            return recorded.graph.replay().clone()

    def _record(self, conversion: Conversion, pixels: Tensor) -> _CameraGraph:
        target = torch.zeros_like(pixels, device=self._device)
        other = next((recorded.graph for recorded in self._graphs.values()), None)

        def convert() -> Tensor:
            converted = conversion.with_floats(target.permute(0, 3, 1, 2))
            return converted.clone(memory_format=torch.channels_last)

        return _CameraGraph(conversion, Upload(target), Graph(convert, self._device, shares=other))


def _pack(poses: Tensor, logits: Tensor, scene: Tensor) -> Tensor:
    """One flat tensor, so that one download fetches all three."""
    return torch.cat([poses.flatten(), logits.flatten(), scene.flatten()])


def _unpack(flat: Array, config: ModelConfig) -> Output:
    ends = config.candidates * np.cumsum([POSES * 3, len(SUBSCORES)])
    poses, logits, scene = np.split(flat, ends)
    return Output(
        poses.reshape(-1, POSES, 3),
        logits.reshape(-1, len(SUBSCORES)),
        scene.reshape(-1, config.decoder_width),
    )
