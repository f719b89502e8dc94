"""Many bags, each into a folder of its own; under `accelerate launch`, shared among processes."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch

from drivor_ros.analysis.bag_setup import BagSetup
from drivor_ros.analysis.replay.run import replay_bag
from drivor_ros.core.errors import DrivorError

log = logging.getLogger(__name__)


def replay_bags(bags: Sequence[Path], out: Path, setup: BagSetup, overwrite: bool) -> None:
    """One bag goes into `out` itself. Of several, one that fails stops no other."""
    jobs, first_process = list(_folders(bags, out).items()), True
    if int(os.environ.get("WORLD_SIZE", "1")) > 1:
        from accelerate import PartialState  # optional, and slow to import

        state = PartialState(cpu=not torch.cuda.is_available())
        jobs = jobs[state.process_index :: state.num_processes]
        first_process = state.is_local_main_process
        if setup.settings.device in ("auto", "cuda") and state.device.type == "cuda":
            setup = replace(setup, settings=replace(setup.settings, device=str(state.device)))
        state.destroy_process_group()  # the processes never wait for one another

    failed = []
    for folder, bag in jobs:
        try:
            replay_bag(bag, folder, setup, overwrite, show_progress=first_process)
        except (DrivorError, OSError) as error:
            if len(bags) == 1:
                raise
            log.error("error: %s: %s", bag, error)
            failed.append(str(bag))
    if failed:
        raise DrivorError(f"could not replay {', '.join(failed)}")


def _folders(bags: Sequence[Path], out: Path) -> dict[Path, Path]:
    if len(bags) == 1:
        return {out: bags[0]}
    folders: dict[Path, Path] = {}
    for bag in bags:
        folder = out / (bag.resolve().name if bag.is_dir() else bag.stem)
        if folder in folders:
            raise DrivorError(f"{folders[folder]} and {bag} would both go to {folder}; rename one")
        folders[folder] = bag
    return folders
