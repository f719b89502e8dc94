"""Counts the work of one plan from the shapes alone, so it needs no GPU and takes no time.

python -m drivor_ros.benchmark.operations
"""

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch._ops import OpOverload
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from drivor_ros.core.records import EGO_VECTOR_SIZE
from drivor_ros.core.rig import CAMERAS
from drivor_ros.model.config import ModelConfig
from drivor_ros.model.encoder import normalise
from drivor_ros.model.folding import fold
from drivor_ros.model.network import DrivoR

aten = torch.ops.aten
_ATTENTION = aten._scaled_dot_product_flash_attention_for_cpu


@dataclass
class Count:
    operations: int = 0  # those that launch a kernel: views are free
    flop: int = 0  # of the matrix products, the convolution and attention
    other_bytes: int = 0  # read and written by all the rest, which waits for memory


@dataclass(frozen=True)
class Work:
    encoder: Count
    decoders: Count

    @property
    def flop(self) -> int:
        return self.encoder.flop + self.decoders.flop


def count_work(config: ModelConfig, dtype: torch.dtype, folded: bool) -> Work:
    """Unfolded, the network runs under autocast, with its matrices already in `dtype`."""
    width, height = config.image_size
    with torch.device("meta"):
        network = DrivoR(config).eval()
        network = fold(network, dtype) if folded else _with_cast_matrices(network, dtype)
    shapes = network.state_dict()
    with FakeTensorMode(), torch.no_grad(), _attention_step_by_step():
        weights = {k: torch.empty(v.shape, dtype=v.dtype) for k, v in shapes.items()}
        network.load_state_dict(weights, assign=True)
        images = torch.empty(len(CAMERAS), height, width, 3, dtype=torch.uint8)
        ego = torch.empty(1, EGO_VECTOR_SIZE)
        with _Counter() as encoder, torch.autocast("cpu", dtype, enabled=not folded):
            pixels = images if folded else normalise(images.permute(0, 3, 1, 2))
            scene = network.encoder.compress(pixels, network.encoder.registers).float()
        with _Counter() as decoders:
            network.decode(scene.flatten(0, 1)[None], ego)
    return Work(encoder.count, decoders.count)


def _with_cast_matrices(network: DrivoR, dtype: torch.dtype) -> DrivoR:
    for module in network.encoder.modules():
        if isinstance(module, torch.nn.Linear | torch.nn.Conv2d):
            module.to(dtype)
    return network


@contextlib.contextmanager
def _attention_step_by_step() -> Iterator[None]:
    """torch's shortcut would hide a whole attention layer in one operation."""
    enabled = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        yield
    finally:
        torch.backends.mha.set_fastpath_enabled(enabled)


class _Counter(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.count = Count()

    def __torch_dispatch__(
        self,
        operation: OpOverload,
        types: Sequence[type],
        args: Sequence[object] = (),
        kwargs: dict[str, object] | None = None,
    ) -> object:
        result = operation(*args, **(kwargs or {}))
        inputs, outputs = _tensors(args), _tensors(result)
        if outputs and not operation.is_view and operation is not aten._unsafe_view.default:
            self.count.operations += 1
            if multiply_adds := _MULTIPLY_ADDS.get(operation.overloadpacket):
                self.count.flop += 2 * outputs[0].numel() * multiply_adds(inputs)
            else:
                self.count.other_bytes += sum(tensor.nbytes for tensor in inputs + outputs)
        return result


# For each element of the result, given the input tensors.
_MULTIPLY_ADDS: dict[object, Callable[[list[Tensor]], int]] = {
    aten.mm: lambda inputs: inputs[0].shape[-1],
    aten.bmm: lambda inputs: inputs[0].shape[-1],
    aten.addmm: lambda inputs: inputs[1].shape[-1],
    aten.convolution: lambda inputs: math.prod(inputs[1].shape[1:]),
    _ATTENTION: lambda inputs: 2 * inputs[1].shape[-2],  # once with each key, once with each value
}


def _tensors(values: object) -> list[Tensor]:
    return [value for value in tree_leaves(values) if isinstance(value, Tensor)]


def main() -> None:
    print("| | Encoder operations | Elementwise traffic | Decoder operations | Matrix work |")
    for name, folded in (("plain, under autocast", False), ("folded", True)):
        work = count_work(ModelConfig(), torch.float16, folded)
        print(
            f"| {name} | {work.encoder.operations} | {work.encoder.other_bytes / 1e9:.2f} GB "
            f"| {work.decoders.operations} | {work.flop / 1e12:.3f} TFLOP |"
        )


if __name__ == "__main__":
    main()
