"""A bag's samples on disk without their images, which are read from the bag when needed."""

import functools
import json
import logging
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any, cast

import cv2
import numpy as np

from drivor_ros.bags.demonstrations import reported_demonstrations
from drivor_ros.bags.dependencies import bag_files
from drivor_ros.bags.drive import Stretch, open_drive
from drivor_ros.bags.image_places import ImagePlaces, digest, find_images
from drivor_ros.bags.places import Block, Place, read_block, read_place
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.geometry import Array
from drivor_ros.core.records import Observation
from drivor_ros.core.rig import CAMERAS, Camera
from drivor_ros.core.settings import Settings
from drivor_ros.core.text import printable
from drivor_ros.datasets.sample import LONG_POSES, Sample
from drivor_ros.datasets.store import Arrays, StoredArrays, pack, store_arrays, unpack
from drivor_ros.inputs.frame import ImageMessage, decode_image
from drivor_ros.inputs.images.video import VideoImage
from drivor_ros.inputs.protocols import is_compressed_image
from drivor_ros.model.config import ModelConfig
from drivor_ros.planning.preprocess import Preprocessor

log = logging.getLogger(__name__)

_RAW_FIELDS = ("height", "width", "encoding", "is_bigendian", "step")


@dataclass(frozen=True)
class _Image:
    """One camera's. Without a place, its data is among the sample's arrays, by that name."""

    fields: dict[str, Any]  # the message's, as far as they are needed to decode it
    camera: Camera | None
    digest: str = ""
    file: int = 0  # among the bag's files, whose order holds when the bag is moved or renamed
    place: Place | None = None

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "_Image":
        image = cls(**values)
        if values["camera"]:
            image = replace(image, camera=Camera(**values["camera"]))
        if values["place"]:
            start, length, block = values["place"]
            image = replace(image, place=Place(start, length, Block(*block) if block else None))
        return image


def store_bag(
    folder: Path, bag: Path, settings: Settings, config: ModelConfig, rate: float, any_size: bool
) -> None:
    """At most `rate` samples a second. With `any_size`, they serve other image sizes too."""
    store_arrays(folder, _samples(bag, settings, config, rate, any_size))


def _samples(
    bag: Path, settings: Settings, config: ModelConfig, rate: float, any_size: bool
) -> Iterator[Arrays]:
    preprocessor, copied = None if any_size else Preprocessor(config), 0
    with open_drive(bag, settings) as drive:
        topics = {drive.topics[name] for name in settings.cameras}
        places = find_images(drive.bag, bag_files(bag), topics)
        shown = reported_demonstrations(drive, Stretch(rate=rate), config.rig, LONG_POSES)
        for frame, seen, driven in shown:
            arrays, images = pack(Sample(seen, driven[None])), {}
            for name, message in frame.messages.items():
                if not (image := _in_place(message, frame.rig.get(name), places)):
                    image, arrays[name] = _copy(name, message, seen, preprocessor)
                    copied += arrays[name].nbytes
                images[name] = asdict(image)
            yield arrays | {"images": np.frombuffer(json.dumps(images).encode(), np.uint8)}
    if copied:
        log.warning(
            "%s: %.1f MB of images are copied into its samples, as single images cannot be read "
            "from a video stream or a .zstd file",
            printable(bag),
            copied / 1e6,
        )


def _in_place(message: ImageMessage, camera: Camera | None, places: ImagePlaces) -> _Image | None:
    if isinstance(message, VideoImage) or (key := digest(bytes(message.data))) not in places:
        return None
    names = ("format",) if is_compressed_image(message) else _RAW_FIELDS
    return _Image({name: getattr(message, name) for name in names}, camera, key, *places[key])


def _copy(
    name: str, message: ImageMessage, seen: Observation, preprocessor: Preprocessor | None
) -> tuple[_Image, Array]:
    """A JPEG or PNG as it is. All else as a PNG, of the network's image if one size is enough."""
    image, camera = seen.images[name], (seen.rig or {}).get(name)
    if not isinstance(message, VideoImage) and is_compressed_image(message):
        return _Image({"format": message.format}, camera), np.frombuffer(message.data, np.uint8)
    if preprocessor:
        image, camera = preprocessor.image(name, image, camera).permute(1, 2, 0).numpy(), None
    _, png = cv2.imencode(".png", cv2.cvtColor(image, cv2.COLOR_RGB2BGR))
    return _Image({"format": "png"}, camera), png


class BagSamples:
    """It keeps no file open, so any number of bags and processes may use it."""

    def __init__(self, bags: Mapping[Path, Path], config: ModelConfig) -> None:
        """`bags` holds each bag by the folder that `store_bag` made for it."""
        self._stored = StoredArrays(list(bags))
        self._files = {folder: bag_files(bag) for folder, bag in bags.items()}
        self._image_size = config.image_size
        self.counts = self._stored.counts

    def __len__(self) -> int:
        return len(self._stored)

    def __getitem__(self, index: int) -> Sample:
        folder, arrays = self._stored[index]
        contents = functools.cache(read_block)  # the cameras' images often share a chunk
        # A camera that the vehicle lacks is black, as it is for the planner.
        black = np.zeros((*self._image_size[::-1], 3), np.uint8)
        images, rig = dict.fromkeys(CAMERAS, black), {}
        for name, values in json.loads(arrays["images"].tobytes()).items():
            image = _Image.from_json(values)
            data = self._read(folder, image, image.place, contents) if image.place else arrays[name]
            message = cast(ImageMessage, SimpleNamespace(**image.fields, data=data))
            images[name] = decode_image(name, message)
            if image.camera:
                rig[name] = image.camera
        return unpack(arrays, images, rig)

    def _read(
        self, folder: Path, image: _Image, place: Place, contents: Callable[[Path, Block], bytes]
    ) -> bytes:
        file = self._files[folder][image.file]
        try:
            file.open("rb").close()  # SQLite would not say what is wrong
            if digest(data := read_place(file, place, contents)) == image.digest:
                return data
            problem = "has changed"
        except (FileNotFoundError, PermissionError) as error:
            problem = f"cannot be opened ({error.strerror})"
        except Exception as error:  # noqa: BLE001  each decompressor has errors of its own
            problem = f"has changed or is unreadable ({error})"
        raise DrivorError(
            f"{file} {problem}, and training reads its images from there. Put the bag back as it "
            f"was and pass --resume, or delete {folder} and start again"
        )
