"""Reads the YAML that users write by hand."""

from pathlib import Path

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.composer import Composer
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from drivor_ros.core.errors import DrivorError

Scalar = bool | int | float | str | None
Yaml = Scalar | list["Yaml"] | dict[Scalar, "Yaml"]
Document = dict[Scalar, Yaml]

MAX_BYTES = 1_000_000
MAX_DEPTH = 32
MAX_VALUES = 100_000


class _Composer(Composer):
    """Gives up early on deep nesting, for which the parser's time grows with the square."""

    _depth = 0

    def compose_node(self, parent: Node | None, index: object) -> Node:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise RecursionError
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node


class _Constructor(SafeConstructor):
    """No setting is a date, so `2024-01-15` is a name like any other."""


_Constructor.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


def read_yaml(path: str | Path) -> Document:
    """The file's top-level mapping."""
    try:
        with Path(path).expanduser().open("rb") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise DrivorError(f"cannot read {path}: {error.strerror}") from None
    if len(text) > MAX_BYTES:
        raise DrivorError(f"{path} is over {MAX_BYTES // 10**6} MB, too large for settings")
    content = parse_yaml(text, str(path))
    if not isinstance(content, dict):
        raise DrivorError(f"{path} must hold `name: value` lines")
    return content


def parse_yaml(text: str | bytes, source: str) -> Yaml:
    """YAML 1.2, so `1e-3` is a number and a repeated key an error. `source` names it in errors."""
    yaml = YAML(typ="safe", pure=True)
    yaml.Composer, yaml.Constructor = _Composer, _Constructor
    try:
        if (root := yaml.compose(text)) is None:
            return None
        _check_size(root, source)
        return yaml.constructor.construct_document(root)
    except DrivorError:
        raise
    except RecursionError:
        raise _too_deep(source) from None
    # Python's own errors come from values that do not fit their tags, such as `!!int ten`.
    except (YAMLError, AssertionError, LookupError, TypeError, ValueError) as error:
        problem = str(error).replace('in "<byte string>", ', "at ")
        if "\xa0" in problem:  # which quotes the line
            problem += "\nThat line holds a no-break space, as text from a web page may; retype it"
        raise DrivorError(f"{source} is not valid YAML: {problem}") from None


def _check_size(root: Node, source: str) -> None:
    """Measures the document with its aliases written out: a few lines can stand for gigabytes."""
    waiting, values, characters = [(root, 1)], 0, 0
    while waiting:
        node, depth = waiting.pop()
        values += 1
        if isinstance(node, ScalarNode):
            characters += len(node.value)
        elif isinstance(node, MappingNode):
            waiting += [(child, depth + 1) for pair in node.value for child in pair]
        else:
            waiting += [(child, depth + 1) for child in node.value]
        if depth > MAX_DEPTH:
            raise _too_deep(source)
        if values > MAX_VALUES or characters > MAX_BYTES:
            raise DrivorError(
                f"{source} is too large for settings: with its aliases written out, it holds over "
                f"{MAX_VALUES:,} values or {MAX_BYTES // 10**6} MB"
            )


def _too_deep(source: str) -> DrivorError:
    return DrivorError(f"{source} is nested more than {MAX_DEPTH} levels deep")
