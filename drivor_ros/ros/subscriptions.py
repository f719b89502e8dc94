"""Subscriptions that take their type and QoS from the publishers, and those of a pose source."""

from collections.abc import Callable, Sequence

from rclpy.exceptions import NameValidationException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.settings import ODOM, VehicleSettings
from drivor_ros.inputs.roles import FIX, IMU, POSES, TF, TF_MESSAGE, TF_STATIC, TWIST, TYPES
from drivor_ros.ros.message_types import RosMessage, message_class

try:
    from rclpy.event_handler import SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import SubscriptionEventCallbacks

ODOMETRY_DEPTH = 100
# The pose types beside which a topic is read. An Imu at 400 Hz costs too much to read for nothing.
_COMPANIONS = {TWIST: (*POSES, TF_MESSAGE, FIX), IMU: (*POSES, FIX)}


class MatchingSubscription:
    """Reliable unless a publisher is not: a reliable reader would get nothing from that one."""

    def __init__(
        self,
        node: Node,
        types: Sequence[str],
        topic: str,
        callback: Callable[[RosMessage], None],
        depth: int | Callable[[str], int],
        reliability: str = "auto",
        latched: bool = False,
        serialised: Sequence[str] = (),
    ) -> None:
        """It reads the first of `types` until another is published. `depth` may go by type.

        Messages of the `serialised` types reach the callback as bytes.
        """
        self.type_name, self.topic = types[0], topic
        self.clash = False
        self.unreadable = ""  # why, if no publisher's type can be read
        self._node, self.types, self._callback, self._depth = node, types, callback, depth
        self._reliability, self._latched, self._serialised = reliability, latched, serialised
        self._subscriptions: dict[tuple[ReliabilityPolicy, DurabilityPolicy], Subscription] = {}
        self.follow_publishers()

    def follow_publishers(self) -> None:
        publishers = self._node.get_publishers_info_by_topic(self.topic)
        self._follow_type([publisher.topic_type for publisher in publishers])
        offers = [p.qos_profile for p in publishers if p.topic_type == self.type_name]
        best_effort = any(offer.reliability == ReliabilityPolicy.BEST_EFFORT for offer in offers)
        self.clash = best_effort and self._reliability == "reliable"
        if self._subscriptions and not offers:
            return
        lossy = self._reliability == "best_effort" or (best_effort and not self.clash)
        reliability = ReliabilityPolicy.BEST_EFFORT if lossy else ReliabilityPolicy.RELIABLE
        wanted = {(reliability, DurabilityPolicy.VOLATILE)}
        if self._latched:  # a second reader fetches what was published before the first existed
            kept = [o for o in offers if o.durability == DurabilityPolicy.TRANSIENT_LOCAL]
            wanted |= {(offer.reliability, offer.durability) for offer in kept}
        for policies in self._subscriptions.keys() - wanted:
            self._node.destroy_subscription(self._subscriptions.pop(policies))
        for policies in wanted - self._subscriptions.keys():
            self._subscriptions[policies] = self._subscribe(*policies)

    def close(self) -> None:
        while self._subscriptions:
            self._node.destroy_subscription(self._subscriptions.popitem()[1])

    def _follow_type(self, offered: Sequence[str]) -> None:
        self.unreadable = ""
        if not offered or self.type_name in offered:
            return
        usable = [name for name in self.types if name in offered]
        if not usable:
            self.unreadable = f"it carries {offered[0]}, not {' or '.join(self.types)}"
            return
        try:
            message_class(usable[0])
        except DrivorError as error:
            self.unreadable = str(error)
            return
        self.close()  # a process can know a topic by one type only
        self.type_name = usable[0]

    def _subscribe(
        self, reliability: ReliabilityPolicy, durability: DurabilityPolicy
    ) -> Subscription:
        depth = self._depth(self.type_name) if callable(self._depth) else self._depth
        qos = QoSProfile(depth=depth, reliability=reliability, durability=durability)
        # A clash is mended within a moment, so rclpy need not warn of it.
        quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
        return self._node.create_subscription(
            message_class(self.type_name),
            self.topic,
            self._callback,
            qos,
            event_callbacks=quiet,
            raw=self.type_name in self._serialised,
        )


class OdometrySubscriptions:
    """All that an EgoTracker needs but `accel`. Call `follow_publishers` a few times a second."""

    def __init__(
        self,
        node: Node,
        settings: VehicleSettings,
        receive: Callable[[str, RosMessage], object],
        reliability: str = "auto",
    ) -> None:
        self._node, self._receive = node, receive
        topic = resolve_topic(node, ODOM, settings.odom_topic)
        tf, tf_static = node.resolve_topic_name("/tf"), node.resolve_topic_name("/tf_static")
        types = TYPES[TF] if topic == tf else TYPES[ODOM]
        self.pose = self._subscribe(ODOM, topic, types, reliability)
        self._others = {TF_STATIC: self._subscribe(TF_STATIC, tf_static, TYPES[TF_STATIC])}
        if topic != tf:
            self._others[TF] = self._subscribe(TF, tf, TYPES[TF])
        names = {TWIST: settings.twist_topic, IMU: settings.imu_topic}
        self._companions = {
            role: resolve_topic(node, role, name) for role, name in names.items() if name
        }
        self.follow_publishers()

    def follow_publishers(self) -> None:
        for subscription in (self.pose, *self._others.values()):
            subscription.follow_publishers()
        for role, topic in self._companions.items():
            wanted = self.pose.type_name in _COMPANIONS[role]
            if wanted and role not in self._others:
                self._others[role] = self._subscribe(role, topic, TYPES[role])
            elif not wanted and role in self._others:
                self._others.pop(role).close()

    def _subscribe(
        self, role: str, topic: str, types: Sequence[str], reliability: str = "auto"
    ) -> MatchingSubscription:
        def callback(message: RosMessage) -> None:
            self._receive(role, message)

        return MatchingSubscription(
            self._node, types, topic, callback, ODOMETRY_DEPTH, reliability, role == TF_STATIC
        )


def resolve_topic(node: Node, role: str, base: str, derive: Callable[[str], str] = str) -> str:
    """A derived name follows its own remapping if it has one, and else that of its base."""
    try:
        expanded = node.resolve_topic_name(derive(base), only_expand=True)
        remapped = node.resolve_topic_name(derive(base))
        return remapped if remapped != expanded else derive(node.resolve_topic_name(base))
    except (NameValidationException, RuntimeError):
        carla = " (CARLA does that unless the vehicle's ros_name is set)" if "//" in base else ""
        raise DrivorError(
            f"{role}_topic '{base}' is not a valid topic name: use letters, digits and _ between "
            f"single slashes{carla}"
        ) from None
