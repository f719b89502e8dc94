"""Reads a ROS 2 parameter file without ROS, to the same result as a node that is given the file.

The format is not quite YAML: it has no aliases and no null, a list holds one type, and values
are typed by C's rules. So this reads the events of libyaml, which rcl uses too.
"""

import logging
import math
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.json_value import Json
from drivor_ros.core.yaml_file import MAX_BYTES

PARAMETERS_KEY = "ros__parameters"
WILDCARDS = ("*", "**")

_MAX_DEPTH = 100
_NAME = re.compile(r"\*\*?|[A-Za-z_][A-Za-z0-9_]*")
_TRUE = {"y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON"}
_FALSE = {"n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF"}
_INTEGERS = {16: r"[+-]?0[xX][0-9a-fA-F]+", 8: r"[+-]?0[0-7]*", 10: r"[+-]?[1-9][0-9]*"}
_DECIMAL = re.compile(r"[+-]?([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[+-]?[0-9]+)?", re.IGNORECASE)
_NOT_FINITE = re.compile(r"[+-]?(?:(?i:inf|infinity|nan)|\.(?:inf|Inf|INF))|\.(?:nan|NaN|NAN)")
# When a name is set twice with two types, ROS keeps the type that comes first here.
_TYPE_ORDER = (bool, int, float, str)

log = logging.getLogger(__name__)


@dataclass
class Section:
    """The parameters under one node name, which may hold wildcards."""

    key: str
    values: dict[str, Json] = field(default_factory=dict)  # a group's names are joined with dots

    @property
    def node_name(self) -> str:
        """Without the namespace."""
        return self.key.rpartition("/")[2]

    @property
    def is_shared(self) -> bool:
        return self.node_name in WILDCARDS

    def applies_to(self, node: str) -> bool:
        """`node` is a full name, such as /car/drivor."""
        patterns = {"*": r"/\w+", "**": r"(/\w+)*"}
        parts = self.key.removeprefix("/").split("/")
        return bool(re.fullmatch("".join(patterns.get(part, f"/{part}") for part in parts), node))


