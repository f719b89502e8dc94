"""Real nodes in processes of their own, and a node in the test's process to talk to them."""

import itertools
import os
import time

import pytest

from drivor_ros.benchmark.node_process import ISOLATION, PATIENCE, NodeProcess

_names = itertools.count()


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
