"""Stands in for torch's CUDA graphs on a CPU, so that the CUDA backend's own code runs in tests.

Like a real graph, it replays the recorded operations on the recorded tensors and runs no Python.
It shows nothing about kernels, streams or speed.
"""

import contextlib
import inspect
from unittest import mock

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from drivor_ros.planning.backends.choice import BACKENDS

aten = torch.ops.aten
# Each waits for the GPU, or copies from pageable host memory.
_FORBIDDEN = {
    *(aten._local_scalar_dense, aten.item, aten.is_nonzero, aten.equal),
    *(aten.nonzero, aten.masked_select, aten.lift_fresh),
}


class Graph(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.steps = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        if operation.overloadpacket in _FORBIDDEN:
            raise RuntimeError("operation not permitted when stream is capturing")
        result = operation(*args, **(kwargs or {}))
        self.steps.append((operation, args, kwargs or {}, result))
        return result

    @torch.inference_mode()
    def replay(self):
        for operation, args, kwargs, result in self.steps:
            fresh = operation(*args, **kwargs)
            for recorded, value in zip(tree_leaves(result), tree_leaves(fresh), strict=True):
                if torch.is_tensor(recorded) and recorded.data_ptr() != value.data_ptr():
                    recorded.copy_(value)

    def pool(self):
        return (0, 1)


@contextlib.contextmanager
def imitated_cuda():
    """`cuda_graph` is then the CPU's default backend. Yields the graphs that get captured."""
    graphs, signature = [], inspect.signature(torch.cuda.graph)

    def capture(graph, **options):
        signature.bind(graph, **options)
        graphs.append(graph)
        return graph

    def inert(*_):
        methods = ["wait_stream", "record", "synchronize"]
        return type("Inert", (), dict.fromkeys(methods, lambda *_: None))()

    with (
        mock.patch.multiple(
            torch.cuda,
            CUDAGraph=Graph,
            graph=capture,
            **dict.fromkeys(["Stream", "Event", "current_stream"], inert),
            **dict.fromkeys(["device", "stream"], contextlib.nullcontext),
        ),
        mock.patch.dict(BACKENDS, cpu=BACKENDS["cuda"]),
    ):
        yield graphs
