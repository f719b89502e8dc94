"""The role that each input topic plays, and the message types that can play it."""

from drivor_ros.core.rig import CAMERAS
from drivor_ros.core.settings import ODOM

TWIST, IMU, ACCEL, ROUTE, COMMAND = "twist", "imu", "accel", "route", "command"
TF, TF_STATIC = "tf", "tf_static"

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
FFMPEG_PACKET = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket"
COMPRESSED_VIDEO = "foxglove_msgs/msg/CompressedVideo"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
ODOMETRY = "nav_msgs/msg/Odometry"
POSES = ("geometry_msgs/msg/PoseStamped", "geometry_msgs/msg/PoseWithCovarianceStamped")
FIX = "sensor_msgs/msg/NavSatFix"
TF_MESSAGE = "tf2_msgs/msg/TFMessage"
ACCELERATION = "geometry_msgs/msg/AccelWithCovarianceStamped"
PATH = "nav_msgs/msg/Path"
AUTOWARE_PATH = "autoware_planning_msgs/msg/Path"


def info_of(camera: str) -> str:
    """The role of a camera's CameraInfo."""
    return f"{camera} info"


CAMERA_OF_INFO = {info_of(camera): camera for camera in CAMERAS}

# The first type of each role is the usual one.
TYPES: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(CAMERAS, (IMAGE, COMPRESSED_IMAGE, FFMPEG_PACKET, COMPRESSED_VIDEO)),
    ODOM: (ODOMETRY, *POSES, TF_MESSAGE, FIX),
    TWIST: ("geometry_msgs/msg/TwistStamped", "geometry_msgs/msg/TwistWithCovarianceStamped"),
    IMU: ("sensor_msgs/msg/Imu",),
    ACCEL: (ACCELERATION,),
    ROUTE: (PATH, AUTOWARE_PATH),
    COMMAND: ("std_msgs/msg/String",),
    TF: (TF_MESSAGE,),
    TF_STATIC: (TF_MESSAGE,),
    **dict.fromkeys(CAMERA_OF_INFO, (CAMERA_INFO,)),
}
