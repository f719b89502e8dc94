"""Opens the data that a recipe names, first storing on disk whatever can only be made in order."""

import functools
import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from accelerate import Accelerator
from rich.progress import Progress
from torch.utils.data import ConcatDataset

from drivor_ros.bags.dependencies import frames_fingerprint
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.fingerprint import fingerprint
from drivor_ros.core.geometry import Array
from drivor_ros.core.profiles import Profile
from drivor_ros.core.records import Observation
from drivor_ros.datasets.bag_store import BagSamples, store_bag
from drivor_ros.datasets.sample import Picked, Sample, Samples
from drivor_ros.datasets.store import StoredSamples, store_drive
from drivor_ros.model.config import ModelConfig
from drivor_ros.model.network import DrivoR
from drivor_ros.training.hold_out import split
from drivor_ros.training.recipe import BagData, Data, Recipe, SimulatorData
from drivor_ros.training.student.teaching import TaughtSamples

Drives = dict[Path, Callable[[], Iterable[Sample]]]
Policy = Callable[[Observation, Profile], Array]

_DAGGER_REPEATS = 2  # they join late, and hold the mistakes
_SAMPLES_VERSION = 4  # raise it when a change to the code changes the samples


def drives_folder(samples: Path, kind: str, config: ModelConfig, *depends_on: object) -> Path:
    """Named for all that decides its samples, so that runs share exactly what they may."""
    key = fingerprint(_SAMPLES_VERSION, config.image_size, config.rig, *depends_on)
    return samples / f"{kind}_{key}"


@dataclass(frozen=True)
class Sources:
    folder: Path
    config: ModelConfig
    run_key: str  # stands for the model at each step: the recipe, the start and the data
    accelerator: Accelerator
    progress: Progress
    teacher: DrivoR | None = None  # of a student. `config` is then the teacher's

    def training_set(self, recipe: Recipe, step: int, policy: Policy) -> Samples:
        """As it is at that step. The policy drives the rounds of DAgger that are not stored yet."""
        simulated, data = [], recipe.data
        if data.simulator:
            simulated = self._expert_drives(data.simulator, "expert")
            simulated += _DAGGER_REPEATS * self._dagger_drives(data.simulator, step, policy)
        return self._taught(self._joined(simulated, data, recipe.hold_out), "training")

    def validation_set(self, recipe: Recipe) -> Samples:
        data = recipe.validation
        if recipe.data.bags and recipe.hold_out:
            _, samples = self._bags(recipe.data.bags, recipe.hold_out)
        else:
            simulated = self._expert_drives(data.simulator, "validation") if data.simulator else []
            samples = self._joined(simulated, data, hold_out=0.0)
        count = min(len(samples), recipe.validation_samples)
        picked = Picked(samples, [index * len(samples) // count for index in range(count)])
        return self._taught(picked, "validation")

    def _joined(self, simulated: list[Path], data: Data, hold_out: float) -> Samples:
        parts: list[Samples] = [StoredSamples(simulated)]
        if data.bags:
            parts.append(self._bags(data.bags, hold_out)[0])
        if data.navsim:
            from drivor_ros.datasets.navsim import NavsimSamples

            parts.append(NavsimSamples(**dict(data.navsim)))
        if not sum(map(len, parts)):
            raise DrivorError("the recipe's data holds no samples")
        return ConcatDataset(parts)  # type: ignore[arg-type]

    def _bags(self, data: BagData, hold_out: float) -> tuple[Samples, Samples]:
        """The samples to learn from, and those that are held out."""
        samples = BagSamples(self._stored_bags(data), self.config)
        learned, held = split(samples.counts, hold_out, data.rate)
        return Picked(samples, learned), Picked(samples, held)

    def _taught(self, samples: Samples, purpose: str) -> Samples:
        if not self.teacher:
            return samples
        key = fingerprint(_SAMPLES_VERSION, self.run_key, purpose, len(samples))
        taught = TaughtSamples(samples, self.folder / f"teacher_{key}")
        self._make("The teacher looks", taught.files, functools.partial(taught.teach, self.teacher))
        return taught

    def _expert_drives(
        self, data: SimulatorData, kind: Literal["expert", "validation"]
    ) -> list[Path]:
        from drivor_ros.datasets.simulator import training_drive, validation_drive

        drive = training_drive if kind == "expert" else validation_drive
        folder, drives = drives_folder(self.folder, kind, self.config), Drives()
        for seed in range(data.first_seed, data.first_seed + data.episodes):
            drives[folder / str(seed)] = functools.partial(drive, seed, self.config)
        return self._store("The expert drives", drives)

    def _dagger_drives(self, data: SimulatorData, step: int, policy: Policy) -> list[Path]:
        from drivor_ros.datasets.simulator import careless_drive, dagger_drive

        of_careless = drives_folder(self.folder, "careless", self.config)
        of_model = drives_folder(self.folder, "model", self.config, self.run_key)
        drives, seeds = Drives(), itertools.count(data.first_seed + data.episodes)
        for dagger_round in (each for each in data.relabel if each.step <= step):
            for seed in itertools.islice(seeds, dagger_round.episodes):
                if dagger_round.driver == "careless":
                    make = functools.partial(careless_drive, seed, self.config)
                    drives[of_careless / str(seed)] = make
                else:
                    make = functools.partial(dagger_drive, seed, self.config, policy)
                    drives[of_model / str(seed)] = make
        return self._store("DAgger drives", drives)

    def _stored_bags(self, data: BagData) -> dict[Path, Path]:
        """Each bag by the folder of its samples."""
        settings, bags = data.node_settings(), {}
        any_size = self.teacher is not None  # its student takes smaller images
        for bag in (path.expanduser() for path in data.paths):
            frames = frames_fingerprint(bag, settings)
            bags[drives_folder(self.folder, "bag", self.config, frames, data.rate, any_size)] = bag

        def make(folder: Path) -> None:
            store_bag(folder, bags[folder], settings, self.config, data.rate, any_size)

        self._make("Reading bags", list(bags), make)
        return bags

    def _store(self, description: str, drives: Drives) -> list[Path]:
        paths = list(drives)
        self._make(description, paths, lambda path: store_drive(path, drives[path](), self.config))
        return paths

    def _make(self, description: str, paths: list[Path], make: Callable[[Path], None]) -> None:
        """The processes share the work, so across machines the folder must be a shared one."""
        rank, processes = self.accelerator.process_index, self.accelerator.num_processes
        if missing := [path for path in paths[rank::processes] if not path.exists()]:
            for path in self.progress.track(missing, description=description):
                make(path)
        self.accelerator.wait_for_everyone()
