"""Messages in, frames out: the one input path of the node and of bag replay."""

from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.records import SECOND
from drivor_ros.core.rig import CAMERAS, Rig
from drivor_ros.core.settings import ODOM, REQUIRED_INPUTS, Settings
from drivor_ros.inputs.calibration.rig import CameraRig
from drivor_ros.inputs.findings import Finding, Level
from drivor_ros.inputs.frame import Context, Frame, check_image
from drivor_ros.inputs.health.streams import SILENT_AFTER, StreamWatch
from drivor_ros.inputs.images.video import VideoDecoder, is_video
from drivor_ros.inputs.odometry.history import MAX_EXTRAPOLATION, Estimate
from drivor_ros.inputs.odometry.tracker import EgoTracker
from drivor_ros.inputs.roles import CAMERA_OF_INFO, COMMAND, ROUTE
from drivor_ros.inputs.route import RouteCommand
from drivor_ros.inputs.stamps import stamp_of
from drivor_ros.inputs.stream import Arrival, Order, Stream
from drivor_ros.inputs.sync import (
    FIRST_SLOP,
    BuiltInMatcher,
    Matcher,
    choose_depth,
    choose_slop,
)

_SAME_MOMENT = SECOND // 2  # stamps of two inputs that are this close are on one timeline
_MAX_WAITING = 32  # sets of images, for the odometry to catch up
_WIDE_SPREAD = SECOND // 10  # between a set's images; a vehicle drives a metre or two in it
_UNMATCHED_AFTER = SILENT_AFTER + 0.5  # seconds; a silent camera is named first


