"""The one path from an observation to a plan."""

import importlib.util
import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.geometry import Array
from drivor_ros.core.profiles import Profile, find_profile
from drivor_ros.core.records import Encoding, Observation, Plan, checked_cameras
from drivor_ros.core.rig import CAMERAS, Camera
from drivor_ros.model.checkpoint import load_network
from drivor_ros.model.config import ModelConfig
from drivor_ros.model.network import DrivoR
from drivor_ros.planning.backends.cuda_graph import CudaGraphBackend
from drivor_ros.planning.backends.eager import Backend, EagerBackend
from drivor_ros.planning.backends.gpu_support import gpu_problem
from drivor_ros.planning.backends.openvino_cpu import OpenVinoBackend
from drivor_ros.planning.fidelity import Deviation, synthetic_observation
from drivor_ros.planning.preprocess import preprocess, preprocess_image
from drivor_ros.planning.refine import check_rounds, refined_plan

# For each kind of device: its backends, each with its precisions. The first of each is the default.
BACKENDS: dict[str, dict[str, tuple[str, ...]]] = {
    "cuda": {"cuda_graph": ("fp16", "bf16", "fp32"), "eager": ("fp32", "fp16", "bf16")},
    "cpu": {"openvino": ("fp32", "bf16"), "eager": ("fp32", "bf16")},
}
# What the start-up check allows, in metres and in a sub-score. bf16 is three bits coarser.
SELF_CHECK_LIMITS = {"fp32": (0.1, 0.01), "fp16": (0.1, 0.01), "bf16": (0.8, 0.08)}

log = logging.getLogger(__name__)


class Planner:
    """Plan from one thread at a time. Any thread may prepare images, also during a plan."""

    def __init__(
        self,
        network: DrivoR,
        device: str = "auto",
        backend: str = "auto",
        precision: str = "auto",
        cameras: Iterable[str] = CAMERAS,
    ) -> None:
        self.cameras = checked_cameras(cameras)
        self.device, backend, precision, shortfall = choose_backend(device, backend, precision)
        if shortfall:
            log.warning(shortfall)
        self.network = network.to(self.device).eval()
        self.fallback_reason = shortfall
        self.backend: Backend
        if backend == "cuda_graph":
            self.backend = self._checked_graph(precision)
        elif backend == "openvino":
            self.backend = OpenVinoBackend(self.network, precision, self.cameras)
        else:
            self.backend = EagerBackend(self.network, precision, self.cameras)

    @classmethod
    def load(
        cls,
        checkpoint: str | Path = "navsim_v1",
        device: str = "auto",
        backend: str = "auto",
        precision: str = "auto",
        image_size: tuple[int, int] | None = None,
        cameras: Iterable[str] = CAMERAS,
    ) -> "Planner":
        """`image_size` is needed only for an authors'-format file not made for 1148x672.

        `cameras` are those that the vehicle has. Images from any other are ignored.
        """
        cameras = checked_cameras(cameras)
        choose_backend(device, backend, precision)  # a typo should not wait for a download
        network = load_network(checkpoint, image_size)
        if network.config.notice:
            log.warning(network.config.notice)
        return cls(network, device, backend, precision, cameras)

    @property
    def config(self) -> ModelConfig:
        return self.network.config

    @property
    def description(self) -> str:
        width, height = self.config.image_size
        return f"{self.backend.name} {self.backend.precision} on {self.device}, {width}x{height}"

    def plan(
        self, observation: Observation, profile: str | Profile = "balanced", refine: int = 0
    ) -> Plan:
        """`refine` rounds of search, if any, add one candidate to the decoder's own."""
        return self.plan_prepared(self.prepare(observation), observation, profile, refine)

    def prepare(
        self, observation: Observation, ready: Mapping[str, Tensor] | None = None
    ) -> Tensor:
        """What the network will see: uint8 (cameras, 3, H, W) on the planner's device.

        `ready` holds, by camera, what `prepare_image` has already made of some of the images.
        """
        return preprocess(observation, self.config, self.device, self.cameras, ready)

    def prepare_image(self, name: str, image: Array, camera: Camera | None = None) -> Tensor:
        """One camera's share of `prepare`, for an image that arrives before the others."""
        return preprocess_image(name, image, camera, self.config, self.device)

    def plan_prepared(
        self,
        images: Tensor,
        observation: Observation,
        profile: str | Profile = "balanced",
        refine: int = 0,
    ) -> Plan:
        check_rounds(refine)
        plan = _plan(self.backend, images, observation, profile)
        return refined_plan(self.network, plan, refine) if refine else plan

    def refine(self, plan: Plan, profile: str | Profile, rounds: int) -> Plan:
        """What `plan` would have been with that profile and `refine`. The encoder does not run."""
        check_rounds(rounds)
        if (encoding := plan.encoding) is None:
            raise DrivorError("only a plan that came from a Planner can be refined")
        proposed = plan.poses[: len(encoding.logits)]
        plain = Plan(proposed, encoding.logits, _profile(profile), encoding=encoding)
        return refined_plan(self.network, plain, rounds) if rounds else plain

    def _checked_graph(self, precision: str) -> Backend:
        """The graph if it agrees with the reference path, and else the reference path."""
        reference = EagerBackend(self.network, "fp32", self.cameras)
        observation = synthetic_observation()
        images = preprocess(observation, self.config, cameras=self.cameras).to(self.device)
        expected = _plan(reference, images, observation)
        try:
            graph = CudaGraphBackend(self.network, precision, self.cameras)
            actual = _plan(graph, self.prepare(observation), observation)
        except (RuntimeError, DrivorError) as error:
            problem = f"failed ({error})"
        else:
            deviation = Deviation.between(actual, expected)
            metres, subscore = SELF_CHECK_LIMITS[precision]
            if deviation.metres <= metres and deviation.subscore <= subscore:
                return graph
            problem = (
                f"is off by {deviation.metres:.3f} m and {deviation.subscore:.4f} in a sub-score"
            )
        self.fallback_reason = f"the CUDA fast path {problem}; running the slower reference path"
        log.error(self.fallback_reason)
        return reference


