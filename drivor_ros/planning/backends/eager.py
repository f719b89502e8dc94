"""What the planner asks of each way of running the network, and the plain way."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from drivor_ros.core.geometry import Array
from drivor_ros.core.rig import CAMERAS
from drivor_ros.model.encoder import normalise
from drivor_ros.model.network import DrivoR

DTYPES = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}


class Output(NamedTuple):
    poses: Array  # (candidates, 8, 3)
    logits: Array  # (candidates, 6)
    scene: Array  # (4 x registers, width)


class Backend(Protocol):
    name: str
    precision: str  # of the image encoder; the decoders always run in fp32
    device: torch.device

    def __call__(self, images: Tensor, ego: Array) -> Output:
        """Takes uint8 (cameras, 3, H, W), for the cameras it was made for, and the ego vector."""


@dataclass(frozen=True)
class CameraSlots:
    """Where the cameras that exist go among the network's four. A missing one shows black.

    Its tokens never change, so they are encoded once. The demo model plans better this way than
    with those tokens left out.
    """

    present: Tensor  # the slots of the cameras that exist
    registers: Tensor  # theirs: (cameras, registers, the ViT's width)
    tokens: Tensor  # (4, registers, width), filled in for the others

    @classmethod
    @torch.no_grad()
    def of(cls, network: DrivoR, cameras: tuple[str, ...]) -> "CameraSlots":
        config, registers = network.config, network.encoder.registers.detach()
        width, height = config.image_size
        tokens = registers.new_zeros(len(CAMERAS), config.registers, config.decoder_width)
        if missing := [slot for slot, name in enumerate(CAMERAS) if name not in cameras]:
            black = normalise(registers.new_zeros(len(missing), 3, height, width))
            with torch.backends.cudnn.flags(enabled=False):  # it would convolve in TF32
                tokens[missing] = network.encoder.compress(black, registers[missing])
        present = torch.tensor([CAMERAS.index(name) for name in cameras], device=registers.device)
        return cls(present, registers.index_select(0, present), tokens)

    def scene(self, encoded: Tensor) -> Tensor:
        """The existing cameras' tokens to the scene tokens (1, 4 x registers, width)."""
        return self.tokens.index_copy(0, self.present, encoded.float()).flatten(0, 1)[None]


class EagerBackend:
    """Plain PyTorch, with nothing folded. In fp32 this is the reference path."""

    name = "eager"

    def __init__(self, network: DrivoR, precision: str, cameras: tuple[str, ...] = CAMERAS) -> None:
        self.precision, self.device = precision, network.queries.device
        self._network = network
        self._slots = CameraSlots.of(network, cameras)

    @torch.inference_mode()
    def __call__(self, images: Tensor, ego: Array) -> Output:
        reduced = self.precision != "fp32"
        dtype = DTYPES[self.precision] if reduced else None
        with (
            torch.backends.cudnn.flags(enabled=reduced),  # it would convolve fp32 in TF32
            torch.autocast(self.device.type, dtype, enabled=reduced),
        ):
            encoded = self._network.encoder.compress(normalise(images), self._slots.registers)
        scene = self._slots.scene(encoded)
        poses, logits = self._network.decode(scene, torch.from_numpy(ego).to(self.device)[None])
        return Output(*(output[0].cpu().numpy() for output in (poses, logits, scene)))