class Intake:
    """Takes rclpy's or rosbags' messages. `now` is in seconds, on any clock that never steps back.

    The methods that can complete a frame return those completed, oldest first.
    """

    def __init__(
        self,
        settings: Settings,
        topics: Mapping[str, str],
        now: float,
        matcher: Matcher | None = None,
    ) -> None:
        """`topics` holds the full names of the vehicle's cameras' and the odometry's."""
        self._cameras = cameras = settings.cameras
        topics = {name: topics[name] for name in (*cameras, ODOM)}
        _refuse_shared_topics(topics)
        self.settings = settings  # replace it to change `command`
        self.streams = {name: Stream(name, topic) for name, topic in topics.items()}
        self.timeline = 0
        self._spread = 0  # of the last matched stamps
        self._offsets = dict(zip(REQUIRED_INPUTS, settings.time_offsets, strict=True))
        self.ego = EgoTracker(settings, self._offsets[ODOM])
        self.rig = CameraRig(settings, topics, self.ego.transforms)
        self._mounts_revision = 0
        self.route = RouteCommand(self.ego.transforms, settings)
        self._videos = {camera: VideoDecoder() for camera in cameras}
        self._matcher = matcher or BuiltInMatcher(len(cameras))
        self._slop = FIRST_SLOP
        self._waiting: deque[Sequence[Arrival]] = deque()  # matched, but ahead of the odometry
        self._last_match = now
        self._watch = StreamWatch(self.streams, settings, now)

    def add(self, role: str, message: Any, now: float) -> list[Frame]:
        """A message of any of the roles in `roles.TYPES`."""
        if role in CAMERAS:
            self._add_image(role, message, now)
        elif role == ODOM:
            if stamped := self.ego.source.stamped(message):
                stamp, pose = stamped
                self._arrive(self.streams[ODOM], Arrival(stamp, now, pose))
        elif role == ROUTE:
            self.route.set_route(message)
        elif role == COMMAND:
            self.route.set_command(message)
        elif role in CAMERA_OF_INFO:
            self.rig.add_camera_info(CAMERA_OF_INFO[role], message)
        else:
            self.ego.add(role, message)
        return self.poll(now) if role in self.streams else []

    def poll(self, now: float) -> list[Frame]:
        """Call it now and then: images that the odometry only just misses wait no longer."""
        frames = []
        while self._waiting and not self._odometry_may_come(self._waiting[0][0], now):
            stamp = self._waiting[0][0].stamp
            try:
                estimate = self.ego.history.at(stamp)
            except DrivorError as error:
                self._drop_waiting(str(error), now)
                continue
            if estimate:
                frames.append(self._frame(self._waiting.popleft(), estimate))
            elif -MAX_EXTRAPOLATION <= self.ego.history.lead(stamp) <= 0:
                break  # a lone sample, which the next one will confirm
            else:
                self._drop_waiting("the odometry has nothing for an image's time", now)
        return frames

    def findings(self, now: float) -> list[Finding]:
        """What there is to say about the inputs at present."""
        findings = list(self._watch.findings(now))
        has_error = any(finding.level == Level.ERROR for finding in findings)
        findings += self._sync_findings(now, explained=has_error)
        _, camera_findings = self._assess_cameras()
        findings += [*camera_findings, *self.ego.findings]
        return [*findings, self.route.finding] if self.route.finding else findings

    def metrics(self, now: float) -> dict[str, dict[str, object]]:
        """Rates and counts, by the source that findings name."""
        sync: dict[str, object] = {
            "spread (ms)": round(self._spread / 1e6, 1),
            "slop (ms)": round(self._slop / 1e6, 1),
            "time jumps": self.timeline,
        }
        metrics = {name: stream.metrics(now) for name, stream in self.streams.items()}
        return metrics | {"sync": sync, "route": {"command": self.route.latest}}

    def _add_image(self, camera: str, message: Any, now: float) -> None:
        if camera not in self.streams:
            return
        stream = self.streams[camera]
        try:
            images = self._videos[camera].decode(message) if is_video(message) else [message]
        except DrivorError as error:
            stream.hear(now)
            stream.skip("damaged", str(error), now)
            return
        for image in images:
            stamp = stamp_of(image) + round(self._offsets[camera] * SECOND)
            self._arrive(stream, Arrival(stamp, now, image))

    def _arrive(self, stream: Stream, arrival: Arrival) -> None:
        order = stream.arrive(arrival)
        if order == Order.NEWER:
            self._accept(stream, arrival)
            return
        if order == Order.REPEATED:
            reason = "its stamp is frozen; the publisher must stamp each message anew"
            stream.skip("repeated", reason, arrival.time, Level.WARN)
        elif order == Order.REWOUND or self._another_jumped_back_too(stream, arrival.stamp):
            self._restart(arrival.stamp)
            return
        else:
            stream.skip("out of order", "it is older than the one before", arrival.time, Level.WARN)
        if stream.name == ODOM:
            self.ego.compare(arrival.stamp, arrival.message)

    def _odometry_may_come(self, front: Arrival, now: float) -> bool:
        """Whether it is still worth waiting for a pose at or past the image's time."""
        lead = self.ego.history.lead(front.stamp)
        if lead >= 0 or len(self._waiting) > _MAX_WAITING:
            return False
        overdue = (now - front.time) * SECOND > MAX_EXTRAPOLATION
        return not (overdue and -lead <= MAX_EXTRAPOLATION)

    def _drop_waiting(self, reason: str, now: float) -> None:
        self.streams[ODOM].skip("no motion", reason, now, Level.WARN)
        self._waiting.popleft()

    def _assess_cameras(self) -> tuple[Rig, list[Finding]]:
        if (revision := self.ego.transforms.revision) != self._mounts_revision:
            self._mounts_revision = revision
            self.rig.forget_mounts()
        return self.rig.assess(self.ego.source.body_frame)

    def _accept(self, stream: Stream, arrival: Arrival) -> None:
        if arrival.stamp < 0:
            stream.skip("damaged", "its stamp, with time_offsets, is negative", arrival.time)
            return
        stream.accept(arrival.stamp)
        message = arrival.message
        try:
            if stream.name == ODOM:
                self.ego.accept(arrival.stamp, message)
                return
            self.rig.add_image_header(stream.name, check_image(message), message.header.frame_id)
        except DrivorError as error:
            stream.skip("damaged", str(error), arrival.time)
            return
        if stream.name == self._cameras[0] or len(stream.stamps) == 2:
            self._slop = choose_slop([self.streams[camera].stamps for camera in self._cameras])
        index, depth = self._cameras.index(stream.name), choose_depth(stream.period)
        if matched := self._matcher.add(index, arrival.stamp, arrival, self._slop, depth):
            # Older leftovers could only make a set that goes back in time.
            for queue, used in zip(self._matcher.queues, matched, strict=True):
                for stamp in [stamp for stamp in queue if stamp < used.stamp]:
                    del queue[stamp]
            stamps = [used.stamp for used in matched]
            self._spread, self._last_match = max(stamps) - min(stamps), arrival.time
            self._waiting.append(matched)

    def _another_jumped_back_too(self, stream: Stream, stamp: int) -> bool:
        """One late message is no jump in time, unless a second input agrees with it."""
        return stream.stamps[-1] - stamp > 2 * _SAME_MOMENT and any(
            other is not stream and other.run and abs(other.run[-1].stamp - stamp) <= _SAME_MOMENT
            for other in self.streams.values()
        )

    def _restart(self, stamp: int) -> None:
        """Forgets the old timeline, and takes up the messages that had come from the new one."""
        self.timeline += 1
        self.ego.clear()
        self._waiting.clear()
        for queue in self._matcher.queues:
            queue.clear()
        for stream in self.streams.values():
            stream.stamps.clear()
        for stream in self.streams.values():
            for arrival in stream.run:
                if abs(arrival.stamp - stamp) <= _SAME_MOMENT:
                    self._accept(stream, arrival)

    def _frame(self, matched: Sequence[Arrival], estimate: Estimate) -> Frame:
        front, motion, source = matched[0], estimate.motion, self.ego.source
        messages = {name: item.message for name, item in zip(self._cameras, matched, strict=True)}
        self._watch.last_frame = front.time
        rig, findings = self._assess_cameras()
        command, origin = self.route.command(
            front.stamp - source.time_offset, motion, source.child_frame, self.settings.command
        )
        findings = [*estimate.findings, *findings]
        findings += [self.route.finding] if self.route.finding else []
        problems = tuple(finding for finding in findings if finding.level > Level.OK)
        context = Context(front.stamp, front.time, self.timeline, motion, command, origin, problems)
        return Frame(context, messages, rig)

    def _sync_findings(self, now: float, explained: bool) -> list[Finding]:
        if now - self._last_match > _UNMATCHED_AFTER and not explained:
            message = (
                f"no images of all cameras fall within {self._slop / 1e6:.0f} ms of one another: "
                "frames are lost, or a camera is very late or off in time (see time_offsets)"
            )
            return [Finding("sync", "unmatched", Level.ERROR, message)]
        if self._spread > _WIDE_SPREAD:
            message = (
                f"the cameras' images are {self._spread / 1e6:.0f} ms apart, but are taken as "
                "one moment; trigger the cameras together, or raise their rate"
            )
            return [Finding("sync", "spread", Level.WARN, message)]
        return []


def _refuse_shared_topics(topics: Mapping[str, str]) -> None:
    owners: dict[str, str] = {}
    for name, topic in topics.items():
        if name in CAMERAS and (owner := owners.setdefault(topic, name)) != name:
            raise DrivorError(
                f"the {owner} and {name} cameras are both on {topic}; give each its own"
            )
