"""Times each way of running the planner, and measures how far its plans are from the baseline's."""

import contextlib
import functools
import gc
import platform
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from rich.console import Console
from rich.progress import track

from drivor_ros.benchmark.baseline import Baseline
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.records import Observation, Plan
from drivor_ros.core.rig import MAX_PIXELS
from drivor_ros.model.network import DrivoR
from drivor_ros.planning import Planner
from drivor_ros.planning.backends.choice import BACKENDS, choose_backend
from drivor_ros.planning.fidelity import Deviation, synthetic_observation

_SCENES = 16
_WARM_UP_SECONDS = 0.5


@dataclass(frozen=True)
class Row:
    path: str
    median_ms: float  # from pixels in host memory to the plan
    p99_ms: float
    network_ms: float  # the median, from prepared images on
    speedup: float
    network_speedup: float
    memory_mb: float  # the peak on the device; on a CPU, the whole process's
    error_m: float
    error_subscore: float
    changed_winners: float


@dataclass(frozen=True)
class Report:
    hardware: str
    torch: str
    image_size: tuple[int, int]
    frame_size: tuple[int, int]
    runs: int
    rows: list[Row]
    skipped: dict[str, str]  # path: why


@dataclass(frozen=True)
class _Measurement:
    total: list[float]
    network: list[float]
    memory: int
    plans: list[Plan]


def benchmark_paths(
    network: DrivoR,
    device_name: str,
    frame_size: tuple[int, int],
    runs: int | None,
    every_path: bool,
) -> Report:
    device = choose_backend(device_name, "eager", "auto")[0]
    if frame_size[0] * frame_size[1] > MAX_PIXELS:
        raise DrivorError(f"a frame may have at most {MAX_PIXELS:,} pixels")
    runs = runs or (200 if device.type == "cuda" else 3)
    scenes = [synthetic_observation(seed, frame_size) for seed in range(min(runs, _SCENES))]
    measure = functools.partial(_measure, scenes=scenes, runs=runs, device=device)

    baseline = measure("baseline", Baseline(network, device))
    rows, skipped = [_row("baseline", baseline, baseline)], {}
    for backend, precisions in BACKENDS[device.type].items():
        for precision in precisions if every_path else precisions[:1]:
            name = f"{backend} {precision}"
            try:
                rows.append(
                    _row(
                        name, measure(name, _planner(network, device, backend, precision)), baseline
                    )
                )
            except DrivorError as error:
                skipped[name] = str(error)
        if len(rows) > 1 and not every_path:
            break
    size = network.config.image_size
    return Report(_hardware(device), torch.__version__, size, frame_size, runs, rows, skipped)


def _planner(network: DrivoR, device: torch.device, backend: str, precision: str) -> Planner:
    planner = Planner(network, str(device), backend, precision)
    if planner.fallback_reason:
        raise DrivorError(planner.fallback_reason)
    return planner


def _measure(
    name: str,
    path: Planner | Baseline,
    scenes: Sequence[Observation],
    runs: int,
    device: torch.device,
) -> _Measurement:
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
    return _Measurement(list(total), list(network), peak(), list(plans[: len(scenes)]))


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


def _row(name: str, measured: _Measurement, baseline: _Measurement) -> Row:
    pairs = zip(measured.plans, baseline.plans, strict=True)
    deviations = [Deviation.between(plan, reference) for plan, reference in pairs]
    total, network = float(np.median(measured.total)), float(np.median(measured.network))
    return Row(
        path=name,
        median_ms=1e3 * total,
        p99_ms=1e3 * float(np.percentile(measured.total, 99)),
        network_ms=1e3 * network,
        speedup=float(np.median(baseline.total)) / total,
        network_speedup=float(np.median(baseline.network)) / network,
        memory_mb=measured.memory / 1e6,
        error_m=max(deviation.metres for deviation in deviations),
        error_subscore=max(deviation.subscore for deviation in deviations),
        changed_winners=float(np.mean([not deviation.same_winner for deviation in deviations])),
    )


def _hardware(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    name = _field("/proc/cpuinfo", "model name") or platform.machine()
    return f"{name}, {torch.get_num_threads()} threads, {torch.backends.cpu.get_cpu_capability()}"


def _field(path: str, name: str) -> str:
    match = re.search(rf"^{name}\s*:\s*(.*)$", Path(path).read_text(), re.MULTILINE)
    return match[1] if match else ""
