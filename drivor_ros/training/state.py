"""What `--resume` needs, as state.pt holds it."""

import io
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.files import atomic_path

FORMAT_VERSION = 1


@dataclass(frozen=True)
class State:
    step: int
    parameters: dict[str, Tensor]  # only those that are trained
    optimiser: dict[str, Any]
    scaler: dict[str, Any] | None
    # Release 0.1.0 stored none of these.
    speeds: tuple[float, float] | None = None  # the lowest and highest of the samples so far
    inputs: dict[str, str] = field(default_factory=dict)  # fingerprints, by what they are of
    best: dict[str, Any] | None = None  # the fields of `Best`, in a run that keeps its best

    def save(self, path: Path) -> None:
        content = io.BytesIO()  # writing a file itself, torch would hide that the disk is full
        torch.save(vars(self) | {"version": FORMAT_VERSION}, content)
        with atomic_path(path) as partial:
            partial.write_bytes(content.getbuffer())

    @classmethod
    def load(cls, path: Path) -> "State":
        with path.open("rb") as file:
            try:
                stored = torch.load(file, "cpu", weights_only=True)
                version = stored["version"]
            except Exception:  # noqa: BLE001  damage surfaces as errors of any kind
                raise damaged_state(path) from None
        if version != FORMAT_VERSION:
            raise DrivorError(
                f"{path} has format version {version} and this release reads {FORMAT_VERSION}; "
                "upgrade drivor_ros"
            )
        try:
            return cls(**{key.name: stored[key.name] for key in fields(cls) if key.name in stored})
        except TypeError:
            raise damaged_state(path) from None


def damaged_state(path: Path) -> DrivorError:
    return DrivorError(
        f"{path} is empty, cut off or not this run's state, so the run cannot resume. Start it "
        "again with --overwrite, or fine-tune its model into another folder"
    )