class BackendChoice(NamedTuple):
    device: torch.device
    backend: str
    precision: str
    shortfall: str | None  # why an `auto` had to take something slower


def choose_backend(device: str, backend: str, precision: str) -> BackendChoice:
    """Replaces each `auto`, and refuses what cannot run."""
    shortfalls = []
    if device == "auto":
        if problem := gpu_problem():
            shortfalls.append(f"running on the CPU, because {problem}")
        device = "cuda" if torch.cuda.is_available() and not problem else "cpu"
    chosen = _named_device(device)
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
    precisions = backends[name]
    if precision == "auto":
        precision = precisions[0]
    if precision not in precisions:
        raise DrivorError(
            f"with {name} on {chosen}, precision must be auto, {' or '.join(precisions)}; "
            f"got '{precision}'"
        )
    return BackendChoice(chosen, name, precision, "; ".join(shortfalls) or None)


def _named_device(name: str) -> torch.device:
    if name == "cpu":
        return torch.device("cpu")
    kind, _, digits = name.partition(":")
    if kind != "cuda" or not (digits or "0").isdecimal():
        raise DrivorError(f"device must be auto, cpu, cuda or cuda:N; got '{name}'")
    index = int(digits or 0)
    if problem := gpu_problem(index):
        raise DrivorError(problem)
    if index >= (count := torch.cuda.device_count()):
        raise DrivorError(f"device is '{name}', but torch {torch.__version__} sees {count} GPUs")
    return torch.device("cuda", index)


def _plan(
    backend: Backend,
    images: Tensor,
    observation: Observation,
    profile: str | Profile = "balanced",
) -> Plan:
    profile = _profile(profile)
    poses, logits, scene = backend(images, observation.ego.vector(observation.command))
    if not (np.isfinite(poses).all() and np.isfinite(logits).all()):
        raise DrivorError(f"the network gave non-finite numbers in {backend.precision}")
    encoding = Encoding(scene, observation.ego, observation.command, logits)
    return Plan(poses, logits, profile, encoding=encoding)


def _profile(profile: str | Profile) -> Profile:
    if isinstance(profile, Profile):
        return profile
    if not isinstance(profile, str):
        raise DrivorError(f"profile must be a name or a Profile; got {type(profile).__name__}")
    return find_profile(profile)
