"""What the training samples of each bag cost: python -m drivor_ros.benchmark.samples BAG..."""

import statistics
import sys
import time
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch

from drivor_ros.core.files import scratch_folder
from drivor_ros.core.settings import Settings
from drivor_ros.datasets.bag_store import BagSamples, store_bag
from drivor_ros.datasets.sample import Samples
from drivor_ros.model.config import ModelConfig
from drivor_ros.planning.preprocess import preprocess

_RATE = 2.0  # samples a second, as in the recipes
_TIMED = 20  # samples
_STAT_BLOCK = 512  # bytes in each of `st_blocks`


class Cost(NamedTuple):
    megabytes_an_hour: float  # on disk
    milliseconds: float  # of CPU time, to make the network's images of one sample


def cost(folder: Path, samples: Samples, config: ModelConfig) -> Cost:
    size = sum(file.stat().st_blocks * _STAT_BLOCK for file in folder.iterdir())
    times = []
    for index in np.random.default_rng(0).permutation(len(samples))[:_TIMED].tolist():
        began = time.process_time()
        preprocess(samples[index].observation, config)
        times.append(time.process_time() - began)
    return Cost(size / len(samples) * _RATE * 3600 / 1e6, 1000 * statistics.median(times))


def main() -> None:
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    config = ModelConfig()
    for bag in map(Path, sys.argv[1:]):
        with scratch_folder() as scratch:
            folder = scratch / "samples"
            store_bag(folder, bag, Settings(), config, _RATE, any_size=False)
            size, milliseconds = cost(folder, BagSamples({folder: bag}, config), config)
        print(f"{bag}: {size:.0f} MB an hour, {milliseconds:.1f} ms a sample")


if __name__ == "__main__":
    main()
