"""Where files are cached, and how they are written so that none is ever left half done."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from drivor_ros.core.errors import DrivorError

# The package's config/ and msg/, however it was installed.
SHARE = Path(__file__).parent.parent / "share"


def config_file(name: str | Path, suffix: str = ".yaml") -> Path:
    """The path given, or the file in the package's config/ that a bare name stands for."""
    bundled = SHARE / "config" / f"{name}{suffix}"
    return bundled if str(name).isidentifier() and bundled.exists() else Path(name).expanduser()


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "drivor_ros"


@contextlib.contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yields a path to write to. It becomes `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=path.parent) as folder:
        partial = Path(folder) / path.name
        yield partial
        partial.replace(path)


def refuse_to_overwrite(path: Path, overwrite: bool) -> None:
    if path.exists() and not overwrite:
        raise DrivorError(f"{path} exists; choose another name or pass --overwrite")
