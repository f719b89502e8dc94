"""Runs the teacher's encoder once for each sample. All else follows from its registers."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.files import atomic_path
from drivor_ros.core.geometry import Array
from drivor_ros.datasets.sample import Sample, Samples
from drivor_ros.model.encoder import normalise
from drivor_ros.model.network import DrivoR
from drivor_ros.planning.preprocess import preprocess

_PER_FILE = 64  # samples; a stopped run loses no more than these


class TaughtSamples:
    """The samples with the teacher's registers, once `teach` has written each of `files`."""

    def __init__(self, samples: Samples, folder: Path) -> None:
        self._samples = samples
        self.files = [folder / f"{part}.npy" for part in range(math.ceil(len(samples) / _PER_FILE))]

    def __len__(self) -> int:
        return len(self._samples)

    def __getitem__(self, index: int) -> Sample:
        part, row = divmod(index, _PER_FILE)
        try:
            registers = np.array(np.load(self.files[part], mmap_mode="r")[row])
        except (OSError, ValueError, EOFError) as error:
            raise DrivorError(
                f"cannot read {self.files[part]} ({error}); delete it and it will be made again"
            ) from None
        return replace(self._samples[index], registers=registers)

    def teach(self, teacher: DrivoR, file: Path) -> None:
        first = _PER_FILE * self.files.index(file)
        indices = range(first, min(first + _PER_FILE, len(self)))
        registers = np.array([_registers(teacher, self._samples[index]) for index in indices])
        with atomic_path(file) as partial, partial.open("wb") as stream:
            np.save(stream, registers)


@torch.inference_mode()
def _registers(teacher: DrivoR, sample: Sample) -> Array:
    images = preprocess(sample.observation, teacher.config).to(teacher.queries.device)
    return teacher.encoder(normalise(images)[None])[0].cpu().numpy()
