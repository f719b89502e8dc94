"""The options of the sub-commands that read a bag. Each overrides one of the node's parameters."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

from drivor_ros.cli.options import in_panel, parse_size
from drivor_ros.core.arguments import once_each
from drivor_ros.core.errors import DrivorError

if TYPE_CHECKING:
    from drivor_ros.replay.bag_setup import BagSetup


Start = Annotated[float | None, in_panel("Frames", "Seconds from the bag's start.")]
End = Annotated[float | None, in_panel("Frames", "Seconds from the bag's start.")]
Rate = Annotated[float | None, in_panel("Frames", "At most this many frames a second.")]
ParamsFile = Annotated[
    str | None, in_panel("Inputs", "The node's parameter file, or nuscenes, carla or autoware.")
]
Topic = Annotated[str | None, in_panel("Inputs", "Found if left out.", metavar="TOPIC")]
Calibration = Annotated[str | None, in_panel("Inputs", "Overrides CameraInfo and /tf_static.")]
Command = Annotated[
    str | None, in_panel("Inputs", "left, straight or right, in place of the driven path's.")
]
Assignments = Annotated[
    list[str] | None,
    in_panel("Inputs", "Any parameter of the node.", "--set", metavar="NAME=VALUE"),
]


def bag_setup(given: Mapping[str, Any], **fixed: object) -> "BagSetup":
    """`given` is from `options.given`. Flags outrank --set, which outranks the file."""
    from drivor_ros.bags.drive import Stretch
    from drivor_ros.core.settings import SETTINGS, typed_arguments
    from drivor_ros.core.settings_file import load_settings
    from drivor_ros.replay.bag_setup import BagSetup

    given = {**given, **fixed}
    texts = once_each(map(_name_and_text, given.get("assignments", ())))
    values = texts | typed_arguments(texts)
    values |= {f"{name}_topic": v for name, v in given.items() if f"{name}_topic" in SETTINGS}
    values |= {name: value for name, value in given.items() if name in SETTINGS}
    if "profiles_file" in given:
        values["profiles_file"] = str(given["profiles_file"])
    if "image_size" in given:
        values["image_size"] = parse_size(given["image_size"])
    stretch = Stretch(
        given.get("start", 0.0), given.get("end", math.inf), given.get("rate", math.inf)
    )
    settings = load_settings(given.get("params_file")).updated(values)
    setup = BagSetup(settings, stretch, follow_driver="command" not in values)
    setup.profile  # noqa: B018  a typo should not wait for the bag
    return setup


def _name_and_text(assignment: str) -> tuple[str, str]:
    name, equals, text = assignment.partition("=")
    if not equals:
        raise DrivorError(f"--set takes NAME=VALUE; got '{assignment}'")
    return name, text
