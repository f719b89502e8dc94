"""Which device, backend and precision run the network."""

import importlib.util
from typing import NamedTuple

import torch

from drivor_ros.core.errors import DrivorError
from drivor_ros.planning.backends.gpu_support import emulates_bf16, gpu_problem
from drivor_ros.planning.backends.onnx_runtime import gpu_providers

# For each kind of device: its backends, each with its precisions. The first of each is the default.
BACKENDS: dict[str, dict[str, tuple[str, ...]]] = {
    "cuda": {
        "cuda_graph": ("fp16", "bf16", "fp32"),
        "eager": ("fp32", "fp16", "bf16"),
        "onnxruntime": ("fp16", "fp32"),
    },
    "cpu": {"openvino": ("fp32", "bf16"), "eager": ("fp32", "bf16"), "onnxruntime": ("fp32",)},
}
_NO_GPU_PROVIDER = (
    "this ONNX Runtime was built without CUDA: pip uninstall onnxruntime, and install "
    "onnxruntime-gpu as docs/install.md says"
)


class BackendChoice(NamedTuple):
    device: torch.device  # torch's. ONNX Runtime may use a GPU that torch cannot.
    backend: str
    precision: str
    shortfall: str | None  # why an `auto` had to take something slower
    providers: tuple[str, ...] = ()  # ONNX Runtime's, the best first


def choose_backend(device: str, backend: str, precision: str) -> BackendChoice:
    """Replaces each `auto`, and refuses what cannot run."""
    chosen, problem = _chosen_device(device)
    if backend == "onnxruntime":
        return _onnx_runtime(device, chosen, problem, precision)
    shortfalls = [f"running on the CPU, because {problem}"] if problem else []
    backends = BACKENDS[chosen.type]
    name = next(iter(backends)) if backend == "auto" else backend
    if name not in backends:
        raise DrivorError(
            f"on {chosen}, backend must be auto, {' or '.join(backends)}; got '{name}'"
            + "".join(f" ({shortfall})" for shortfall in shortfalls)
        )
    if name == "openvino" and not importlib.util.find_spec("openvino"):
        if backend != "auto":
            raise DrivorError(
                "OpenVINO is not installed: pip install openvino, or use backend eager"
            )
        shortfalls.append("running the slower eager backend; for speed, pip install openvino")
        name = "eager"
    precision = _chosen_precision(precision, name, chosen.type)
    if precision == "bf16" and chosen.type == "cuda" and emulates_bf16(chosen.index):
        raise DrivorError(
            f"the {torch.cuda.get_device_name(chosen.index)} has no bf16 arithmetic, and would "
            "emulate it slowly; use precision fp16"
        )
    return BackendChoice(chosen, name, precision, "; ".join(shortfalls) or None)


def _onnx_runtime(
    asked: str, device: torch.device, problem: str | None, precision: str
) -> BackendChoice:
    needed = ("onnxruntime", "onnx", "onnxscript")
    if absent := [name for name in needed if not importlib.util.find_spec(name)]:
        raise DrivorError(
            f"backend onnxruntime needs {', '.join(absent)}. For a CPU, in the checkout: "
            "pip install '.[export]'. For a GPU, see docs/install.md"
        )
    if asked != "cpu" and (providers := gpu_providers()):
        shortfall = f"preparing images on the CPU, because {problem}" if problem else None
        precision = _chosen_precision(precision, "onnxruntime", "cuda")
        return BackendChoice(device, "onnxruntime", precision, shortfall, providers)
    if asked not in ("auto", "cpu"):
        raise DrivorError(f"device is '{asked}', but {_NO_GPU_PROVIDER}")
    has_gpu = device.type == "cuda" or problem is not None
    shortfall = f"running on the CPU, because {_NO_GPU_PROVIDER}" if has_gpu else None
    precision = _chosen_precision(precision, "onnxruntime", "cpu")
    return BackendChoice(torch.device("cpu"), "onnxruntime", precision, shortfall, ("cpu",))


def _chosen_precision(precision: str, backend: str, kind: str) -> str:
    precisions = BACKENDS[kind][backend]
    if precision == "auto":
        return precisions[0]
    if precision not in precisions:
        raise DrivorError(
            f"with {backend} on {kind}, precision must be auto, {' or '.join(precisions)}; "
            f"got '{precision}'"
        )
    return precision


def _chosen_device(name: str) -> tuple[torch.device, str | None]:
    """Also says why `auto` passed over a GPU."""
    if name == "auto":
        problem = gpu_problem()
        usable = torch.cuda.is_available() and not problem
        return torch.device("cuda:0" if usable else "cpu"), problem
    if name == "cpu":
        return torch.device("cpu"), None
    kind, _, digits = name.partition(":")
    if kind != "cuda" or not (digits or "0").isdecimal():
        raise DrivorError(f"device must be auto, cpu, cuda or cuda:N; got '{name}'")
    index = int(digits or 0)
    if problem := gpu_problem(index):
        raise DrivorError(problem)
    if index >= (count := torch.cuda.device_count()):
        raise DrivorError(f"device is '{name}', but torch {torch.__version__} sees {count} GPUs")
    return torch.device("cuda", index), None
