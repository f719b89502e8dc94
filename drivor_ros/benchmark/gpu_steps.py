"""The steps of the GPU survey. Each runs in a process of its own, and gives a JSON object."""

import importlib.metadata
import json
import sys
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from xml.etree import ElementTree

import torch

from drivor_ros.benchmark.gpu_candidates import CANDIDATES, Trial
from drivor_ros.benchmark.measure import Errors, hardware, measure
from drivor_ros.benchmark.planner_paths import benchmark_paths, fast_planner
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.files import scratch_folder
from drivor_ros.model.checkpoint import load_network
from drivor_ros.planning import Planner
from drivor_ros.planning.backends.choice import choose_backend
from drivor_ros.planning.fidelity import DEFAULT_PATH_LIMITS, synthetic_observation

GPU_TESTS = Path(__file__).parents[2] / "test" / "planning" / "test_on_gpu.py"
STEPS = ("tests", "paths", *CANDIDATES)
_SCENES = 8
_LISTED_KERNELS = 12
_MESSAGE_LENGTH = 1000

Result = dict[str, object]


@dataclass(frozen=True)
class Setup:
    checkpoint: str = "random"
    device: str = "cuda"
    frame_size: tuple[int, int] = (1920, 1080)
    runs: int = 200


def run_step(name: str, setup: Setup) -> Result:
    if name == "tests":
        return _tests()
    if name == "paths":
        network = load_network(setup.checkpoint)
        return asdict(benchmark_paths(network, setup.device, setup.frame_size, setup.runs, True))
    return _candidate(name, setup)


def describe_machine(setup: Setup) -> Result:
    return {
        "hardware": hardware(choose_backend(setup.device, "cuda_graph", "auto").device),
        "torch": torch.__version__,
        "cudnn": torch.backends.cudnn.version(),
        "timm": importlib.metadata.version("timm"),
        "threads": torch.get_num_threads(),
    }


def _tests() -> Result:
    import pytest

    if not GPU_TESTS.exists():
        raise DrivorError("the tests come only with a checkout; run the survey from one")
    with scratch_folder() as folder:
        report = folder / "report.xml"
        # The shared fixtures need packages that a bare machine lacks.
        options = ["--noconftest", "-p", "no:cacheprovider", f"--junit-xml={report}"]
        status = pytest.main([str(GPU_TESTS), *options])
        cases = list(ElementTree.parse(report).iter("testcase"))
    outcomes = {case.attrib["name"]: _outcome(case) for case in cases}
    return {"passed": status == 0 and "passed" in outcomes.values(), "outcomes": outcomes}


def _outcome(case: ElementTree.Element) -> str:
    for child in case:
        if child.tag in ("failure", "error", "skipped"):
            return f"{child.tag}: {child.get('message', '')[:_MESSAGE_LENGTH]}"
    return "passed"


def _candidate(name: str, setup: Setup) -> Result:
    network = load_network(setup.checkpoint)
    device = choose_backend(setup.device, "cuda_graph", "auto").device
    planner = fast_planner(network, device, "cuda_graph", "auto")
    count = min(setup.runs, _SCENES)
    scenes = [synthetic_observation(seed, setup.frame_size) for seed in range(count)]
    started = time.perf_counter()
    trial = CANDIDATES[name](planner, scenes)
    setup_time = time.perf_counter() - started
    measured = measure(name, trial.path, trial.scenes, setup.runs, device)
    reference = Planner(network, str(device), "eager", "fp32")
    errors = Errors.between(measured.plans, [reference.plan(scene) for scene in trial.scenes])
    metres, subscore = DEFAULT_PATH_LIMITS
    return {
        "median_ms": measured.median_ms,
        "p99_ms": measured.p99_ms,
        "network_ms": measured.network_ms,
        "memory_mb": measured.memory_mb,
        "setup_s": setup_time,
        **asdict(errors),
        "within_limits": errors.error_m <= metres and errors.error_subscore <= subscore,
        "kernels": _slowest_kernels(trial),  # last, as the profiler slows all that follows
    }


def _slowest_kernels(trial: Trial) -> list[Result] | str:
    """Where one plan's time goes, and which attention kernel really ran."""
    scene = trial.scenes[0]
    try:
        with torch.profiler.profile() as profile:
            trial.path.plan_prepared(trial.path.prepare(scene), scene)
    except RuntimeError as error:
        return f"the profiler failed: {error}"
    on_gpu = torch.autograd.DeviceType.CUDA
    kernels = [event for event in profile.key_averages() if event.device_type == on_gpu]
    kernels.sort(key=lambda event: -event.device_time_total)
    return [
        {"name": event.key[:160], "calls": event.count, "ms": event.device_time_total / 1e3}
        for event in kernels[:_LISTED_KERNELS]
    ]


def main(arguments: Sequence[str]) -> None:
    name, setup, out = arguments
    values = json.loads(setup)
    result = run_step(name, Setup(**values | {"frame_size": tuple(values["frame_size"])}))
    Path(out).write_text(json.dumps(result))


if __name__ == "__main__":
    main(sys.argv[1:])
