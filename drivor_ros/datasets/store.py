"""Samples on disk, so that what can only be made in order can be read in any order."""

import errno
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from pathlib import Path

import numpy as np
import safetensors.numpy
import zstandard

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.files import atomic_path
from drivor_ros.core.geometry import Array
from drivor_ros.core.records import Command, EgoState, Observation
from drivor_ros.core.rig import CAMERAS, Rig
from drivor_ros.datasets.sample import Sample
from drivor_ros.model.config import ModelConfig
from drivor_ros.oracle import Scene
from drivor_ros.planning.preprocess import preprocess

_SCENE_FIELDS = [field.name for field in fields(Scene)]
_SUFFIX = ".safetensors.zst"
_FASTEST = 1  # a level of compression
_WORDS = ("agent_type", "map_layer")

Arrays = dict[str, Array]  # one sample's, by name


def store_drive(folder: Path, samples: Iterable[Sample], config: ModelConfig) -> None:
    """With the images as the network sees them."""
    store_arrays(
        folder, (pack(s) | {"images": _network_images(s.observation, config)} for s in samples)
    )


class StoredSamples:
    """What `store_drive` wrote."""

    def __init__(self, drives: Sequence[Path]) -> None:
        self._stored = StoredArrays(drives)
        self.counts = self._stored.counts

    def __len__(self) -> int:
        return len(self._stored)

    def __getitem__(self, index: int) -> Sample:
        _, arrays = self._stored[index]
        return unpack(arrays, dict(zip(CAMERAS, arrays["images"], strict=True)))


def store_arrays(folder: Path, samples: Iterable[Arrays]) -> None:
    """One file a sample. All of them or none."""
    try:
        with atomic_path(folder) as partial:
            partial.mkdir()
            for index, arrays in enumerate(samples):
                contiguous = {name: np.ascontiguousarray(each) for name, each in arrays.items()}
                packed = zstandard.compress(safetensors.numpy.save(contiguous), _FASTEST)
                (partial / f"{index}{_SUFFIX}").write_bytes(packed)
    except OSError as error:
        if error.errno != errno.ENOTEMPTY:  # a run that shares the samples was quicker
            raise


class StoredArrays:
    def __init__(self, drives: Sequence[Path]) -> None:
        self._drives = drives
        self.counts = [len(list(drive.glob(f"[0-9]*{_SUFFIX}"))) for drive in drives]
        self._starts = np.cumsum([0, *self.counts])

    def __len__(self) -> int:
        return int(self._starts[-1])

    def __getitem__(self, index: int) -> tuple[Path, Arrays]:
        """With the folder of the sample's drive."""
        drive = int(np.searchsorted(self._starts, index, "right")) - 1
        path = self._drives[drive] / f"{index - self._starts[drive]}{_SUFFIX}"
        try:
            return path.parent, safetensors.numpy.load(zstandard.decompress(path.read_bytes()))
        except (OSError, zstandard.ZstdError, safetensors.SafetensorError) as error:
            raise DrivorError(
                f"cannot read {path} ({error}); delete its folder and it will be made again"
            ) from None


def pack(sample: Sample) -> Arrays:
    """All but its images and their rig."""
    observation = sample.observation
    arrays = {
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
    return arrays


def _network_images(observation: Observation, config: ModelConfig) -> Array:
    """(4, H, W, 3). A camera that the vehicle lacks is black, as it is for the planner."""
    width, height = config.image_size
    images = np.zeros((len(CAMERAS), height, width, 3), np.uint8)
    cameras = tuple(name for name in CAMERAS if name in observation.images)
    prepared = preprocess(observation, config, cameras=cameras)
    images[[CAMERAS.index(name) for name in cameras]] = prepared.permute(0, 2, 3, 1).numpy()
    return images


def unpack(arrays: Arrays, images: Mapping[str, Array], rig: Rig | None = None) -> Sample:
    scene = None
    if "ego_state" in arrays:
        arrays |= {name: np.array(arrays[name].tobytes().decode().split()) for name in _WORDS}
        scene = Scene(**{name: arrays[name] for name in _SCENE_FIELDS})
    observation = Observation(
        images,
        EgoState(*map(tuple, arrays["motion"].tolist())),
        Command(arrays["command"].item()),
        rig,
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
