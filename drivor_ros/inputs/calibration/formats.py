"""Reads other tools' lens files into the keys of ROS's camera_info YAML."""

import contextlib
import re
from pathlib import Path

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.yaml_file import MAX_BYTES, Document, Yaml, parse_yaml, read_yaml

# What OpenCV writes that is not standard YAML.
_OPENCV_SYNTAX = re.compile(rb"%YAML:1\.0|!!opencv-(?:nd-)?matrix")
# By the key in lower case and without underscores, since OpenCV's programs differ in both.
_STANDARD_NAMES = {
    "imagewidth": "image_width",
    "imageheight": "image_height",
    "cameramatrix": "camera_matrix",
    "distortioncoefficients": "distortion_coefficients",
    "distortioncoeffs": "distortion_coefficients",
    "distcoeffs": "distortion_coefficients",
}
_KALIBR_CAMERA = re.compile(r"cam\d+")
_KALIBR_MODELS = {"radtan": "plumb_bob", "none": "plumb_bob", "equidistant": "equidistant"}


def read_document(path: Path) -> Document:
    """As `read_yaml`, but it also takes OpenCV's dialect."""
    text = b""
    with contextlib.suppress(OSError), path.open("rb") as file:  # read_yaml names the error
        text = file.read(MAX_BYTES + 1)
    if b"<opencv_storage>" in text:
        raise DrivorError(
            f"{path} is OpenCV's XML. Give cv::FileStorage a name that ends in .yml, or copy "
            "the numbers to camera_matrix and distortion_coefficients"
        )
    if len(text) > MAX_BYTES or not _OPENCV_SYNTAX.search(text):
        return read_yaml(path)
    content = parse_yaml(_OPENCV_SYNTAX.sub(b"", text), str(path))
    if not isinstance(content, dict):
        raise DrivorError(f"{path} must hold `name: value` lines")
    return content


def kalibr_cameras(document: Document) -> dict[str, Document]:
    """Each camera's entry, by its name. Empty for any other kind of file."""
    return {
        str(name): entry
        for name, entry in document.items()
        if _KALIBR_CAMERA.fullmatch(str(name)) and isinstance(entry, dict)
    }


def standard_keys(document: Document) -> dict[str, Yaml]:
    """A ROS or OpenCV file's entries. Those that are not known keep their names."""
    entries: dict[str, Yaml] = {}
    for key, value in document.items():
        name = _STANDARD_NAMES.get(str(key).lower().replace("_", ""), str(key))
        if name in entries:
            raise DrivorError(f"{name} is given twice, once as '{key}'")
        entries[name] = value
    if entries.pop("fisheye_model", False):
        entries["distortion_model"] = "equidistant"
    return entries


def read_lens_file(path: Path, camera: Yaml) -> dict[str, Yaml]:
    """`camera` chooses among those of a Kalibr file; it may be None where there is only one."""
    document = read_document(path)
    cameras = kalibr_cameras(document)
    if not cameras:
        if camera is not None:
            raise DrivorError(f"camera: {camera} is for Kalibr's files, and {path.name} is not one")
        return standard_keys(document)
    if camera is None and len(cameras) == 1:
        camera = next(iter(cameras))
    if str(camera) not in cameras:
        choices = ", ".join(f"{name} ({cameras[name].get('rostopic')})" for name in cameras)
        raise DrivorError(f"add `camera:` with one of the cameras in {path.name}: {choices}")
    return _from_kalibr(cameras[str(camera)])


def _from_kalibr(entry: Document) -> dict[str, Yaml]:
    """The lens only: Kalibr's transforms lead to an IMU or a camera, not to the vehicle."""
    model, distortion = entry.get("camera_model"), str(entry.get("distortion_model"))
    if model != "pinhole" or distortion not in _KALIBR_MODELS:
        raise DrivorError(
            f"Kalibr's model {model}-{distortion} has no counterpart in ROS; "
            "calibrate with pinhole-radtan or pinhole-equi"
        )
    match entry:
        case {
            "intrinsics": [fx, fy, cx, cy],
            "resolution": [width, height],
            "distortion_coeffs": coefficients,
        }:
            return {
                "image_width": width,
                "image_height": height,
                "camera_matrix": [fx, 0, cx, 0, fy, cy, 0, 0, 1],
                "distortion_model": _KALIBR_MODELS[distortion],
                "distortion_coefficients": coefficients,
            }
    raise DrivorError("a Kalibr camera needs 4 intrinsics, a resolution and distortion_coeffs")
