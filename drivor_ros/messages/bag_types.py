"""rosbags' message definitions, and ours, for writing bags without ROS."""

from typing import TYPE_CHECKING

from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from drivor_ros.core.files import SHARE
from drivor_ros.messages.cdr import SEQUENCE, Field

if TYPE_CHECKING:
    from rosbags.interfaces.typing import FieldDesc

TF_DEFINITION = {"tf2_msgs/msg/TFMessage": "geometry_msgs/TransformStamped[] transforms"}
# The fields of the inputs that are not among ROS's own types, in their order on the wire.
FOREIGN_DEFINITIONS = {
    "ffmpeg_image_transport_msgs/msg/FFMPEGPacket": (
        "std_msgs/Header header\nint32 width\nint32 height\nstring encoding\nuint64 pts\n"
        "uint8 flags\nbool is_bigendian\nuint8[] data"
    ),
    "foxglove_msgs/msg/CompressedVideo": (
        "builtin_interfaces/Time timestamp\nstring frame_id\nuint8[] data\nstring format"
    ),
    "autoware_planning_msgs/msg/PathPoint": (
        "geometry_msgs/Pose pose\nfloat32 longitudinal_velocity_mps\n"
        "float32 lateral_velocity_mps\nfloat32 heading_rate_rps\nbool is_final"
    ),
    "autoware_planning_msgs/msg/Path": (
        "std_msgs/Header header\nautoware_planning_msgs/PathPoint[] points\n"
        "geometry_msgs/Point[] left_bound\ngeometry_msgs/Point[] right_bound"
    ),
}


class BagTypes:
    def __init__(self) -> None:
        self.store = get_typestore(Stores.ROS2_JAZZY)
        for path in sorted((SHARE / "msg").glob("*.msg")):
            self.store.register(get_types_from_msg(path.read_text(), f"drivor_ros/msg/{path.stem}"))
        for name, fields in FOREIGN_DEFINITIONS.items():
            self.store.register(get_types_from_msg(fields, name))

    def fields(self, name: str) -> list[Field]:
        return [(field, *_describe(node)) for field, node in self.store.fielddefs[name][1]]


def _describe(node: "FieldDesc") -> tuple[str, int | None]:
    """A field's type and length, from rosbags' tree."""
    if node[0] == Nodetype.NAME:
        return node[1], None
    if node[0] == Nodetype.BASE:
        name, _ = node[1]
        return "uint8" if name in ("byte", "char") else name, None
    element, length = node[1]
    return _describe(element)[0], length if node[0] == Nodetype.ARRAY else SEQUENCE
