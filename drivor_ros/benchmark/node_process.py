"""Runs an installed node in a process of its own, for the timing scripts and the tests."""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import yaml

from drivor_ros.core.json_value import Json

DOMAIN = str(40 + os.getpid() % 50)
# Wherever these nodes run, they must never reach a vehicle.
ISOLATION = {"ROS_DOMAIN_ID": DOMAIN}
if os.environ.get("ROS_DISTRO") == "humble":
    ISOLATION["ROS_LOCALHOST_ONLY"] = "1"
else:
    ISOLATION["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
PATIENCE = 90.0  # seconds; only a failure takes this long


def installed(executable: str) -> str:
    from drivor_ros.ros.bringup.request import Process  # the tests also run where ROS is missing

    return str(Process(executable, {}).path)


class NodeProcess:
    """It starts away from the checkout, so that it runs the installed code."""

    def __init__(
        self,
        executable: str,
        parameters: Mapping[str, Json] | None = None,
        arguments: Sequence[str] = (),
        env: Mapping[str, str] | None = None,
        command: Sequence[str] | None = None,
    ) -> None:
        """`command` is run in place of the executable."""
        self._folder = tempfile.TemporaryDirectory()
        folder = Path(self._folder.name)
        section = {"ros__parameters": parameters or {"use_sim_time": False}}
        (folder / "params.yaml").write_text(yaml.safe_dump({"/**": section}))
        program = command or [installed(executable)]
        self._log = folder / "log"
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*program, "--ros-args", "--params-file", "params.yaml", *arguments],
                cwd=folder,
                stdout=log,
                stderr=subprocess.STDOUT,
                env={**os.environ, **ISOLATION, "ROS_LOG_DIR": str(folder), **(env or {})},
            )

    @property
    def log(self) -> str:
        return self._log.read_text()

    def wait_for_log(self, text: str) -> None:
        deadline = time.monotonic() + PATIENCE
        while True:
            may_come = self.process.poll() is None and time.monotonic() < deadline
            if text in self.log:
                return
            if not may_come:
                raise RuntimeError(f"the node did not log '{text}':\n{self.log}")
            time.sleep(0.02)

    def stop(self, how: int = signal.SIGINT) -> int:
        """Returns the exit status."""
        self.process.send_signal(how)
        try:
            return self.process.wait(PATIENCE)
        finally:
            self.process.kill()
