"""Times one way of running the planner, and measures how far its plans are from another's."""

import contextlib
import gc
import platform
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from rich.console import Console
from rich.progress import track
from torch import Tensor

from drivor_ros.core.records import Observation, Plan
from drivor_ros.planning.fidelity import Deviation

_WARM_UP_SECONDS = 0.5


class Stages(Protocol):
    """The two stages of a Planner."""

    def prepare(self, observation: Observation) -> Tensor: ...

    def plan_prepared(self, images: Tensor, observation: Observation) -> Plan: ...


@dataclass(frozen=True)
class Measurement:
    median_ms: float  # from pixels in host memory to the plan
    p99_ms: float
    network_ms: float  # the median, from prepared images on
    memory_mb: float  # the peak on the device; on a CPU, the whole process's
    plans: list[Plan]  # one for each scene


@dataclass(frozen=True)
class Errors:
    error_m: float
    error_subscore: float
    changed_winners: float

    @classmethod
    def between(cls, plans: Sequence[Plan], references: Sequence[Plan]) -> "Errors":
        pairs = zip(plans, references, strict=True)
        deviations = [Deviation.between(plan, reference) for plan, reference in pairs]
        return cls(
            max(deviation.metres for deviation in deviations),
            max(deviation.subscore for deviation in deviations),
            float(np.mean([not deviation.same_winner for deviation in deviations])),
        )


def measure(
    name: str, path: Stages, scenes: Sequence[Observation], runs: int, device: torch.device
) -> Measurement:
    def once(scene: Observation) -> tuple[Plan, float, float]:
        started = time.perf_counter()
        prepared = path.prepare(scene)
        if device.type == "cuda":
            torch.cuda.synchronize(device)
        middle = time.perf_counter()
        plan = path.plan_prepared(prepared, scene)
        ended = time.perf_counter()
        return plan, ended - started, ended - middle

    warm = time.perf_counter() + _WARM_UP_SECONDS
    while time.perf_counter() < warm:
        once(scenes[0])
    peak = _watch_memory(device)
    steps = track(
        range(runs), name, console=Console(stderr=True), transient=True, auto_refresh=False
    )
    plans, total, network = zip(*(once(scenes[run % len(scenes)]) for run in steps), strict=True)
    return Measurement(
        median_ms=1e3 * float(np.median(total)),
        p99_ms=1e3 * float(np.percentile(total, 99)),
        network_ms=1e3 * float(np.median(network)),
        memory_mb=peak() / 1e6,
        plans=list(plans[: len(scenes)]),
    )


def hardware(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    name = _field("/proc/cpuinfo", "model name") or platform.machine()
    return f"{name}, {torch.get_num_threads()} threads, {torch.backends.cpu.get_cpu_capability()}"


def _watch_memory(device: torch.device) -> Callable[[], int]:
    """Returns what reads the peak, in bytes, from now on."""
    gc.collect()
    if device.type == "cuda":
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats(device)
        return lambda: torch.cuda.max_memory_reserved(device)
    with contextlib.suppress(OSError):  # some containers forbid it; the peak is then since start-up
        Path("/proc/self/clear_refs").write_text("5")
    return lambda: 1024 * int(_field("/proc/self/status", "VmHWM").partition(" ")[0] or 0)


def _field(path: str, name: str) -> str:
    match = re.search(rf"^{name}\s*:\s*(.*)$", Path(path).read_text(), re.MULTILINE)
    return match[1] if match else ""