def read_sections(path: Path) -> list[Section]:
    """In the order in which ROS applies them: a later one wins, however general its name."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise DrivorError(f"cannot read {path}: {error.strerror}") from None
    if len(content) > MAX_BYTES:
        raise DrivorError(f"{path} is over {MAX_BYTES // 10**6} MB, too large for settings")
    try:
        return _Reader(path, content).read()
    except yaml.YAMLError as error:
        reason = str(error).replace('"<byte string>"', path.name)
        raise DrivorError(f"{path} is not valid YAML: {reason}") from None


class _Reader:
    def __init__(self, path: Path, content: bytes) -> None:
        self._path = path
        self._events = yaml.parse(content, yaml.CBaseLoader)
        self._line = 1
        self._depth = 0
        self._sections: dict[str, Section] = {}

    def read(self) -> list[Section]:
        while not isinstance(event := self._next(), yaml.StreamEndEvent):
            if isinstance(event, yaml.MappingStartEvent):
                self._read_namespace("")
            elif isinstance(event, yaml.NodeEvent):
                raise self._error(f"expected `/**:` or a node's name, then `{PARAMETERS_KEY}:`")
        return list(self._sections.values())

    def _read_namespace(self, name: str) -> str:
        """Reads the keys below `name`. Returns the namespace in which ROS reads the next key."""
        keys = self._keys()
        for key in keys:
            if key.startswith(PARAMETERS_KEY):
                self._read_section(name)
                if stray := next(keys, None):
                    raise self._error(f"'{stray}' must be indented below `{PARAMETERS_KEY}:`")
            elif not isinstance(self._next(), yaml.MappingStartEvent):
                hint = " (with two underscores)" if "ros_param" in name else ""
                raise self._error(
                    f"'{key}' must be below a node's name and then `{PARAMETERS_KEY}:`{hint}"
                )
            elif name:
                # ROS steps back by one name only, even from a key such as `car/drivor`.
                name = self._read_namespace(f"{name.removesuffix('/')}/{key}")
            else:
                self._read_namespace(key)
        return name.rpartition("/")[0] or "/"

    def _read_section(self, key: str) -> None:
        if not key:
            raise self._error(f"`{PARAMETERS_KEY}:` must be below `/**:` or a node's name")
        if not all(_NAME.fullmatch(part) for part in key.removeprefix("/").split("/")):
            raise self._error(f"'{key}' is not a valid node name")
        if not isinstance(self._next(), yaml.MappingStartEvent):
            raise self._error(f"`{PARAMETERS_KEY}:` needs `name: value` lines below it")
        values = self._sections.setdefault(key, Section(key)).values
        empty_group = None
        for name, value in self._parameters(""):
            if empty_group:
                raise self._error(f"ROS cannot read on after the empty group '{empty_group}'")
            if value == {}:
                empty_group, value = name, None
            if name in values and _type_rank(values[name]) < _type_rank(value):
                message = "%s, line %d: '%s' is set again with another type, and ROS keeps %r"
                log.warning(message, self._path, self._line, name, values[name])
            else:
                values[name] = value

    def _parameters(self, group: str) -> Iterator[tuple[str, Json]]:
        for key in self._keys():
            name, event = group + key, self._next()
            if isinstance(event, yaml.MappingStartEvent):
                yield from list(self._parameters(f"{name}.")) or [(name, {})]
            elif isinstance(event, yaml.SequenceStartEvent):
                yield name, self._list(name)
            else:
                yield name, self._scalar(name, event)

    def _list(self, name: str) -> list[Json] | None:
        items = []
        while not isinstance(event := self._next(), yaml.SequenceEndEvent):
            items.append(self._scalar(name, event))
        kinds = {type(item) for item in items}
        if len(kinds) > 1:
            hint = "; write each with a point, as in 0.0" if kinds == {int, float} else ""
            raise self._error(f"ROS needs one type for all of the list '{name}'{hint}")
        return items or None

    def _scalar(self, name: str, event: yaml.Event) -> Json:
        if not isinstance(event, yaml.ScalarEvent):
            raise self._error(f"ROS cannot hold lists or groups inside the list '{name}'")
        if event.style in ("'", '"'):
            return event.value
        if not event.value:
            raise self._error(f"'{name}' has no value; for empty text, write \"\"")
        return event.value if event.tag == "tag:yaml.org,2002:str" else _typed(event.value)

    def _keys(self) -> Iterator[str]:
        """The keys of the mapping that has just begun. The caller reads each one's value."""
        while not isinstance(event := self._next(), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent) or not event.value:
                raise self._error("expected a name")
            yield event.value

    def _next(self) -> yaml.Event:
        event = next(self._events)
        self._line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            raise self._error(f"ROS does not support aliases such as *{event.anchor}")
        if isinstance(event, yaml.MappingEndEvent):
            self._depth -= 1
        elif isinstance(event, yaml.MappingStartEvent):
            self._depth += 1
            if self._depth > _MAX_DEPTH:
                raise self._error(f"names are nested more than {_MAX_DEPTH} deep")
        return event

    def _error(self, reason: str) -> DrivorError:
        return DrivorError(f"{self._path}, line {self._line}: {reason}")


def _typed(text: str) -> bool | int | float | str:
    """A value without quotes. A number that 64 bits cannot hold stays text."""
    if text in _TRUE or text in _FALSE:
        return text in _TRUE
    for base, pattern in _INTEGERS.items():
        # Python refuses to convert thousands of digits, and no such number would fit.
        if re.fullmatch(pattern, text) and len(text) < 100 and -(2**63) <= int(text, base) < 2**63:
            return int(text, base)
    if _NOT_FINITE.fullmatch(text):
        return float(text.replace(".", ""))
    if decimal := _DECIMAL.fullmatch(text):
        is_zero = not decimal[1].strip("0.")
        if is_zero or sys.float_info.min <= abs(float(text)) < math.inf:
            return float(text)
    return text


def _type_rank(value: Json) -> tuple[int, int]:
    if value is None:
        return 2, 0
    if isinstance(value, list):
        return 1, _TYPE_ORDER.index(type(value[0]))
    return 0, _TYPE_ORDER.index(type(value))
