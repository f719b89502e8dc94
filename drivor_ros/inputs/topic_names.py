"""The names that go with a camera's topic, and the names that a silent one may have meant."""

import difflib
from collections.abc import Collection, Mapping, Sequence

_COMPRESSED = "/compressed"


def is_compressed(topic: str, transport: str) -> bool:
    return transport == "compressed" or topic.endswith("compressed")


def image_topic(topic: str, transport: str) -> str:
    return (
        topic + _COMPRESSED
        if is_compressed(topic, transport) != is_compressed(topic, "raw")
        else topic
    )


def camera_info_topic(topic: str) -> str:
    """CameraInfo sits beside the image, by image_transport's convention."""
    folder, slash, _ = topic.removesuffix(_COMPRESSED).rpartition("/")
    return f"{folder}{slash}camera_info"


def near_miss(
    topic: str, wanted_type: str, published: Mapping[str, Sequence[str]], in_use: Collection[str]
) -> str | None:
    """Advice for a silent topic, given the published topics and their types."""
    if topic in published and wanted_type not in published[topic]:
        return f"it carries {', '.join(published[topic])}, not {wanted_type}"
    if topic in published:
        return None
    if topic + _COMPRESSED in published:
        return f"{topic}{_COMPRESSED} exists: set image_transport to compressed"
    if topic.endswith(_COMPRESSED) and topic.removesuffix(_COMPRESSED) in published:
        return f"{topic.removesuffix(_COMPRESSED)} exists: set image_transport to raw"
    kind = "Image" if wanted_type.endswith("Image") else wanted_type
    unused = [
        name
        for name, types in published.items()
        if name.removesuffix(_COMPRESSED) not in in_use and name not in in_use
        if any(type_name.endswith(kind) for type_name in types)
    ]
    similar = difflib.get_close_matches(topic, unused, n=2, cutoff=0.0)
    return f"is it {' or '.join(similar)}?" if similar else None
