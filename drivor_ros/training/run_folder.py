"""The files of one training run."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from ruamel.yaml import YAML

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.files import atomic_path
from drivor_ros.training.recipe import Recipe, load_recipe

_STATE_VERSION = 1


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def model(self) -> Path:
        return self.path / "model.safetensors"

    @property
    def curves(self) -> Path:
        return self.path / "tensorboard"

    @property
    def samples(self) -> Path:
        return self.path / "samples"

    @property
    def _recipe(self) -> Path:
        return self.path / "recipe.yaml"

    @property
    def _state(self) -> Path:
        return self.path / "state.pt"

    def check(self, recipe: Recipe, resume: bool, overwrite: bool) -> None:
        """Refuses to touch what the user has not asked to resume or to replace."""
        if resume and overwrite:
            raise DrivorError("choose one of --resume and --overwrite")
        if not self._recipe.exists():
            if self.path.exists() and (self.path.is_file() or any(self.path.glob("[!.]*"))):
                raise DrivorError(f"{self.path} exists and is not a training run; choose another")
        elif resume:
            before = dict(load_recipe(self._recipe))
            if changed := [key for key, value in recipe if value != before[key]]:
                raise DrivorError(f"{self.path} was started with another {', '.join(changed)}")
        elif not overwrite:
            raise DrivorError(f"{self.path} holds a run; pass --resume or --overwrite")

    def begin(self, recipe: Recipe, overwrite: bool) -> None:
        if overwrite:
            self._state.unlink(missing_ok=True)
            self.model.unlink(missing_ok=True)
            for folder in filter(Path.exists, (self.curves, self.samples)):
                shutil.rmtree(folder)
        with atomic_path(self._recipe) as partial:
            YAML().dump(recipe.model_dump(mode="json"), partial)

    def save_state(self, state: dict[str, Any]) -> None:
        with atomic_path(self._state) as partial:
            torch.save(state | {"version": _STATE_VERSION}, partial)

    def load_state(self) -> dict[str, Any] | None:
        if not self._state.exists():
            return None
        state = torch.load(self._state, "cpu", weights_only=True)
        if (version := state.get("version")) != _STATE_VERSION:
            raise DrivorError(
                f"{self._state} has format version {version} and this release reads "
                f"{_STATE_VERSION}; upgrade drivor_ros"
            )
        return dict(state)
