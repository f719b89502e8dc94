"""How fast this machine can multiply matrices at best."""

import importlib.util
import time
from collections.abc import Callable

import numpy as np
import torch

from drivor_ros.planning.backends.eager import DTYPES
from drivor_ros.planning.backends.openvino_cpu import compile_options, import_openvino

# Rows, terms and columns. On a CPU, the shape of the ViT's largest product, which stays in cache.
_SHAPES = {"cuda": (8192, 8192, 8192), "cpu": (4096, 384, 1536)}
_SECONDS = 0.5  # for each library


def peak_flops(device: torch.device, precision: str) -> float:
    """In operations a second. On a CPU, torch and OpenVINO differ severalfold, so both try."""
    rows, terms, columns = _SHAPES[device.type]
    left = torch.randn(rows, terms, device=device)  # zeros would run faster than real numbers
    right = torch.randn(terms, columns, device=device)
    products = [_torch_product(left.to(DTYPES[precision]), right.to(DTYPES[precision]))]
    if device.type == "cpu" and precision != "fp16" and importlib.util.find_spec("openvino"):
        products.append(_openvino_product(left, right, precision))
    return 2 * rows * terms * columns / min(map(_shortest_time, products))


def _torch_product(left: torch.Tensor, right: torch.Tensor) -> Callable[[], object]:
    result = left.new_empty(len(left), right.shape[1])
    return lambda: torch.mm(left, right, out=result)[0, 0].item()  # which waits for a GPU


def _openvino_product(
    left: torch.Tensor, right: torch.Tensor, precision: str
) -> Callable[[], object]:
    openvino = import_openvino()
    operators = openvino.opset13
    parameter = operators.parameter(list(left.shape), np.float32)
    product = operators.matmul(parameter, operators.constant(right.numpy()), False, False)
    compiled = openvino.Core().compile_model(
        openvino.Model([product], [parameter]), "CPU", compile_options(precision, streams=1)
    )
    request = compiled.create_infer_request()
    request.get_input_tensor().data[:] = left.numpy()
    return lambda: request.infer(share_outputs=True)


def _shortest_time(work: Callable[[], object]) -> float:
    work()
    times: list[float] = []
    while sum(times) < _SECONDS:
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)
