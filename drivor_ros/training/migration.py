"""Opens the recipe of a run that release 0.1.0 stored, which names every aid that it had."""

import functools
import logging
from pathlib import Path

from drivor_ros.core.text import printable
from drivor_ros.core.yaml_file import Document

_DELETED_AIDS = {"ladder": None, "first_ladder": None, "first_steps": 0, "winner": 1}  # as unused

log = logging.getLogger(__name__)


def drop_deleted_aids(recipe: Document, name: str | Path) -> None:
    """Says which of them the recipe used."""
    if not isinstance(aids := recipe.get("aids"), dict):
        return
    recipe["aids"] = {key: value for key, value in aids.items() if key not in _DELETED_AIDS}
    if used := [key for key, unused in _DELETED_AIDS.items() if aids.get(key, unused) != unused]:
        _warn_once(printable(name), ", ".join(f"aids.{key}" for key in used))


@functools.cache
def _warn_once(name: str, keys: str) -> None:
    log.warning(
        "Dropping %s from %s: the quantile loss is gone, and winner-takes-all has its full "
        "weight. To keep every candidate sound, start a run with aids.several_drivers",
        *(keys, name),
    )
