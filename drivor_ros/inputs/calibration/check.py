"""Decides whether a camera's calibration can be used, and what it means for the model."""

import functools
import math
from dataclasses import dataclass, replace

import numpy as np

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.geometry import wrap
from drivor_ros.core.lens import project, rays
from drivor_ros.core.rig import CAMERAS, Camera
from drivor_ros.inputs.calibration.sources import FISHEYE_MODELS, Lens, Mount
from drivor_ros.inputs.findings import Finding, Level
from drivor_ros.planning.warp import compare

MIN_COVERAGE = 0.5
GOOD_COVERAGE = 0.75  # what GridMask left of an image in training
_MAX_TURN = math.radians(50)  # from the training camera; the side cameras are 55° from the front
_MAX_ASPECT_ERROR = 0.02
_MAX_OFF_CENTRE = 0.2  # of half the image, for a lens that states no size to be this image's
_MAX_STRETCH = 0.11  # of an image without a lens; 16:10 is just within it, and 4:3 at 0.25
_GIVE_A_LENS = "publish CameraInfo, or give horizontal_fov in a calibration file"
_NOTABLE_SHIFT = (1.0, 0.5, 0.4)  # metres in x, y and z
_FURTHEST_MOUNT = 30  # metres from the rear axle, more than any road vehicle is long
_FOCAL_RANGE = (0.08, 6.0)  # of the image's width: from about 160° across to about 10°
_PIXEL_ASPECT_RANGE = (0.5, 2.0)
_DISTORTION_LENGTHS = {
    # As in image_geometry, the count decides between these two; Orbbec sends plumb_bob with 8.
    **dict.fromkeys(("plumb_bob", "rational_polynomial"), (0, 4, 5, 8, 12, 14)),
    **dict.fromkeys(FISHEYE_MODELS, (4,)),
}


@dataclass(frozen=True)
class Assessment:
    camera: Camera | None  # None: the image is only resized
    findings: tuple[Finding, ...]  # the first says what is done with the image


@functools.lru_cache(maxsize=4 * len(CAMERAS))
def judge(
    name: str, lens: Lens | None, mount: Mount | None, size: tuple[int, int], trained: Camera
) -> Assessment:
    """`size` is that of the images that really come."""

    def assessment(camera: Camera | None, level: Level, message: str, *more: Finding) -> Assessment:
        return Assessment(camera, (Finding(name, "calibration", level, message), *more))

    camera = trained
    if lens and not any(lens.focal):  # zeros are how a driver says "not calibrated"
        lens = None
    try:
        if mount:
            camera = replace(camera, position=mount.position, orientation=mount.orientation)
            _check_mount(name, camera, trained)
        if lens:
            camera = _with_lens(camera, lens, size)
    except DrivorError as error:
        return assessment(None, Level.ERROR, f"calibration not used: {error}")

    if lens is None:
        if _aspect_error(size, (trained.width, trained.height)) > _MAX_STRETCH:
            message = f"{size[0]}x{size[1]} is not the training shape, so the view is stretched"
            return assessment(None, Level.ERROR, f"{message}; {_GIVE_A_LENS}")
        camera = camera.resized(*size)
        if compare(camera, trained).matches:
            message = "not calibrated: taken to be the training camera"
            return assessment(None, Level.OK, message, *_position_findings(name, camera, trained))

    comparison = compare(camera, trained)
    level, message = Level.OK, "matches the training camera"
    if not comparison.matches:
        message = (
            f"re-projected: up to {math.degrees(comparison.misalignment):.1f}° from the training "
            f"camera, coverage {comparison.coverage:.0%}"
        )
    if comparison.coverage < GOOD_COVERAGE:
        level = Level.ERROR if comparison.coverage < MIN_COVERAGE else Level.WARN
        message += f"; use a wider lens, or aim it at {round(math.degrees(trained.yaw))}° and level"
    if lens is None:
        level = max(level, Level.WARN)
        message += f"; its lens is assumed to be the training camera's, so {_GIVE_A_LENS}"
    if mount is None:
        level = max(level, Level.WARN)
        message += "; no transform joins its frame to the vehicle, so its direction is assumed"
    return assessment(camera, level, message, *_position_findings(name, camera, trained))


