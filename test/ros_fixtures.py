"""Real nodes in processes of their own, and a node in the test's process to talk to them."""

import itertools
import os
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
import yaml

DOMAIN = str(40 + os.getpid() % 50)
# Wherever the tests run, they must never reach a vehicle.
ISOLATION = {
    "ROS_DOMAIN_ID": DOMAIN,
    **(
        {"ROS_LOCALHOST_ONLY": "1"}
        if os.environ.get("ROS_DISTRO") == "humble"
        else {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
    ),
}
PATIENCE = 90.0  # seconds; only a failing test waits this long
_names = itertools.count()


def installed(executable):
    from ament_index_python.packages import get_package_prefix

    return str(Path(get_package_prefix("drivor_ros"), "lib", "drivor_ros", executable))


class NodeProcess:
    """An installed executable, started away from the checkout so that it runs installed code."""

    def __init__(self, executable, parameters=None, arguments=(), env=None, command=None):
        self._folder = tempfile.TemporaryDirectory()
        folder = Path(self._folder.name)
        (folder / "params.yaml").write_text(
            yaml.safe_dump({"/**": {"ros__parameters": parameters or {"use_sim_time": False}}})
        )
        self._log = folder / "log"
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [
                    *(command or [installed(executable)]),
                    *("--ros-args", "--params-file", "params.yaml", *arguments),
                ],
                cwd=folder,
                stdout=log,
                stderr=subprocess.STDOUT,
                env={**os.environ, **ISOLATION, "ROS_LOG_DIR": str(folder), **(env or {})},
            )

    @property
    def log(self):
        return self._log.read_text()

    def wait_for_log(self, text):
        deadline = time.monotonic() + PATIENCE
        while text not in self.log:
            if self.process.poll() is not None or time.monotonic() > deadline:
                assert text in self.log
            time.sleep(0.02)

    def stop(self, how=signal.SIGINT):
        self.process.send_signal(how)
        try:
            return self.process.wait(PATIENCE)
        finally:
            self.process.kill()


class Probe:
    """The test's own node."""

    def __init__(self, namespace=""):
        import rclpy
        from rclpy.executors import SingleThreadedExecutor

        self.node = rclpy.create_node(f"probe_{next(_names)}", namespace=namespace)
        self.executor = SingleThreadedExecutor()
        self.executor.add_node(self.node)

    def listen(self, message_class, topic, qos=100):
        """Returns a list that fills as the probe spins."""
        received = []
        self.node.create_subscription(message_class, topic, received.append, qos)
        return received

    def spin_for(self, seconds):
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self.executor.spin_once(left)

    def spin_until(self, condition, what="the condition"):
        deadline = time.monotonic() + PATIENCE
        while not (value := condition()):
            assert time.monotonic() < deadline, f"timed out waiting for {what}"
            self.executor.spin_once(0.02)
        return value

    def set_parameters(self, node="drivor", **values):
        """Calls the service that `ros2 param set` calls, and returns the first result."""
        from rcl_interfaces.srv import SetParameters
        from rclpy.parameter import Parameter

        client = self.node.create_client(SetParameters, f"{node}/set_parameters")
        assert client.wait_for_service(PATIENCE)
        parameters = [Parameter(k, value=v).to_parameter_msg() for k, v in values.items()]
        future = client.call_async(SetParameters.Request(parameters=parameters))
        self.spin_until(future.done, "the parameter service")
        self.node.destroy_client(client)
        return future.result().results[0]

    def close(self):
        self.executor.shutdown()
        self.node.destroy_node()


@pytest.fixture(scope="session")
def ros():
    rclpy = pytest.importorskip("rclpy")
    os.environ.update(ISOLATION)
    rclpy.init(args=[], signal_handler_options=rclpy.signals.SignalHandlerOptions.NO)
    yield rclpy
    rclpy.shutdown()


@pytest.fixture
def namespace():
    """Keeps one test's topics apart from another's."""
    return f"/test_{next(_names)}"


@pytest.fixture
def probe(ros, namespace):
    probe = Probe(namespace)
    yield probe
    probe.close()


@pytest.fixture
def start_node(ros, namespace):
    """Starts an executable in the probe's namespace; takes NodeProcess's arguments."""
    processes = []

    def start(executable, parameters=None, arguments=(), **options):
        arguments = [*arguments, "-r", f"__ns:={namespace}"]  # the first rule that fits wins
        processes.append(NodeProcess(executable, parameters, arguments, **options))
        return processes[-1]

    yield start
    for process in processes:
        process.stop()
        print(process.log)
