"""Which of a parameter file's values are a node's settings, and which names are mistakes.

A name that is given to one node alone is meant for it, so a near miss there is an error. A
wildcard section is shared with other nodes, so no name in it stops ours.
"""

import contextlib
import itertools
import logging
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from drivor_ros.core.declared import DeclaredSettings
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.files import config_file
from drivor_ros.core.json_value import Json
from drivor_ros.core.parameter_file import PARAMETERS_KEY, Section, read_sections
from drivor_ros.core.settings import SETTINGS, Settings

# Parameters that rclpy gives every node.
ROS_PARAMETERS = ("use_sim_time", "start_type_description_service", "qos_overrides")
PLANNER = "drivor"

log = logging.getLogger(__name__)


def load_settings(path: str | Path | None) -> Settings:
    """What the file's one planner would run with. `path` may also be a name such as `nuscenes`."""
    if not path:
        return Settings()
    sections = read_sections(config_file(path))
    try:
        node = _only_planner(sections)
        require_section(sections, [node])
        values = values_for(sections, node, Settings)
        return Settings().updated({name: values[name] for name in values if name in SETTINGS})
    except DrivorError as error:
        raise DrivorError(f"{path}: {error}") from None


def require_section(sections: Sequence[Section], nodes: Sequence[str]) -> None:
    if not any(section.applies_to(node) for section in sections for node in nodes):
        found = f"; it has {', '.join(section.key for section in sections)}" if sections else ""
        raise DrivorError(f"there is no `/**:` or `{nodes[0]}:` with `{PARAMETERS_KEY}:`{found}")


def values_for(
    sections: Sequence[Section], node: str, kind: type[DeclaredSettings]
) -> dict[str, Json]:
    """What the sections set for the node with that full name: its settings, and ROS's own."""
    applied = [section for section in sections if section.applies_to(node)]
    values = {name: value for section in applied for name, value in section.values.items()}
    own = [section for section in applied if not section.is_shared]
    check_names(values, kind, own={name for section in own for name in section.values})
    if not own:
        _warn_of_other_namespaces(sections, node, kind)
    return {name: value for name, value in values.items() if is_known(name, kind)}


def check_overrides(
    names: Iterable[str], kind: type[DeclaredSettings], node: str, arguments: Sequence[str]
) -> None:
    """Checks the names that ROS gave a running node; its command line shows where each is from."""
    own: set[str] = set()
    for flag, argument in itertools.pairwise(arguments):
        if flag in ("-p", "--param"):
            own.add(argument.partition(":=")[0].rpartition(":")[2])
        elif flag == "--params-file":
            with contextlib.suppress(DrivorError):  # ROS has accepted the file, and that counts
                for section in read_sections(Path(argument)):
                    if section.applies_to(node) and not section.is_shared:
                        own.update(section.values)
    check_names(names, kind, own)


def check_names(names: Iterable[str], kind: type[DeclaredSettings], own: Collection[str]) -> None:
    """Reports the unknown among `names`. Those in `own` were given to this node alone."""
    foreign = []
    for name in sorted(name for name in names if not is_known(name, kind)):
        if name not in own and name in SETTINGS:
            continue  # the planner's, in a section that it shares with the follower
        guess = kind.similar(name)
        if guess and name in own:
            raise DrivorError(f"unknown parameter '{name}'; is it '{guess}'?")
        if guess:
            log.warning("ignoring the unknown parameter '%s'; is it '%s'?", name, guess)
        elif name in own:
            log.warning("ignoring the unknown parameter '%s'", name)
        else:
            foreign.append(name)
    if foreign:
        log.info("ignoring what is meant for other nodes: %s", ", ".join(foreign))


def is_known(name: str, kind: type[DeclaredSettings]) -> bool:
    return name in kind.entries() or name.partition(".")[0] in ROS_PARAMETERS


def _only_planner(sections: Sequence[Section]) -> str:
    """A full name to which every section that names the planner applies."""
    named = [section for section in sections if section.node_name == PLANNER]
    for section in named:
        node = f"/{section.key.removeprefix('/')}".replace("/**", "").replace("*", "any")
        if all(other.applies_to(node) for other in named):
            return node
    if named:
        raise DrivorError(f"it is for several nodes ({', '.join(s.key for s in named)}); keep one")
    return f"/{PLANNER}"


def _warn_of_other_namespaces(
    sections: Sequence[Section], node: str, kind: type[DeclaredSettings]
) -> None:
    for section in sections:
        could_be_meant = section.is_shared or node.endswith(f"/{section.node_name}")
        has_settings = any(name in kind.entries() for name in section.values)
        if could_be_meant and has_settings and not section.applies_to(node):
            log.warning("the section '%s' does not apply, as the node is %s", section.key, node)
