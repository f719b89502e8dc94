"""The user's own profiles."""

from collections.abc import Mapping
from pathlib import Path

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.profiles import CUSTOM, PROFILES, SUBSCORES, Profile
from drivor_ros.core.yaml_file import read_yaml


def load_profiles(path: str | Path | None) -> Mapping[str, Profile]:
    """The built-in profiles, plus those in the user's file: `name: {nc: 1, dac: 1, ...}`."""
    if not path:
        return PROFILES
    profiles = dict(PROFILES)
    for name, entry in read_yaml(path).items():
        if name in PROFILES or name == CUSTOM:
            raise DrivorError(f"{path}: '{name}' is a built-in profile; give yours another name")
        if isinstance(entry, dict) and set(entry) == set(SUBSCORES):
            entry = [entry[subscore] for subscore in SUBSCORES]
        if not isinstance(entry, list):
            raise DrivorError(
                f"{path}: profile '{name}' needs exactly the keys {', '.join(SUBSCORES)}, "
                f"or a list of six numbers in that order; got {entry!r}"
            )
        weights = tuple(weight for weight in entry if isinstance(weight, int | float))
        if len(weights) < len(entry):
            raise DrivorError(
                f"{path}: profile '{name}' needs weights that are numbers; got {entry}"
            )
        try:
            profiles[str(name)] = Profile(str(name), weights)
        except DrivorError as error:
            raise DrivorError(f"{path}: {error}") from None
    return profiles
