"""How a launch file learns what to start.

`ros2 launch` runs in the system's Python, which lacks the libraries that check settings. So it
asks the `launch_processes` executable, which runs in the venv as the nodes do.
"""

import json
import logging
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ament_index_python.packages import get_package_prefix

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.json_value import Json

# What a parent's SetParameter and SetParametersFromFile leave: a name and a value, or a file.
Inherited = Sequence[tuple[str, Json] | str]


@dataclass(frozen=True)
class Process:
    executable: str
    parameters: dict[str, Json]
    is_vital: bool = True  # whether the others have no use without it
    package: str = "drivor_ros"
    options: Sequence[str] = ()

    @property
    def path(self) -> Path:
        return Path(get_package_prefix(self.package), "lib", self.package, self.executable)

    @property
    def arguments(self) -> list[str]:
        """JSON keeps each value's type: text such as 007 or `on` stays text."""
        words = [*self.options, "--ros-args"]
        for name, value in self.parameters.items():
            words += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]
        return words


def request_processes(
    arguments: Mapping[str, str], namespace: str, inherited: Inherited, log: logging.Logger
) -> list[Process]:
    """What `processes.choose_processes` answers. Its warnings go to `log`."""
    question = {"arguments": arguments, "namespace": namespace, "inherited": inherited}
    answer = subprocess.run(
        [Process("launch_processes", {}).path],
        input=json.dumps(question, default=repr),  # a parent's own parameters may be bytes
        capture_output=True,
        text=True,
        check=False,
    )
    if answer.returncode:
        raise DrivorError(answer.stderr.strip())
    for line in answer.stderr.splitlines():
        log.warning(line)
    return [Process(**process) for process in json.loads(answer.stdout)]
