"""What a replay's results depend on, so that none is reused after that has changed."""

import json
import zlib
from dataclasses import asdict
from pathlib import Path

from drivor_ros.bags.dependencies import frames_fingerprint
from drivor_ros.core.fingerprint import fingerprint
from drivor_ros.core.settings import Settings
from drivor_ros.inputs.calibration.file import calibration_files
from drivor_ros.replay.bag_setup import BagSetup
from drivor_ros.replay.journal import FORMAT_VERSION

_ONLY_FOR_RANKING = ("profile", "weights", "profiles_file", "hysteresis", "device")


class Keys:
    """`plans` is the key of the journal's entries, and `outputs` that of the files made of them."""

    def __init__(self, bag: Path, setup: BagSetup) -> None:
        self._bag, self._setup = bag, setup
        settings = setup.settings
        # The search for a refined plan follows the profile.
        search = (settings.refine, setup.profile.weights) if settings.refine else None
        self.plans = fingerprint(
            frames_fingerprint(bag, settings),
            (setup.stretch, setup.follow_driver),
            (setup.planner.fingerprint, settings.backend, settings.precision),
            search,
        )
        self.outputs = fingerprint(
            FORMAT_VERSION, setup.profile, setup.profiles, settings.hysteresis
        )

    def fits(self, stored: str | None) -> bool:
        """Whether the plans of a journal with this key are the ones that are asked for."""
        if stored and stored.startswith("["):
            return self._fits_version_1(stored)
        return stored == self.plans

    def _fits_version_1(self, stored: str) -> bool:
        """That key lists a checksum of the weights, the settings, and files by size and time."""
        _, weights, settings, stretch, follow_driver, states = json.loads(stored)
        setup, calibration = self._setup, calibration_files(self._setup.settings.calibration)
        if len(calibration) > 1:  # it left out the files that a calibration names
            return False
        files = sorted(self._bag.iterdir()) if self._bag.is_dir() else [self._bag]
        found = [(f.name, f.stat()) for f in (*files, *calibration) if f.is_file()]
        checksum = 0
        for parameter in setup.planner.network.parameters():
            checksum = zlib.crc32(parameter.detach().cpu().contiguous().numpy().data, checksum)
        ranking = {name: getattr(setup.settings, name) for name in _ONLY_FOR_RANKING}
        return (
            weights == checksum
            and Settings().updated(settings | ranking) == setup.settings
            and (stretch, follow_driver) == (asdict(setup.stretch), setup.follow_driver)
            and states == [[name, status.st_size, status.st_mtime_ns] for name, status in found]
        )
