"""The folded network, whole and in two stages, as modules that a backend can compile."""

import abc

import torch
from torch import Tensor, nn

from drivor_ros.core.records import EGO_VECTOR_SIZE
from drivor_ros.core.rig import CAMERAS
from drivor_ros.model.folding import fold
from drivor_ros.model.network import DrivoR
from drivor_ros.planning.backends.eager import DTYPES, CameraSlots


class WholeNetwork(nn.Module):
    def __init__(self, network: DrivoR, precision: str, cameras: tuple[str, ...] = CAMERAS) -> None:
        super().__init__()
        self.precision = precision
        self.network = fold(network, DTYPES[precision])
        self._slots = CameraSlots.of(network, cameras)

    def forward(self, images: Tensor, ego: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """uint8 (cameras, H, W, 3) and the ego vector to the fields of `Output`."""
        scene = self._slots.scene(self.network.encoder.compress(images, self._slots.registers))
        poses, logits = self.network.decode(scene, ego[None])
        return poses[0], logits[0], scene[0]

    def blank_inputs(self) -> dict[str, Tensor]:
        ego = self.network.queries.new_zeros(EGO_VECTOR_SIZE)
        return {"images": _blank_images(self.network, len(self._slots.present)), "ego": ego}


class Stage(nn.Module, abc.ABC):
    """It is on the CPU, where it is exported."""

    outputs: tuple[str, ...]

    def __init__(self, network: DrivoR, precision: str) -> None:
        super().__init__()
        self.network = fold(network, DTYPES[precision]).cpu()

    @abc.abstractmethod
    def blank_inputs(self) -> dict[str, Tensor]:
        """The arguments of `forward`, by name."""


class OneCamera(Stage):
    outputs = ("tokens",)

    def forward(self, image: Tensor, registers: Tensor) -> Tensor:
        """uint8 (1, H, W, 3) and its camera's registers to its share of the scene tokens."""
        return self.network.encoder.compress(image, registers)

    def blank_inputs(self) -> dict[str, Tensor]:
        registers = torch.zeros(1, *self.network.encoder.registers.shape[1:])
        return {"image": _blank_images(self.network, 1), "registers": registers}


class Decoders(Stage):
    outputs = ("poses", "logits")

    def forward(self, scene: Tensor, ego: Tensor) -> tuple[Tensor, Tensor]:
        return self.network.decode(scene, ego)

    def blank_inputs(self) -> dict[str, Tensor]:
        config = self.network.config
        scene = torch.zeros(1, len(CAMERAS) * config.registers, config.decoder_width)
        return {"scene": scene, "ego": torch.zeros(1, EGO_VECTOR_SIZE)}


def _blank_images(network: DrivoR, count: int) -> Tensor:
    width, height = network.config.image_size
    return network.queries.new_zeros(count, height, width, 3, dtype=torch.uint8)
