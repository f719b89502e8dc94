"""rosbags' message classes, ours among them, for writing bags without ROS."""

from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from drivor_ros.core.files import SHARE
from drivor_ros.core.geometry import Array

_ZEROS = {"string": "", "bool": False, "float32": 0.0, "float64": 0.0}


class BagTypes:
    def __init__(self) -> None:
        self.store = get_typestore(Stores.ROS2_JAZZY)
        for path in sorted((SHARE / "msg").glob("*.msg")):
            self.store.register(get_types_from_msg(path.read_text(), f"drivor_ros/msg/{path.stem}"))

    def new(self, name: str) -> Any:
        values = {field: self._default(*kind) for field, kind in self.store.fielddefs[name][1]}
        if name == "geometry_msgs/msg/Quaternion":
            values["w"] = 1.0
        return self.store.types[name](**values)

    def octets(self, data: Array) -> Array:
        return np.ascontiguousarray(data).reshape(-1).view(np.uint8)

    def _default(self, node: Nodetype, detail: Any) -> Any:
        if node == Nodetype.NAME:
            return self.new(detail)
        if node == Nodetype.BASE:
            return _ZEROS.get(detail[0], 0)
        element, length = detail
        length = length if node == Nodetype.ARRAY else 0
        if element[0] == Nodetype.BASE and element[1][0] != "string":
            return np.zeros(
                length, {"byte": "uint8", "char": "uint8"}.get(element[1][0], element[1][0])
            )
        return [self._default(*element) for _ in range(length)]