def _check_mount(name: str, camera: Camera, trained: Camera) -> None:
    if not any(camera.orientation) or np.linalg.norm(camera.position) > _FURTHEST_MOUNT:
        raise DrivorError(
            f"its transform is not a finite pose within {_FURTHEST_MOUNT} m of the rear axle"
        )
    axis, trained_axis = camera.vehicle_from_optical[:, 2], trained.vehicle_from_optical[:, 2]
    if axis @ trained_axis < math.cos(_MAX_TURN):
        opposite = abs(wrap(camera.yaw + trained.yaw)) < _MAX_TURN
        cause = "the transform has y to the right" if opposite else "the transform is wrong"
        raise DrivorError(
            f"the {name} camera looks {round(math.degrees(camera.yaw))}° left of ahead and "
            f"{round(-math.degrees(math.asin(np.clip(axis[2], -1, 1))))}° down, where "
            f"{round(math.degrees(trained.yaw))}° and level is expected. Topics are swapped, or "
            f"{cause}"
        )


def _with_lens(camera: Camera, lens: Lens, size: tuple[int, int]) -> Camera:
    (width, height), (fx, fy), (cx, cy) = lens.size, lens.focal, lens.centre
    if lens.size == (0, 0) and np.allclose(lens.centre, np.divide(size, 2), _MAX_OFF_CENTRE):
        width, height = size  # image_geometry needs no size either
    if not np.isfinite([fx, fy, cx, cy, *lens.distortion]).all() or min(width, height) <= 0:
        raise DrivorError("it has no size, or numbers that are not finite")
    if min(fx, fy) < 0:
        raise DrivorError("a negative focal length means a mirrored image; unflip it in the driver")
    plausible = _within(fx / width, _FOCAL_RANGE) and _within(fy / fx, _PIXEL_ASPECT_RANGE)
    if not (plausible and 0 < cx < width and 0 < cy < height):
        raise DrivorError(
            f"focal lengths ({fx:g}, {fy:g}) and centre ({cx:g}, {cy:g}) are implausible for "
            f"{width}x{height} pixels"
        )
    if len(lens.distortion) not in _DISTORTION_LENGTHS.get(lens.model, ()):
        raise DrivorError(
            f"distortion model '{lens.model}' with {len(lens.distortion)} numbers is not one of "
            f"{', '.join(_DISTORTION_LENGTHS)}"
        )
    unbinned = (size[0] * lens.binning[0], size[1] * lens.binning[1])
    if _aspect_error(unbinned, (width, height)) > _MAX_ASPECT_ERROR:
        raise DrivorError(f"it is for {width}x{height}, but the images are {size[0]}x{size[1]}")
    fisheye = lens.model in FISHEYE_MODELS
    mounting = (camera.position, camera.orientation)
    camera = Camera(width, height, fx, fy, cx, cy, lens.distortion, *mounting, fisheye)
    # A real lens's polynomial may fail in the corners, but not this near the middle.
    pixels = np.array([(cx - width / 4, cy), (cx + width / 4, cy)])
    if not np.allclose(project(camera, rays(camera, pixels))[0], pixels, rtol=0, atol=1):
        raise DrivorError(f"its distortion {list(lens.distortion)} folds the image over")
    return camera.resized(*size)


def _within(value: float, limits: tuple[float, float]) -> bool:
    low, high = limits
    return low < value < high


def _aspect_error(size: tuple[int, int], other: tuple[int, int]) -> float:
    return abs(size[0] * other[1] / (size[1] * other[0]) - 1)


def _position_findings(name: str, camera: Camera, trained: Camera) -> list[Finding]:
    shift = np.subtract(camera.position, trained.position)
    if (np.abs(shift) <= _NOTABLE_SHIFT).all():
        return []
    message = (
        f"mounted ({shift[0]:+.2f}, {shift[1]:+.2f}, {shift[2]:+.2f}) m from the training camera. "
        "No warp corrects position or height, so distances will be misjudged; move it, or fine-tune"
    )
    return [Finding(name, "position", Level.WARN, message)]
