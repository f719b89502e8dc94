"""The one path from an observation to a plan."""

import functools
import logging
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import numpy as np
from torch import Tensor

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.geometry import Array
from drivor_ros.core.profiles import Profile, find_profile
from drivor_ros.core.records import Encoding, Observation, Plan, checked_cameras
from drivor_ros.core.rig import CAMERAS, Camera
from drivor_ros.model.checkpoint import Checkpoint, read_checkpoint
from drivor_ros.model.config import ModelConfig
from drivor_ros.model.network import DrivoR
from drivor_ros.planning.backends.choice import BackendChoice, choose_backend
from drivor_ros.planning.backends.cuda_graph import CudaGraphBackend, GraphedPreprocessor
from drivor_ros.planning.backends.eager import Backend, EagerBackend
from drivor_ros.planning.backends.onnx_runtime import OnnxRuntimeBackend
from drivor_ros.planning.backends.openvino_cpu import OpenVinoBackend
from drivor_ros.planning.backends.stages import WholeNetwork
from drivor_ros.planning.fidelity import Deviation, synthetic_observation
from drivor_ros.planning.preprocess import Preprocessor, preprocess
from drivor_ros.planning.refine import check_rounds, refined_plan

# What the start-up check allows, in metres and in a sub-score. bf16 is three bits coarser.
SELF_CHECK_LIMITS = {"fp32": (0.1, 0.01), "fp16": (0.1, 0.01), "bf16": (0.8, 0.08)}

FastPath = Callable[[], tuple[Preprocessor, Backend]]

log = logging.getLogger(__name__)


class Planner:
    """Plan from one thread at a time. Any thread may prepare images, also during a plan."""

    def __init__(
        self,
        network: DrivoR | Checkpoint,
        device: str = "auto",
        backend: str = "auto",
        precision: str = "auto",
        cameras: Iterable[str] = CAMERAS,
    ) -> None:
        self.cameras = checked_cameras(cameras)
        choice = choose_backend(device, backend, precision)
        if choice.shortfall:
            log.warning(choice.shortfall)
        self.device, self.fallback_reason = choice.device, choice.shortfall
        self._checkpoint = network if isinstance(network, Checkpoint) else Checkpoint.of(network)
        self.preprocessor = Preprocessor(self.config, self.device, self.cameras)
        self.backend: Backend
        if choice.backend == "openvino":
            self.backend = OpenVinoBackend(self._checkpoint, choice.precision, self.cameras)
        elif choice.backend == "eager":
            self.backend = EagerBackend(self.network, choice.precision, self.cameras)
        else:
            self.preprocessor, self.backend = self._first_that_agrees(self._fast_paths(choice))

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
        loaded = read_checkpoint(checkpoint, image_size)
        if loaded.config.notice:
            log.warning(loaded.config.notice)
        return cls(loaded, device, backend, precision, cameras)

    @functools.cached_property
    def network(self) -> DrivoR:
        """OpenVINO needs it only to refine, and then the first use takes a second or two."""
        return self._checkpoint.network.to(self.device)

    def get_ready_to_refine(self) -> None:
        """For a caller that cannot wait for `network` in the middle of its work."""
        _ = self.network

    @property
    def config(self) -> ModelConfig:
        return self._checkpoint.config

    @property
    def fingerprint(self) -> str:
        """Of the configuration and every weight."""
        return self._checkpoint.fingerprint

    @property
    def description(self) -> str:
        backend, (width, height) = self.backend, self.config.image_size
        return f"{backend.name} {backend.precision} on {backend.device}, {width}x{height}"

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
        return self.preprocessor(observation, ready)

    def prepare_image(self, name: str, image: Array, camera: Camera | None = None) -> Tensor:
        """One camera's share of `prepare`, for an image that arrives before the others."""
        return self.preprocessor.image(name, image, camera)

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

    def _fast_paths(self, choice: BackendChoice) -> dict[str, FastPath]:
        """By name, the best first."""

        def graph() -> tuple[Preprocessor, Backend]:
            backend = CudaGraphBackend(WholeNetwork(self.network, choice.precision, self.cameras))
            return GraphedPreprocessor(self.config, self.device, self.cameras), backend

        def onnx_runtime(provider: str) -> tuple[Preprocessor, Backend]:
            return self.preprocessor, OnnxRuntimeBackend(
                self._checkpoint, choice.precision, self.cameras, provider, self.device.index or 0
            )

        if choice.backend == "cuda_graph":
            return {"the CUDA fast path": graph}
        return {
            f"ONNX Runtime's {provider} provider": functools.partial(onnx_runtime, provider)
            for provider in choice.providers
        }

    def _first_that_agrees(self, paths: dict[str, FastPath]) -> tuple[Preprocessor, Backend]:
        """The first path that gives the reference path's plan, and else the reference path."""
        reference = EagerBackend(self.network, "fp32", self.cameras)
        observation = synthetic_observation()
        images = preprocess(observation, self.config, self.cameras).to(self.device)
        expected = _plan(reference, images, observation)
        problems: list[str] = []
        for name, start in paths.items():
            try:
                preprocessor, backend = start()
                actual = _plan(backend, preprocessor(observation), observation)
            except Exception as error:  # noqa: BLE001  ONNX Runtime's have no narrower base
                problems.append(f"{name} failed ({error})")
                continue
            deviation = Deviation.between(actual, expected)
            if deviation.within(*SELF_CHECK_LIMITS[backend.precision]):
                if problems:
                    self._fall_back(problems, name)
                return preprocessor, backend
            problems.append(f"{name} is off by {deviation}")
        self._fall_back(problems, "the slower reference path")
        return self.preprocessor, reference

    def _fall_back(self, problems: list[str], instead: str) -> None:
        self.fallback_reason = f"{'; '.join(problems)}; running {instead}"
        log.error(self.fallback_reason)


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
