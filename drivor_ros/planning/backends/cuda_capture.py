"""Records GPU work as CUDA graphs, and moves their inputs and outputs through pinned memory."""

import threading
from collections.abc import Callable

import torch
from torch import Tensor

from drivor_ros.core.geometry import Array

_WARM_UP_RUNS = 3
# torch allows one capture at a time. Before 2.13, all graphs also share one state for random
# numbers, which a replay must not touch during another thread's capture.
_graphs_lock = threading.Lock()


class Graph:
    """Replays `work`, which must read its inputs from tensors that stay where they are.

    A graph may share its scratch memory with an earlier one. Each then overwrites the other's
    output, so copy an output before the next replay of either.
    """

    def __init__(
        self, work: Callable[[], Tensor], device: torch.device, shares: "Graph | None" = None
    ) -> None:
        self._work = work  # the graph has only the addresses of the tensors that this keeps alive
        self._stream: torch.cuda.Stream = shares._stream if shares else torch.cuda.Stream(device)
        self._graph = torch.cuda.CUDAGraph()
        pool = shares._graph.pool() if shares else None
        # In inference mode, torch's state for all graphs would become read-only outside that mode.
        with _graphs_lock, torch.inference_mode(False), torch.no_grad(), torch.cuda.device(device):
            self._stream.wait_stream(torch.cuda.current_stream(device))
            # After a failed capture, torch.cuda.graph would leave this thread on its stream.
            with torch.cuda.stream(self._stream):
                # Libraries pick kernels and allocate on first use, which capture forbids.
                for _ in range(_WARM_UP_RUNS):
                    work()
                # In the default mode, another thread's use of the GPU would break the capture.
                with torch.cuda.graph(
                    self._graph, pool=pool, stream=self._stream, capture_error_mode="thread_local"
                ):
                    self._output = work()

    def replay(self) -> Tensor:
        """Does not wait for the GPU. The tensor is the same each time."""
        with _graphs_lock:
            self._graph.replay()
        return self._output


class Upload:
    """Fills one tensor on the device again and again, without waiting for the GPU."""

    def __init__(self, target: Tensor) -> None:
        self.target = target
        self._pinned = _pinned_like(target)
        self._sent = torch.cuda.Event()

    def send(self, values: Tensor) -> None:
        self._sent.synchronize()  # until then, the GPU may still be reading the last values
        self._pinned.copy_(values)
        self.target.copy_(self._pinned, non_blocking=True)
        self._sent.record(torch.cuda.current_stream(self.target.device))


class Download:
    def __init__(self, source: Tensor) -> None:
        self._source = source
        self._pinned = _pinned_like(source)

    def fetch(self) -> Array:
        """Waits for the GPU. The array is the caller's own."""
        self._pinned.copy_(self._source)
        return self._pinned.numpy().copy()


def _pinned_like(tensor: Tensor) -> Tensor:
    return torch.empty(tensor.shape, dtype=tensor.dtype, pin_memory=tensor.is_cuda)
