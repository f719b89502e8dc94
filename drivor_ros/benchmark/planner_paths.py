"""Times each way of running the planner, and measures how far its plans are from the baseline's."""

import functools
from dataclasses import asdict, dataclass

import torch

from drivor_ros.benchmark.baseline import Baseline
from drivor_ros.benchmark.measure import Errors, Measurement, hardware, measure
from drivor_ros.benchmark.operations import count_work
from drivor_ros.benchmark.peak import peak_flops
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.rig import MAX_PIXELS
from drivor_ros.model.network import DrivoR
from drivor_ros.planning import Planner
from drivor_ros.planning.backends.choice import BACKENDS, choose_backend
from drivor_ros.planning.fidelity import synthetic_observation

SCENES = 16


@dataclass(frozen=True)
class Row:
    path: str
    median_ms: float  # from pixels in host memory to the plan
    p99_ms: float
    network_ms: float  # the median, from prepared images on
    speedup: float
    network_speedup: float
    share_of_peak: float  # the network's rate over the machine's best in the same precision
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
    gflop: float  # in one plan
    peak_gflops: dict[str, float]  # by precision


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
    scenes = [synthetic_observation(seed, frame_size) for seed in range(min(runs, SCENES))]
    timed = functools.partial(measure, scenes=scenes, runs=runs, device=device)
    gflop = count_work(network.config, torch.float32, folded=True).flop / 1e9
    peaks: dict[str, float] = {}

    def row(name: str, precision: str, measured: Measurement) -> Row:
        if precision not in peaks:
            peaks[precision] = peak_flops(device, precision) / 1e9
        return Row(
            path=name,
            median_ms=measured.median_ms,
            p99_ms=measured.p99_ms,
            network_ms=measured.network_ms,
            speedup=baseline.median_ms / measured.median_ms,
            network_speedup=baseline.network_ms / measured.network_ms,
            share_of_peak=1e3 * gflop / measured.network_ms / peaks[precision],
            memory_mb=measured.memory_mb,
            **asdict(Errors.between(measured.plans, baseline.plans)),
        )

    baseline = timed("baseline", Baseline(network, device))
    rows, skipped = [row("baseline", "fp32", baseline)], {}
    for backend, precisions in BACKENDS[device.type].items():
        for precision in precisions if every_path else precisions[:1]:
            name = f"{backend} {precision}"
            try:
                measured = timed(name, fast_planner(network, device, backend, precision))
            except DrivorError as error:
                skipped[name] = str(error)
            else:
                rows.append(row(name, precision, measured))
        if len(rows) > 1 and not every_path:
            break
    return Report(
        hardware=hardware(device),
        torch=torch.__version__,
        image_size=network.config.image_size,
        frame_size=frame_size,
        runs=runs,
        rows=rows,
        skipped=skipped,
        gflop=gflop,
        peak_gflops=peaks,
    )


def fast_planner(network: DrivoR, device: torch.device, backend: str, precision: str) -> Planner:
    """Refuses a fallback, whose figures would stand under the wrong name."""
    planner = Planner(network, str(device), backend, precision)
    if planner.fallback_reason:
        raise DrivorError(planner.fallback_reason)
    return planner
