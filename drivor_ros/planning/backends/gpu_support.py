"""Why the installed torch cannot use this machine's NVIDIA GPU, and what to install instead."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import torch

# The oldest driver for each major version of CUDA, from the CUDA release notes.
_OLDEST_DRIVER = {12: 525, 13: 580}
_TURING = (7, 5)  # the oldest compute capability that CUDA 13 supports
_AMPERE = (8, 0)  # the first with bf16 arithmetic
_BLACKWELL = (10, 0)  # the first that CUDA 12.6 does not
_JETSON_MARK = Path("/etc/nv_tegra_release")
_DRIVER_MARK = Path("/dev/nvidiactl")
_QUERY = ["nvidia-smi", "--query-gpu=name,compute_cap,driver_version", "--format=csv,noheader"]
_QUERY_TIMEOUT = 10.0  # seconds
_REINSTALL = "pip uninstall torch torchvision && pip install torch torchvision"
_CUDA_12_INDEX = "https://download.pytorch.org/whl/cu126"
_ON_A_JETSON = "On a Jetson, keep NVIDIA's torch for your JetPack: see docs/install.md"


@dataclass(frozen=True)
class Gpu:
    name: str
    capability: tuple[int, int]
    driver: int | None = None  # its major version, where that may be the trouble


def gpu_problem(index: int = 0) -> str | None:
    """None where that GPU is usable, and also where there is no NVIDIA GPU to use."""
    if torch.version.hip:
        return None
    if torch.cuda.is_available():
        return _missing_kernels(index) if index < torch.cuda.device_count() else None
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):  # hidden on purpose
        return None
    if _JETSON_MARK.exists():
        return f"torch {torch.__version__} cannot use this GPU. {_ON_A_JETSON}"
    if gpu := _ask_the_driver():
        return _why_unavailable(gpu)
    if _DRIVER_MARK.exists():  # a very old driver, or one updated since the last boot
        return (
            f"torch {torch.__version__} cannot use the GPU, and nvidia-smi does not describe it. "
            f"Install NVIDIA's driver {_OLDEST_DRIVER[13]} or later, and restart the machine"
        )
    return None


def emulates_bf16(index: int) -> bool:
    """torch accepts bf16 on such a GPU, and runs it without the tensor cores."""
    return not torch.version.hip and torch.cuda.get_device_capability(index) < _AMPERE


def _missing_kernels(index: int) -> str | None:
    gpu = Gpu(torch.cuda.get_device_name(index), torch.cuda.get_device_capability(index))
    if any(_runs_on(architecture, gpu) for architecture in torch.cuda.get_arch_list()):
        return None
    major, minor = gpu.capability
    return (
        f"torch {torch.__version__} has no kernels for the {gpu.name} (compute capability "
        f"{major}.{minor}). {_ON_A_JETSON if _JETSON_MARK.exists() else _remedy(gpu)}"
    )


def _runs_on(architecture: str, gpu: Gpu) -> bool:
    """Machine code (sm_86) serves its own generation, and PTX (compute_86) any later one too."""
    kind, _, digits = architecture.rstrip("af").partition("_")
    built_for = divmod(int(digits), 10)
    return built_for <= gpu.capability and (kind == "compute" or built_for[0] == gpu.capability[0])


def _why_unavailable(gpu: Gpu) -> str:
    build = f"torch {torch.__version__}"
    if not torch.version.cuda:
        return f"{build} was built without CUDA, so it cannot use the {gpu.name}. {_remedy(gpu)}"
    needed = _OLDEST_DRIVER.get(int(torch.version.cuda.partition(".")[0]), 0)
    if gpu.driver is not None and gpu.driver < needed:
        return (
            f"{build} needs NVIDIA's driver {needed} or later, and the {gpu.name} runs on "
            f"{gpu.driver}. {_remedy(gpu)}"
        )
    return (
        f"{build} cannot start CUDA on the {gpu.name}, though the driver is new enough. "
        "Check CUDA_VISIBLE_DEVICES, and restart the machine if the driver was just updated"
    )


def _remedy(gpu: Gpu) -> str:
    has_old_driver = gpu.driver is not None and gpu.driver < _OLDEST_DRIVER[13]
    if gpu.capability >= _BLACKWELL and has_old_driver:
        return f"Install driver {_OLDEST_DRIVER[13]} or later"
    if gpu.capability >= _TURING and not has_old_driver:
        return f"Install PyPI's build: {_REINSTALL}"
    advice = f"Install the build for CUDA 12.6: {_REINSTALL} --index-url {_CUDA_12_INDEX}"
    if gpu.driver is not None and gpu.driver < _OLDEST_DRIVER[12]:
        return f"Install driver {_OLDEST_DRIVER[12]} or later. {advice}"
    return advice


def _ask_the_driver() -> Gpu | None:
    """The first GPU. nvidia-smi answers even where torch cannot start CUDA."""
    try:
        answer = subprocess.check_output(
            _QUERY, text=True, timeout=_QUERY_TIMEOUT, stderr=subprocess.DEVNULL
        )
    except (OSError, subprocess.SubprocessError):
        return None
    if not (found := re.match(r"(.+), (\d+)\.(\d+), (\d+)", answer)):
        return None
    return Gpu(found[1], (int(found[2]), int(found[3])), int(found[4]))
