"""Finds the planner's inputs among a bag's topics, by type, name and TF."""

import math
from collections.abc import Mapping

from drivor_ros.bags.camera_topics import find_camera_info, find_cameras
from drivor_ros.bags.choice import Choice, ambiguous, best_named, of_type
from drivor_ros.bags.pose_topics import find_companions, find_pose
from drivor_ros.bags.reader import Bag
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.rig import CAMERAS
from drivor_ros.core.settings import ODOM, Settings
from drivor_ros.core.text import printable
from drivor_ros.inputs.protocols import TFMessage
from drivor_ros.inputs.roles import (
    ACCEL,
    AUTOWARE_PATH,
    COMMAND,
    IMU,
    ROUTE,
    TF,
    TF_MESSAGE,
    TF_STATIC,
    TWIST,
    TYPES,
    info_of,
)
from drivor_ros.inputs.topic_names import image_topic
from drivor_ros.inputs.transforms import TransformTree

_OPTIONAL = (TWIST, IMU, ACCEL, ROUTE, COMMAND)
# Best first. Most Paths in a bag are some planner's output, so a route must be named as one.
_USUAL_NAMES = {
    ACCEL: ("localization/acceleration$", ""),
    ROUTE: ("route$", "waypoints$", "global_(plan|path)$", "behavior_planning/path$"),
    TF: ("^/?tf$", "/tf$"),
    TF_STATIC: ("^/?tf_static$", "tf_static$"),
}
_LATCHING = 5.0  # seconds after the first message of TF, a recorder has heard every publisher


def find_topics(bag: Bag, settings: Settings) -> dict[str, Choice]:
    """By role: the vehicle's cameras, odom, and whichever other roles the bag can fill."""
    roles = (*settings.cameras, ODOM, *_OPTIONAL)
    chosen = {role: choice for role in roles if (choice := _as_set(bag, settings, role))}
    problems = _find_by_name(bag, chosen)
    if not chosen.keys() >= {*settings.cameras, ODOM}:
        problems = _find_required(bag, settings, chosen) + problems
    if problems:
        raise DrivorError("\n".join([*problems, bag.listing()]))
    find_companions(bag, chosen)
    for camera in settings.cameras:
        if info := find_camera_info(bag, chosen[camera].topic):
            chosen[info_of(camera)] = info
    return {role: chosen[role] for role in TYPES if role in chosen}


def first_transforms(bag: Bag, topic: str) -> list[TFMessage]:
    """The messages of a TF topic's first seconds, which hold all that was latched."""
    messages, end = [], math.inf
    for time, _, message in bag.messages([topic]):
        if time > (end := min(end, time + _LATCHING)):
            break
        messages.append(message)
    return messages


def _as_set(bag: Bag, settings: Settings, role: str) -> Choice | None:
    """The topic that the node would subscribe to, or its compressed twin."""
    name = settings.topic(role)
    is_default = name == Settings().topic(role)
    names = [name]
    if role in CAMERAS:
        names = [image_topic(name, kind) for kind in (settings.image_transport, "compressed")]
    usable = {topic.lstrip("/"): topic for topic in of_type(bag, *TYPES[role])}
    for candidate in (*names, name):
        if topic := usable.get(candidate.lstrip("/")):
            return Choice(topic, "the default name" if is_default else "as set")
    if is_default or not name:
        return None
    if role in _OPTIONAL:
        problem = f"{role}_topic is {name}, which the bag does not hold; going without"
        bag.problems.append(printable(problem))
        return None
    raise DrivorError(
        f"{role}_topic is {name}, and the bag has no {' or '.join(TYPES[role])} of that name\n"
        + bag.listing()
    )


def _find_by_name(bag: Bag, chosen: dict[str, Choice]) -> list[str]:
    """Adds to `chosen`, and returns what stays undecided."""
    problems = []
    for role, patterns in _USUAL_NAMES.items():
        topics = [] if role in chosen else best_named(of_type(bag, *TYPES[role]), patterns)
        topics = [t for t in topics if bag.topics[t].type != AUTOWARE_PATH or bag.understands(t)]
        if len(topics) == 1 or (topics and TF_MESSAGE in TYPES[role]):
            chosen[role] = Choice(topics[0], "by type and name")
        elif topics and role == ROUTE:
            problems.append(ambiguous(role, topics))
    return problems


def _find_required(bag: Bag, settings: Settings, chosen: dict[str, Choice]) -> list[str]:
    transforms, vehicle = _first_tree(bag, chosen), settings.vehicle_frame
    problems = []
    if ODOM not in chosen:
        problems = find_pose(bag, chosen, bool(transforms.worlds_of(vehicle)))
    if chosen.keys() >= set(settings.cameras):
        return problems
    pose = bag.first(chosen[ODOM].topic) if ODOM in chosen else None
    frames = [vehicle, getattr(pose, "child_frame_id", vehicle)]
    return find_cameras(bag, settings.cameras, chosen, transforms, frames) + problems


def _first_tree(bag: Bag, chosen: Mapping[str, Choice]) -> TransformTree:
    transforms = TransformTree()
    for role in (TF_STATIC, TF):
        for message in first_transforms(bag, chosen[role].topic) if role in chosen else ():
            transforms.add(message, static=role == TF_STATIC)
    return transforms
