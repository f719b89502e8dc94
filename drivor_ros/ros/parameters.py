"""Settings as ROS parameters: each change is checked whole before it takes effect."""

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Generic

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from drivor_ros.core.declared import SomeSettings
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.json_value import Json
from drivor_ros.core.settings_file import check_overrides


class Parameters(Generic[SomeSettings]):
    def __init__(self, node: Node, kind: type[SomeSettings]) -> None:
        self._node, self._kind = node, kind
        for name, entry in kind.entries().items():
            # Typed dynamically, so that [10, 13, 6, 14, 15, 2] is as good as [10.0, ...].
            descriptor = ParameterDescriptor(
                description=entry.description,
                read_only=not entry.live,
                dynamic_typing=True,
            )
            default = list(entry.default) if isinstance(entry.default, tuple) else entry.default
            node.declare_parameter(name, default, descriptor)
        # rclpy ignores a value for a name that is not declared, and lists those only privately.
        check_overrides(node._parameter_overrides, kind, node.get_fully_qualified_name(), sys.argv)

    def read(self) -> SomeSettings:
        """The committed values, checked."""
        return self._with({})

    def on_change(self, accept: Callable[[SomeSettings, set[str]], str | None]) -> None:
        """`accept` gets the settings to be and the names being set, before they are committed.

        It refuses them by raising a DrivorError, and may return a remark for whoever set them.
        """

        def check(parameters: Sequence[Parameter]) -> SetParametersResult:
            changes = {p.name: p.value for p in parameters if p.name in self._kind.entries()}
            try:
                remark = accept(self._with(changes), set(changes))
            except DrivorError as error:
                return SetParametersResult(successful=False, reason=str(error))
            return SetParametersResult(successful=True, reason=remark or "")

        self._node.add_on_set_parameters_callback(check)

    def _with(self, changes: Mapping[str, Json]) -> SomeSettings:
        committed = {name: self._node.get_parameter(name).value for name in self._kind.entries()}
        return self._kind().updated({**committed, **changes})
