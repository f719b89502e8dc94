"""DrivoR for ROS 2. An installed package has rosidl's file here, so this one holds no API."""

from pkgutil import extend_path

# Lets a source checkout see the generated drivor_ros.msg.
__path__ = extend_path(__path__, __name__)
