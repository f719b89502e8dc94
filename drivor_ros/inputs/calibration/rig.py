"""Collects the cameras' calibration as it comes: the user's file first, then the topics."""

from collections.abc import Mapping

from drivor_ros.core.rig import NUPLAN_RIG, Rig
from drivor_ros.core.settings import Settings
from drivor_ros.inputs.calibration.check import Assessment, judge
from drivor_ros.inputs.calibration.file import Calibration, load_calibration
from drivor_ros.inputs.calibration.sources import (
    Mount,
    is_rectified,
    lens_from_camera_info,
    mount_of,
)
from drivor_ros.inputs.findings import Finding, Level
from drivor_ros.inputs.frame import ImageHeader
from drivor_ros.inputs.protocols import CameraInfo
from drivor_ros.inputs.transforms import TransformTree


class CameraRig:
    def __init__(
        self, settings: Settings, topics: Mapping[str, str], transforms: TransformTree
    ) -> None:
        self.trained: Rig = NUPLAN_RIG  # set it from the checkpoint once that is loaded
        self._settings, self._topics, self._transforms = settings, topics, transforms
        self._file = Calibration()
        if settings.calibration:
            self._file = load_calibration(settings.calibration, topics, settings.rear_axle_offset)
        self._infos: dict[str, CameraInfo] = {}
        self._images: dict[str, tuple[ImageHeader, str]] = {}
        self._mounts: dict[tuple[str, str], Mount | None] = {}

    def add_camera_info(self, name: str, message: CameraInfo) -> None:
        self._infos[name] = message

    def add_image_header(self, name: str, header: ImageHeader, frame_id: str) -> None:
        self._images[name] = (header, frame_id)

    def forget_mounts(self) -> None:
        self._mounts.clear()

    def assess(self, vehicle_frame: str) -> tuple[Rig, list[Finding]]:
        """The cameras to re-project from, and what there is to say about each camera."""
        assessments = {name: self._assessment(name, vehicle_frame) for name in self._images}
        findings = [
            finding for assessment in assessments.values() for finding in assessment.findings
        ]
        grey = "the image is grey and the model was trained on colour; publish colour"
        findings += [
            Finding(name, "grey", Level.WARN, grey)
            for name, (header, _) in self._images.items()
            if header.grey
        ]
        return {name: v.camera for name, v in assessments.items() if v.camera}, findings

    def _assessment(self, name: str, vehicle_frame: str) -> Assessment:
        header, frame_id = self._images[name]
        lens = self._file.lenses.get(name)
        if (info := self._infos.get(name)) is not None:
            rectified = self._file.rectified.get(name, is_rectified(self._topics[name]))
            lens = lens or lens_from_camera_info(info, rectified)
            frame_id = info.header.frame_id or frame_id
        vehicle_frame = vehicle_frame or self._settings.vehicle_frame
        mount = self._file.mounts.get(name) or self._mount(vehicle_frame, frame_id)
        return judge(name, lens, mount, header.size, self.trained[name])

    def _mount(self, vehicle_frame: str, camera_frame: str) -> Mount | None:
        key = (vehicle_frame, camera_frame)
        if key not in self._mounts:
            # An image stamped with the vehicle's own frame says nothing about its camera.
            transform = None if vehicle_frame == camera_frame else self._transforms.mount(*key)
            offset = self._settings.rear_axle_offset
            self._mounts[key] = None if transform is None else mount_of(transform, offset)
        return self._mounts[key]
