"""Reads the YAML files that users write by hand."""

from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from drivor_ros.core.errors import DrivorError

MAX_BYTES = 1_000_000


def read_yaml(path: str | Path) -> dict[Any, Any]:
    """The file's top-level mapping. YAML 1.2, so `1e-3` is a number and a repeated key an error."""
    file = Path(path).expanduser()
    try:
        if file.stat().st_size > MAX_BYTES:
            raise DrivorError(f"{path} is over {MAX_BYTES // 10**6} MB, too large for settings")
        content = YAML(typ="safe", pure=True).load(file)
    except OSError as error:
        raise DrivorError(f"cannot read {path}: {error.strerror}") from None
    except YAMLError as error:
        raise DrivorError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(content, dict):
        raise DrivorError(f"{path} must hold `name: value` lines")
    return content
