"""The cameras that the simulator draws through, from the user's calibration file."""

import logging

from drivor_ros.core import vehicle
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.rig import CAMERAS, NUPLAN_RIG, Camera, Rig
from drivor_ros.inputs.calibration.check import judge
from drivor_ros.inputs.calibration.file import load_calibration
from drivor_ros.inputs.calibration.sources import Lens, Mount
from drivor_ros.inputs.findings import Level
from drivor_ros.model.config import ModelConfig
from drivor_ros.planning.warp import compare
from drivor_ros.sim.cameras import Cameras

# A camera's pixels across one of the network's. At 2, drawing and warping took a third longer,
# and the demo model's plans came no nearer to those through its own cameras.
_FINEST = 1.5

log = logging.getLogger(__name__)


def load_rig(
    calibration: str,
    size_without_lens: tuple[int, int] | None = None,
    rear_axle_offset: tuple[float, float] = (0.0, 0.0),
) -> Rig:
    """`calibration` is as the node's parameter. nuPlan's lenses and mounts fill its gaps.

    A camera that the node would refuse is refused, and the node's warnings are logged.
    """
    stated = load_calibration(calibration, {}, rear_axle_offset)
    if not (stated.lenses or stated.mounts):
        raise DrivorError(f"{calibration} gives no camera a lens or a position")
    rig = {}
    for name in CAMERAS:
        usual = NUPLAN_RIG[name]
        sized = usual.resized(*size_without_lens) if size_without_lens else usual
        lens = stated.lenses.get(name, _lens_of(sized))
        mount = stated.mounts.get(name, Mount(usual.position, usual.orientation))
        if not any(lens.focal):
            raise DrivorError(f"{calibration}: {name}: its camera_matrix has no focal length")
        assessment = judge(name, lens, mount, lens.size, usual)
        if assessment.camera is None:
            raise DrivorError(f"{calibration}: {name}: {assessment.findings[0].message}")
        if mount.position[2] <= vehicle.ROAD_Z:
            raise DrivorError(
                f"{calibration}: {name}: z is {mount.position[2]:g}, which is under the road; "
                "z points up from the rear axle"
            )
        for finding in assessment.findings:
            if finding.level > Level.OK:
                log.warning("%s: %s", name, finding.message)
        rig[name] = assessment.camera
    return rig


def cameras_for(config: ModelConfig, rig: Rig | None = None) -> Cameras:
    """Cameras that only this model looks through, so they are no larger than it can use."""
    if rig is None:
        return Cameras(config.image_size)
    size = config.image_size
    return Cameras(rig={name: _shrunk(rig[name], config.rig[name], size) for name in rig})


def _shrunk(camera: Camera, trained: Camera, size: tuple[int, int]) -> Camera:
    if compare(camera, trained).matches and camera.width >= size[0]:
        return camera.resized(*size)  # the planner would only resize its image
    share = min(_FINEST * trained.resized(*size).fx / camera.fx, 1.0)
    return camera.resized(round(share * camera.width), round(share * camera.height))


def _lens_of(camera: Camera) -> Lens:
    size, focal = (camera.width, camera.height), (camera.fx, camera.fy)
    return Lens(size, focal, (camera.cx, camera.cy), distortion=camera.distortion)
