"""The files of one training run. No other file in its folder is ever changed."""

import contextlib
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ruamel.yaml import YAML

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.files import atomic_path, check_output, remove_leftovers
from drivor_ros.core.yaml_file import read_yaml
from drivor_ros.training.curves import EVENT_FILES
from drivor_ros.training.recipe import Recipe, load_recipe

REPLACEMENT = "unfinished-run"  # holds a new run until it can replace the folder's old one
# A run's recipe has every key, and one that a user typed has not. Release 0.1.0 lacked these four.
_KEYS_OF_A_RUN = Recipe.model_fields.keys() - {"speed_range", "student", "scorer", "keep_best"}


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def model(self) -> Path:
        return self.path / "model.safetensors"

    @property
    def state(self) -> Path:
        return self.path / "state.pt"

    @property
    def recipe(self) -> Path:
        return self.path / "recipe.yaml"

    @property
    def curves(self) -> Path:
        return self.path / "tensorboard"

    @property
    def samples(self) -> Path:
        return self.path / "samples"

    def folder_for(
        self, recipe: Recipe, resume: bool, overwrite: bool, inputs: Sequence[Path]
    ) -> "RunFolder":
        """Where the run saves: here or, so that an earlier model outlasts it, in a folder within.

        Refuses to touch an input, or anything that the user has not asked to resume or to replace.
        """
        if resume and overwrite:
            raise DrivorError("choose one of --resume and --overwrite")
        replacement = RunFolder(self.path / REPLACEMENT)
        for folder in (self, replacement):
            folder._check(recipe, inputs)
        if self.recipe.exists() and not (resume or overwrite):
            raise DrivorError(f"{self.path} holds a run; pass --resume or --overwrite")
        if resume and replacement._holds(recipe):
            return replacement
        if resume and self.recipe.exists():
            before = dict(load_recipe(self.recipe))
            if changed := [key for key, value in recipe if value != before[key]]:
                raise DrivorError(f"{self.path} was started with another {', '.join(changed)}")
        if resume and self.state.exists():
            return self
        return replacement if self.model.exists() or self.state.exists() else self

    def write_recipe(self, recipe: Recipe) -> None:
        """A file that says the same already is left as it is: it may be the user's input."""
        if not self._holds(recipe):
            with atomic_path(self.recipe) as partial:
                YAML().dump(recipe.model_dump(mode="json"), partial)

    def clear(self) -> None:
        """Removes the saves and the curves. Samples are keyed on their contents, and stay."""
        for file in (self.state, self.model, *self.curves.glob(EVENT_FILES)):
            file.unlink(missing_ok=True)
        remove_leftovers(self.path)

    def replace_with(self, finished: "RunFolder") -> None:
        """The other run stays whole until the end, so after a kill `--resume` does this again."""
        _copy(finished.model, self.model)
        _copy(finished.state, self.state)
        self.write_recipe(load_recipe(finished.recipe))
        for file in self.curves.glob(EVENT_FILES):
            file.unlink()
        for file in finished.curves.glob(EVENT_FILES):
            _copy(file, self.curves / file.name)

        finished.recipe.unlink()
        finished.clear()
        for folder in (finished.curves, finished.path):
            with contextlib.suppress(OSError):  # the user has put a file there
                folder.rmdir()

    def _check(self, recipe: Recipe, inputs: Sequence[Path]) -> None:
        if not self._is_a_run() and any(self.path.glob("[!.]*")):
            raise DrivorError(f"{self.path} exists and is not a training run; choose another")
        written = [self.model, self.state]
        if not self._holds(recipe):
            written.append(self.recipe)
        for file in written:
            check_output(file, overwrite=True, inputs=inputs)

    def _is_a_run(self) -> bool:
        if not self.recipe.is_file():
            return False
        if self.model.exists() and self.state.exists():
            return True
        try:
            return read_yaml(self.recipe).keys() >= _KEYS_OF_A_RUN
        except DrivorError:
            return False

    def _holds(self, recipe: Recipe) -> bool:
        try:
            return load_recipe(self.recipe) == recipe
        except DrivorError:
            return False


def _copy(source: Path, target: Path) -> None:
    with atomic_path(target) as partial, source.open("rb") as old, partial.open("wb") as new:
        shutil.copyfileobj(old, new)
