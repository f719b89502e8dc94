import array
import json
import math
from dataclasses import asdict
from pathlib import Path

import pytest

from drivor_ros.control.follower_settings import FollowerSettings
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.settings import Settings, typed_arguments
from drivor_ros.ros.bringup.arguments import Options


def test_the_docs_list_the_parameters_as_declared():
    page = Path(__file__).parents[2] / "docs" / "interface.md"
    assert Settings.reference_table() in page.read_text()


def test_the_docs_list_the_followers_own_parameters():
    page = (Path(__file__).parents[2] / "docs" / "driving.md").read_text()
    for name, entry in FollowerSettings.entries().items():
        if name not in Settings.entries():
            row = f"| `{name}` | `{json.dumps(entry.default)}` | {entry.description} |"
            assert row.replace("`", "") in page.replace("`", "")


@pytest.mark.parametrize("weights", [[10, 13, 6, 14, 15, 2], "[10, 13.0, 6, 14, 15, 2]"])
def test_whole_numbers_do_for_fractions(weights):
    settings = Settings().updated({"weights": weights, "max_plan_age": 1})
    assert (settings.weights, settings.max_plan_age) == ((10, 13, 6, 14, 15, 2), 1)


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ({"chekpoint": "x"}, "is it 'checkpoint'"),
        ({"command": "up"}, "one of straight, left, right"),
        ({"image_size": [252.5, 140]}, "whole numbers"),
        ({"weights": None}, "list of 6"),
        ({"hysteresis": 5}, "from 0 to 0.5"),
        ({"max_plan_age": float("inf")}, "finite"),
        ({"max_plan_age": 10**400}, "from 0 to 3600"),
        ({"time_offsets": [0, 0, 0, 0, math.nan]}, "a list of 5 finite numbers; got"),
        ({"rear_axle_offset": "1,5, 0"}, "list of 2 finite numbers from -20 to 20; got '1,5, 0'"),
        ({"rear_axle_offset": 1.0}, "list of 2"),
        ({"refine": True}, "refine must be a whole number from 0 to 50; got True"),
        ({"max_speed": True}, "number"),
        ({"vehicle_frame": 7}, "vehicle_frame must be text; got 7"),
        ({"profile": False}, "text"),
        ({"cameras": ["left"]}, "a list with front and any of back, left, right"),
        ({"cameras": "front,rear"}, "a list with front"),
        ({"autoware": "maybe"}, "true or false"),
        ({"autoware": 2}, "true or false"),
    ],
)
def test_a_bad_value_is_named(values, reason):
    with pytest.raises(DrivorError, match=reason):
        Settings().updated(values)


@pytest.mark.parametrize(
    ("name", "given", "expected"),
    [
        ("refine", 2.0, 2),
        ("max_speed", 3, 3.0),
        ("max_speed", " 1e1", 10.0),
        ("image_size", array.array("d", [252, 140]), (252, 140)),  # as rclpy gives a list
        ("cameras", "['right', 'front']", ("front", "right")),
        ("cameras", "left front", ("front", "left")),
        ("autoware", "False", False),
    ],
)
def test_a_value_gets_its_declared_type(name, given, expected):
    assert repr(getattr(Settings().updated({name: given}), name)) == repr(expected)


@pytest.mark.parametrize("kind", [Settings, FollowerSettings, Options])
def test_every_default_is_valid(kind):
    assert kind().updated(asdict(kind())) == kind()


def test_launch_arguments_get_their_types():
    texts = {
        "autoware": "True",
        "max_plan_age": ".5",
        "image_size": "[252, 140]",
        "checkpoint": "007",
    }
    assert typed_arguments(texts | {"map_path": "someone else's"}) == {
        "autoware": True,
        "max_plan_age": 0.5,
        "image_size": (252, 140),
        "checkpoint": "007",
    }
