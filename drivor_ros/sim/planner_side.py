"""What the planner node does with the simulator's messages, without ROS and without waiting."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from drivor_ros.control.gate import Gate, Verdict
from drivor_ros.control.pipeline import Arbiter, checked
from drivor_ros.core.geometry import Array
from drivor_ros.core.profiles import SUBSCORES, find_profile
from drivor_ros.core.records import SECOND, Plan
from drivor_ros.core.settings import ODOM, Settings
from drivor_ros.inputs.findings import Finding
from drivor_ros.inputs.frame import Context, Frame, FrameDecoder
from drivor_ros.inputs.health.images import ImageHealth
from drivor_ros.inputs.intake import Intake
from drivor_ros.inputs.odometry.history import Motion
from drivor_ros.inputs.roles import ACCEL, ROUTE, TF_STATIC, info_of
from drivor_ros.inputs.topic_names import camera_info_topic
from drivor_ros.messages.bag_types import BagTypes
from drivor_ros.model.config import ModelConfig
from drivor_ros.oracle.grades import checked_plans
from drivor_ros.sim.cameras import DEMO_SIZE, Cameras
from drivor_ros.sim.episode import Episode
from drivor_ros.sim.faults import Sensed
from drivor_ros.sim.messages import WORLD_FRAME, SensorMessages, stamp_at
from drivor_ros.sim.policies import ModelPolicy, Policy

_CERTAIN = 20.0  # the logit of every sub-score, for a policy that has no scorer


class PlannerSide:
    def __init__(self, episode: Episode, policy: Policy, settings: Settings, looks: bool) -> None:
        """A policy that is no model needs no images; with `looks` they are checked all the same."""
        self._episode, self._policy, self._settings = episode, policy, settings
        self._model = policy if isinstance(policy, ModelPolicy) else None
        self._looks = looks or self._model is not None
        config = self._model.planner.config if self._model else ModelConfig()
        gate = Gate(config, settings.vehicle, settings.max_plan_age)
        self._arbiter = Arbiter(gate, settings.hysteresis)
        self._health, self._decoder = ImageHealth(config.rig), FrameDecoder()

        cameras = self._model.cameras if self._model else _spare_cameras()
        self._sensors = SensorMessages(_types(), cameras)
        topics = {name: settings.topic(name) for name in (*settings.cameras, ODOM)}
        self._intake = Intake(settings, topics, 0.0)
        self._intake.rig.trained = config.rig
        start = stamp_at(0.0)
        latched = dict(self._sensors.of_town(episode, start))
        latched.update(self._sensors.camera_infos(start))
        by_role = {TF_STATIC: "/tf_static", ROUTE: settings.route_topic}
        by_role |= {info_of(name): camera_info_topic(topics[name]) for name in settings.cameras}
        for role, topic in by_role.items():
            self._intake.add(role, self._received(topic, latched), 0.0)

    def sense(self, with_images: bool) -> Sensed:
        episode, settings, stamp = self._episode, self._settings, stamp_at(self._episode.time)
        published = dict(self._sensors.motion(episode, stamp))
        accel = self._received(settings.accel_topic, published)
        odometry = self._received(settings.odom_topic, published)
        if not (with_images and self._looks):
            return Sensed(accel, odometry, {})
        published.update(self._sensors.images(episode, stamp))
        images = {c: self._received(settings.topic(c), published) for c in settings.cameras}
        return Sensed(accel, odometry, images)

    def plan(self, sensed: Sensed, frame_due: bool, delay: float) -> list[Verdict]:
        """The verdict on each frame that the messages complete, as it would be `delay` later."""
        if not self._looks:
            if not frame_due:
                return []
            plan = as_plan(self._policy(self._episode))
            return [self._judge(true_context(self._episode), plan, [], delay)]
        frames: list[Frame] = []
        for role, message in {ACCEL: sensed.accel, ODOM: sensed.odometry, **sensed.images}.items():
            frames += self._intake.add(role, message, self._episode.time)
        return [self._plan_frame(frame, delay) for frame in frames]

    def _received(self, topic: str, published: Mapping[str, bytes]) -> Any:
        return _types().store.deserialize_cdr(published[topic], self._sensors.topics[topic])

    def _plan_frame(self, frame: Frame, delay: float) -> Verdict:
        context, observation = frame.context, self._decoder.observation(frame)
        with checked(self._health, context, observation) as findings:
            plan = self._model.plan(observation) if self._model else self._policy(self._episode)
            return self._judge(context, as_plan(plan), findings, delay)

    def _judge(
        self, context: Context, plan: Plan, findings: list[Finding], delay: float
    ) -> Verdict:
        waited = (stamp_at(self._episode.time) - context.stamp) / SECOND
        return self._arbiter.judge(context, plan, findings, max(delay, waited))


def true_context(episode: Episode) -> Context:
    """The present moment as faultless sensors would show it."""
    motion = Motion(WORLD_FRAME, episode.pose, 0.0, episode.ego)
    return Context(stamp_at(episode.time), episode.time, 0, motion, episode.command, "route")


def as_plan(given: Array | Plan) -> Plan:
    if isinstance(given, Plan):
        return given
    logits = np.full((1, len(SUBSCORES)), _CERTAIN)
    return Plan(checked_plans(np.asarray(given)[None]), logits, find_profile("balanced"))


@functools.cache
def _types() -> BagTypes:
    return BagTypes()


@functools.cache
def _spare_cameras() -> Cameras:
    return Cameras(DEMO_SIZE)
