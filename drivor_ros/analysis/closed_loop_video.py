"""A drive as a video: the four cameras, with the plans drawn in."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from scipy.special import logit

from drivor_ros.control.gate import Verdict
from drivor_ros.core.geometry import to_local
from drivor_ros.core.rig import Rig
from drivor_ros.core.vehicle import Vehicle
from drivor_ros.oracle import grade
from drivor_ros.sim.cameras import Cameras
from drivor_ros.sim.episode import Episode
from drivor_ros.viz.drawing import Drawing
from drivor_ros.viz.overlay import SIZE, TILE, draw_overlay, ego_caption
from drivor_ros.viz.video import video_writer


def film(
    episode: Episode, verdicts: Iterator[Verdict | None], path: Path, rig: Rig | None = None
) -> None:
    """`verdicts` drives the episode, and gives the newest before each 0.1 s."""
    cameras, drawn = Cameras(TILE, rig), None
    with video_writer(path, SIZE) as write:
        for verdict in filter(None, verdicts):
            if verdict is not drawn:
                drawn, drawing = verdict, Drawing.of(_with_scores(episode, verdict))
            planned_at = verdict.decision.context.motion.pose
            shown = drawing.seen_from(to_local(planned_at, episode.pose))
            seen = cameras.observe(episode)
            caption = f"seed {episode.seed}, {episode.time:.0f} s: "
            caption += ego_caption(seen.ego, seen.command)
            write(draw_overlay(seen.images, cameras.rig, shown, Vehicle(), caption), episode.time)


def _with_scores(episode: Episode, verdict: Verdict) -> Verdict:
    """A policy that gives only poses is shown with the oracle's sub-scores."""
    plan = verdict.decision.plan
    if len(plan.poses) > 1:
        return verdict
    subscores = grade(episode.scene(), plan.poses).subscores
    graded = replace(plan, logits=logit(subscores.clip(1e-6, 1 - 1e-6)))
    return replace(verdict, decision=replace(verdict.decision, plan=graded))
