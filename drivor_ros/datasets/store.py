"""Samples on disk, so that what can only be made in order can be read in any order."""

import errno
from collections.abc import Iterable, Sequence
from dataclasses import fields
from pathlib import Path

import numpy as np
import safetensors.numpy
import zstandard

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.files import atomic_path
from drivor_ros.core.geometry import Array
from drivor_ros.core.records import Command, EgoState, Observation
from drivor_ros.core.rig import CAMERAS
from drivor_ros.datasets.sample import Sample
from drivor_ros.model.config import ModelConfig
from drivor_ros.oracle import Scene
from drivor_ros.planning.preprocess import preprocess

_SCENE_FIELDS = [field.name for field in fields(Scene)]
_SUFFIX = ".safetensors.zst"
_FASTEST = 1  # a level of compression
_WORDS = ("agent_type", "map_layer")


def store_drive(folder: Path, samples: Iterable[Sample], config: ModelConfig) -> None:
    """One file a sample, with the images as the network sees them. All of them or none."""
    try:
        with atomic_path(folder) as partial:
            partial.mkdir()
            for index, sample in enumerate(samples):
                packed = zstandard.compress(_pack(sample, config), _FASTEST)
                (partial / f"{index}{_SUFFIX}").write_bytes(packed)
    except OSError as error:
        if error.errno != errno.ENOTEMPTY:  # a run that shares the samples was quicker
            raise


class StoredSamples:
    def __init__(self, drives: Sequence[Path]) -> None:
        self._drives = drives
        self.counts = [len(list(drive.glob(f"[0-9]*{_SUFFIX}"))) for drive in drives]
        self._starts = np.cumsum([0, *self.counts])

    def __len__(self) -> int:
        return int(self._starts[-1])

    def __getitem__(self, index: int) -> Sample:
        drive = int(np.searchsorted(self._starts, index, "right")) - 1
        path = self._drives[drive] / f"{index - self._starts[drive]}{_SUFFIX}"
        try:
            return _unpack(zstandard.decompress(path.read_bytes()))
        except (OSError, zstandard.ZstdError, safetensors.SafetensorError) as error:
            raise DrivorError(
                f"cannot read {path} ({error}); delete its folder and it will be made again"
            ) from None


def _pack(sample: Sample, config: ModelConfig) -> bytes:
    observation = sample.observation
    arrays = {
        "images": _network_images(observation, config),
        "motion": np.array([observation.ego.velocity, observation.ego.acceleration]),
        "command": np.array([observation.command.value]),
        "futures": sample.futures,
        "reference_progress": np.array([sample.reference_progress]),
    }
    if sample.patch_targets is not None and sample.scene_targets is not None:
        arrays |= {"patch_targets": sample.patch_targets, "scene_targets": sample.scene_targets}
    if sample.alternatives is not None:
        arrays |= {"alternatives": sample.alternatives, "left_lane": np.array([sample.left_lane])}
    if sample.scene:
        arrays |= {name: getattr(sample.scene, name) for name in _SCENE_FIELDS}
        arrays |= {
            name: np.frombuffer(" ".join(arrays[name]).encode(), np.uint8) for name in _WORDS
        }
    return safetensors.numpy.save({k: np.ascontiguousarray(v) for k, v in arrays.items()})


def _network_images(observation: Observation, config: ModelConfig) -> Array:
    """(4, H, W, 3). A camera that the vehicle lacks is black, as it is for the planner."""
    width, height = config.image_size
    images = np.zeros((len(CAMERAS), height, width, 3), np.uint8)
    cameras = tuple(name for name in CAMERAS if name in observation.images)
    prepared = preprocess(observation, config, cameras=cameras)
    images[[CAMERAS.index(name) for name in cameras]] = prepared.permute(0, 2, 3, 1).numpy()
    return images


def _unpack(content: bytes) -> Sample:
    arrays = safetensors.numpy.load(content)
    scene = None
    if "ego_state" in arrays:
        arrays |= {name: np.array(arrays[name].tobytes().decode().split()) for name in _WORDS}
        scene = Scene(**{name: arrays[name] for name in _SCENE_FIELDS})
    observation = Observation(
        dict(zip(CAMERAS, arrays["images"], strict=True)),
        EgoState(*map(tuple, arrays["motion"].tolist())),
        Command(arrays["command"].item()),
    )
    return Sample(
        observation,
        futures=arrays["futures"],
        scene=scene,
        reference_progress=arrays["reference_progress"].item(),
        patch_targets=arrays.get("patch_targets"),
        scene_targets=arrays.get("scene_targets"),
        alternatives=arrays.get("alternatives"),
        left_lane=arrays["left_lane"].item() if "left_lane" in arrays else 0.0,
    )
