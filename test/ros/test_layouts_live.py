"""The node's subscriptions, fed by `play` with the layouts of published recordings."""

import contextlib
import time

import pytest
from layouts import LAYOUTS, ego_of, plain_contexts, write_layout

from drivor_ros.bags.drive import open_drive
from drivor_ros.benchmark.node_process import PATIENCE
from drivor_ros.control.gate import first_fault
from drivor_ros.core.settings import Settings
from drivor_ros.inputs.intake import Intake

pytestmark = pytest.mark.slow


class Peer:
    """A node with a DDS participant of its own, as one in another process has."""

    def __init__(self, rclpy, namespace, *remappings):
        from rclpy.executors import SingleThreadedExecutor

        self._context = rclpy.Context()
        self._context.init(args=["--ros-args", *(a for r in remappings for a in ("-r", r))])
        self.node = rclpy.create_node(
            f"peer_{id(self)}", context=self._context, namespace=namespace
        )
        self.executor = SingleThreadedExecutor(context=self._context)
        self.executor.add_node(self.node)

    def close(self):
        self.executor.shutdown()
        self.node.destroy_node()
        self._context.shutdown()


class Bench:
    """The planner node's input side, and a peer to publish from."""

    def __init__(self, listener, talker, settings):
        from drivor_ros.ros.planner.subscriptions import Subscriptions, required_topics

        self._peers, self.talker, self.frames = (listener, talker), talker.node, []
        self.intake = Intake(settings, required_topics(listener.node, settings), time.monotonic())
        self.subscriptions = Subscriptions(listener.node, self.intake, self._on_message)
        listener.node.create_timer(0.1, self.subscriptions.follow_publishers)

    def spin_until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not (value := condition()):
            assert time.monotonic() < deadline, self.intake.findings(time.monotonic())
            self._peers[1].executor.spin_once(0.0)
            self._peers[0].executor.spin_once(0.005)
        return value

    def _on_message(self, role, message, now):
        self.frames += self.intake.add(role, message, now)


@pytest.fixture
def bench(ros, namespace):
    private = [f"/{topic}:={namespace}/{topic}" for topic in ("tf", "tf_static", "clock")]
    with contextlib.ExitStack() as stack:
        peers = [
            stack.enter_context(contextlib.closing(Peer(ros, namespace, *private))) for _ in "ab"
        ]
        yield lambda **settings: Bench(*peers, Settings().updated(settings))


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return plain_contexts(tmp_path_factory.mktemp("plain"))


@pytest.mark.parametrize("name", LAYOUTS)
def test_each_layout_gives_the_plain_bags_ego_state(tmp_path, bench, plain, name):
    from drivor_ros.ros.tools.player import Player

    node = bench(cameras=LAYOUTS[name].cameras)
    late = sorted(plain)[6:]

    def sound_frames():
        return [
            frame
            for frame in node.frames
            if frame.context.stamp in late and frame.context.command_source == "route"
            if not first_fault(f for f in frame.context.findings if f.source in ("odom", "route"))
            if ego_of(frame.context) == pytest.approx(ego_of(plain[frame.context.stamp]), abs=0.01)
        ]

    with open_drive(write_layout(tmp_path, name), node.intake.settings) as drive:
        Player(node.talker, drive, rate=3.0, loop=True)
        node.spin_until(lambda: len(sound_frames()) >= 2)
    assert tuple(sound_frames()[0].messages) == LAYOUTS[name].cameras


def test_tf_alone_a_command_and_a_route_of_an_unknown_type(bench):
    from sensors import Sensor, every
    from std_msgs.msg import Bool, String
    from tf2_msgs.msg import TFMessage
    from vehicle import BAG_TYPES

    node = bench(cameras=["front"], odom_topic="/tf")
    tf = node.talker.create_publisher(TFMessage, "/tf", 100)
    command = node.talker.create_publisher(String, "command", 1)
    node.talker.create_publisher(Bool, "route", 1)
    node.spin_until(lambda: tf.get_subscription_count() and command.get_subscription_count())
    for _, _, message in every(20, "", Sensor().tf, 1.0):
        tf.publish(BAG_TYPES.serialised(message)[1])
    node.spin_until(lambda: node.intake.streams["odom"].received == 21)
    estimate = node.intake.ego.newest()
    assert estimate.motion.ego.velocity == pytest.approx((6.8, 0), abs=0.01)

    def commanded():
        return node.intake.route.command(estimate.stamp, estimate.motion, "", "straight")

    node.spin_until(lambda: commanded() and node.intake.route.finding)
    assert "it carries std_msgs/msg/Bool" in first_fault([node.intake.route.finding])
    command.publish(String(data="left"))
    node.spin_until(lambda: commanded()[1] == "command topic")
    assert (commanded()[0].name, node.intake.route.finding) == ("LEFT", None)
