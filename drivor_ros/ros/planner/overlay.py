"""Draws and publishes the overlay on a thread of its own, so that no message waits for it."""

import logging
from concurrent.futures import Future, ThreadPoolExecutor

from rclpy.publisher import Publisher

from drivor_ros.control.gate import Verdict
from drivor_ros.core.rig import Rig
from drivor_ros.core.settings import Settings
from drivor_ros.messages import sensors
from drivor_ros.messages.cdr import Serialiser
from drivor_ros.ros.planner.worker import Result
from drivor_ros.viz.drawing import Drawing
from drivor_ros.viz.overlay import draw_overlay, ego_caption

log = logging.getLogger(__name__)


class OverlayPublisher:
    def __init__(self, publisher: Publisher, serialiser: Serialiser, settings: Settings) -> None:
        self._publisher, self._serialiser, self._settings = publisher, serialiser, settings
        self._thread = ThreadPoolExecutor(1, "overlay")
        self._latest: Future[None] | None = None

    def is_wanted(self) -> bool:
        """Any thread may ask."""
        return self._publisher.get_subscription_count() > 0

    def show(self, verdict: Verdict, result: Result, rig: Rig) -> None:
        """Takes the place of an overlay that still waits for its turn."""
        if self._latest:
            self._latest.cancel()
        self._latest = self._thread.submit(self._publish, verdict, result, rig)

    def stop(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def _publish(self, verdict: Verdict, result: Result, rig: Rig) -> None:
        context, settings = result.context, self._settings
        try:
            if (images := result.images.result()) is None:
                return
            caption = ego_caption(context.motion.ego, context.command)
            image = draw_overlay(images, rig, Drawing.of(verdict), settings.vehicle, caption)
            self._publisher.publish(
                sensors.image(self._serialiser, context.stamp, settings.vehicle_frame, image)
            )
        except Exception as error:  # noqa: BLE001  a display must not stop the plans
            log.error("the overlay could not be drawn: %r", error)
