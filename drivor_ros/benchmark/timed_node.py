"""The planner node, which also prints when each step for a frame is reached."""

import functools
import sys
import time
from collections.abc import Callable

from drivor_ros.core.rig import CAMERAS
from drivor_ros.inputs.frame import Frame
from drivor_ros.inputs.protocols import Stamped
from drivor_ros.inputs.stamps import stamp_of
from drivor_ros.planning import Planner
from drivor_ros.ros.planner.main import main
from drivor_ros.ros.planner.node import PlannerNode
from drivor_ros.ros.planner.overlay import OverlayPublisher
from drivor_ros.ros.planner.publishers import Publishers
from drivor_ros.ros.planner.worker import Worker


def _say(step: str, stamp: int) -> None:
    sys.stdout.write(f"step {step} {stamp} {time.time_ns()}\n")
    sys.stdout.flush()


def _watch(
    owner: type, name: str, stamp_in: Callable[..., int | None], before: str = "", after: str = ""
) -> None:
    """`stamp_in` takes the method's arguments, and tells which frame they are of, if any."""
    method = getattr(owner, name)

    @functools.wraps(method)
    def watched(*arguments: object) -> object:
        stamp = stamp_in(*arguments)
        if stamp and before:
            _say(before, stamp)
        outcome = method(*arguments)
        if stamp and after:
            _say(after, stamp)
        return outcome

    setattr(owner, name, watched)


def _watch_all() -> None:
    planned: list[int] = [0]  # the stamp of the frame that the worker has

    def take_up(
        _worker: Worker, _planner: Planner, _preparer: object, frame: Frame, *_: object
    ) -> None:
        planned[0] = frame.context.stamp

    def image_stamp(_node: PlannerNode, role: str, message: Stamped, _now: float) -> int | None:
        return stamp_of(message) if role in CAMERAS else None

    _watch(PlannerNode, "_on_message", image_stamp, before="image")
    _watch(Worker, "_plan", take_up)
    _watch(Planner, "plan_prepared", lambda *_: planned[0], before="input", after="plan")
    _watch(Publishers, "trajectory", lambda _, decision: decision.context.stamp, after="path")
    _watch(PlannerNode, "_publish", lambda _, result: result.context.stamp, after="all")
    _watch(
        OverlayPublisher,
        "_publish",
        lambda _, __, result, *___: result.context.stamp,
        after="overlay",
    )


if __name__ == "__main__":
    _watch_all()
    main()
