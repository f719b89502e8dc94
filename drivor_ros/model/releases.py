"""The authors' released checkpoints: their names, and their download into the user's cache."""

import hashlib
import http.client
import logging
import urllib.request
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console
from rich.progress import DownloadColumn, Progress

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.files import atomic_path, cache_folder

RELEASES_URL = "https://github.com/valeoai/DrivoR/releases/download"
TERMS = "The authors trained these weights on nuPlan, whose terms allow non-commercial use only."
DEMO = Path(__file__).with_name("demo.safetensors")
_TIMEOUT = 30
_CHUNK = 2**20

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Release:
    tag: str
    file: str
    description: str
    sha256: str | None = None

    @property
    def url(self) -> str:
        return f"{RELEASES_URL}/{self.tag}/{self.file}"

    @property
    def path(self) -> Path:
        return cache_folder() / "weights" / self.file


RELEASES = {
    "navsim_v1": Release(
        "model_weights",
        "drivor_Nav1_25epochs.pth",
        "the paper's v1 model, PDMS 93.7",
        "e1a678f201e4f1ab93d117caad42782cd7ead293bdced2b5f80212bc92426ae3",
    ),
    "navsim_v1_train_only": Release(
        "model_weights",
        "drivor_Nav1_train_only_85k_25epochs.ckpt",
        "v1 without the validation split, PDMS 93.1",
    ),
    "navsim_v2": Release(
        "model_weights", "drivor_Nav2_10epochs.pth", "the paper's v2 model, EPDMS 48.3"
    ),
    "navsim_v1_simscale_68k": Release(
        "Scaling",
        "nav1_30epochs_with_68k_simscale_103ktrainval.pth",
        "v1 with 68k SimScale scenes, PDMS 94.0",
    ),
    "navsim_v1_simscale_134k": Release(
        "Scaling",
        "nav1_30epochs_with_134k_simscale_bis_103ktrainval.pth",
        "v1 with 134k SimScale scenes, PDMS 94.6",
    ),
    "navsim_v2_simscale_134k": Release(
        "Scaling",
        "nav2_30_epochs_with_134k_simscale_85ktrain_54.6.pth",
        "v2 with 134k SimScale scenes, EPDMS 54.6",
    ),
}


def checkpoint_path(checkpoint: str | Path) -> Path:
    """The file that a name or a path stands for. It need not exist."""
    if checkpoint == "demo":
        return DEMO
    if release := RELEASES.get(str(checkpoint)):
        return release.path
    return Path(checkpoint).expanduser()


def is_v1_release(path: Path) -> bool:
    """By its file's name. Only the v1 models were trained with the long target."""
    return any(name.startswith("navsim_v1") and r.file == path.name for name, r in RELEASES.items())


def locate(checkpoint: str | Path) -> Path:
    """The checkpoint's file, downloaded first if need be."""
    path = checkpoint_path(checkpoint)
    if path.is_file():
        return path
    if str(checkpoint) not in RELEASES:
        raise DrivorError(
            f"checkpoint '{checkpoint}' is neither a file nor one of demo, {', '.join(RELEASES)}"
        )
    _download(RELEASES[str(checkpoint)])
    return path


def _download(release: Release) -> None:
    log.warning("Downloading %s. %s", release.url, TERMS)
    try:
        with atomic_path(release.path) as partial:
            digest = _stream(release, partial)
            if release.sha256 not in (None, digest):
                raise OSError(f"its SHA-256 is {digest}, not {release.sha256}")
    except (OSError, http.client.HTTPException) as error:
        raise DrivorError(
            f"could not download {release.url}: {error}. "
            f"Fetch it another way and put it in {release.path.parent}. "
            "To try the planner without it, launch with sim:=true, or pass --checkpoint demo to a "
            "command: both use the bundled model, which knows only the simulator"
        ) from None


def _stream(release: Release, target: Path) -> str:
    digest = hashlib.sha256()
    bar = Progress(*Progress.get_default_columns(), DownloadColumn(), console=Console(stderr=True))
    response = urllib.request.urlopen(release.url, timeout=_TIMEOUT)
    with response, target.open("wb") as file, bar:
        if response.headers.get_content_maintype() == "text":
            raise OSError("the server sent a web page, as a proxy or a login portal does")
        task = bar.add_task(release.file, total=response.length)
        while chunk := response.read(_CHUNK):
            file.write(chunk)
            digest.update(chunk)
            bar.advance(task, len(chunk))
        if response.length:
            raise OSError(f"the connection closed {response.length} bytes early")
    return digest.hexdigest()


def catalogue() -> str:
    rows = [
        f"{name:<25}{'cached' if release.path.exists() else '':<8}{release.description}"
        for name, release in RELEASES.items()
    ]
    demo = f"{'demo':<25}{'bundled':<8}a small model that knows only the simulator"
    untrained = f"{'random':<33}untrained, for trying the plumbing"
    return "\n".join([*rows, demo, untrained, "", TERMS, f"Cache: {cache_folder() / 'weights'}"])
