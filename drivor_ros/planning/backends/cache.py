"""Keeps compiled networks between runs. A read-only or full cache only costs time."""

import contextlib
import hashlib
import importlib.metadata
import os
import shutil
from pathlib import Path

import torch

import drivor_ros.model
from drivor_ros.core.files import atomic_path, cache_folder
from drivor_ros.core.fingerprint import fingerprint
from drivor_ros.model.checkpoint import Checkpoint

_KEPT = 16


def cache_path(checkpoint: Checkpoint, *settings: object) -> Path:
    """It changes with all that changes the result: sizes, weights, code and the settings."""
    folders = (Path(drivor_ros.model.__file__).parent, Path(__file__).parent)
    sources = [source for folder in folders for source in sorted(folder.glob("*.py"))]
    versions = (torch.__version__, importlib.metadata.version("timm"))
    key = fingerprint(checkpoint.fingerprint, sources, versions, settings)
    return cache_folder() / "compiled" / key


def read_cached(path: Path) -> bytes | None:
    """A runtime would run damaged weights, so each file starts with its own checksum."""
    try:
        with path.open("rb") as file:
            checksum, content = file.read(hashlib.sha256().digest_size), file.read()
    except OSError:
        return None
    with contextlib.suppress(OSError):
        os.utime(path)
    return content if hashlib.sha256(content).digest() == checksum else None


def write_cached(path: Path, content: bytes) -> None:
    with contextlib.suppress(OSError):
        with atomic_path(path) as partial:
            partial.write_bytes(hashlib.sha256(content).digest() + content)
        _remove_least_used(path.parent)


def make_cache_folder(path: Path) -> bool:
    """For a runtime that keeps files of its own. Returns whether it can write there."""
    with contextlib.suppress(OSError):
        path.mkdir(parents=True, exist_ok=True)
        os.utime(path)
    return path.is_dir() and os.access(path, os.W_OK)


def _remove_least_used(folder: Path) -> None:
    newest_first = sorted(folder.glob("[0-9a-f]*"), key=lambda entry: -entry.stat().st_mtime)
    for stale in newest_first[_KEPT:]:
        if stale.is_dir():
            shutil.rmtree(stale)
        else:
            stale.unlink()
