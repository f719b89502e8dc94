"""A node's process: its log, its errors, and a prompt, quiet exit at any stage."""

import atexit
import logging
import os
import signal
import sys
import traceback
from collections.abc import Callable
from typing import NoReturn

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.startup import long_lived
from drivor_ros.ros.fast_dds import default_profile
from drivor_ros.ros.shared_memory import mark_own_segments, remove_dead_segments, remove_segments

_SIGNAL_CHECK_PERIOD = 0.2


class _RosLogHandler(logging.Handler):
    def __init__(self, node: Node) -> None:
        super().__init__()
        self._logger = node.get_logger()

    def emit(self, record: logging.LogRecord) -> None:
        # rclpy allows each call site only one severity.
        if record.levelno >= logging.ERROR:
            self._logger.error(record.getMessage())
        elif record.levelno >= logging.WARNING:
            self._logger.warning(record.getMessage())
        else:
            self._logger.info(record.getMessage())


def run_node(
    name: str, start: Callable[[Node], Callable[[], object]], receives_images: bool = False
) -> NoReturn:
    """Spins a node until SIGINT or SIGTERM. `start` sets it up, and returns what stops it."""
    status, node, stop = 0, None, None
    signals: list[int] = []
    try:
        _on_signals(signals.append)  # an exit just now would leave shared memory unmarked
        node = _create(name, receives_images)
        _on_signals(lambda _: _exit(0))
        if signals:
            _exit(0)
        with long_lived():
            stop = start(node)
        _on_signals(signals.append)
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        while not signals:
            executor.spin_once(_SIGNAL_CHECK_PERIOD)
    except Exception as error:  # noqa: BLE001  the last place to report it
        status = 1
        report = str(error) if isinstance(error, DrivorError) else traceback.format_exc()
        logging.getLogger(__name__).error(report)
    if stop:
        stop()
    if node:
        node.destroy_node()
    rclpy.try_shutdown()
    _exit(status)


def _create(name: str, receives_images: bool) -> Node:
    remove_dead_segments()
    os.environ.update(default_profile(receives_images))
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise DrivorError(f"ROS refused the arguments or the parameter file: {error}") from None
    node = Node(name)
    atexit.register(remove_segments, mark_own_segments())
    package_log = logging.getLogger("drivor_ros")
    package_log.addHandler(_RosLogHandler(node))
    package_log.setLevel(logging.INFO)
    package_log.propagate = False
    return node


def _on_signals(handler: Callable[[int], object]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: handler(received))


def _exit(status: int) -> NoReturn:
    """Python's own exit would abort if a thread were still inside the network."""
    atexit._run_exitfuncs()  # removes partial downloads and shared memory
    sys.stdout.flush()
    os._exit(status)
