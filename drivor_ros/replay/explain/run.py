"""Explains frames of a bag: a page, and a table or JSON on the terminal."""

import itertools
import json
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.progress import track
from rich.table import Table

from drivor_ros.bags.dependencies import input_files
from drivor_ros.bags.drive import Drive, Stretch
from drivor_ros.control.gate import Gate, Verdict, first_fault
from drivor_ros.control.pipeline import Arbiter, checked
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.files import Inputs, claim_output
from drivor_ros.core.geometry import Array
from drivor_ros.core.json_value import Json
from drivor_ros.core.profiles import SUBSCORES
from drivor_ros.core.rig import CAMERAS, Rig
from drivor_ros.core.text import printable
from drivor_ros.inputs.health.images import ImageHealth
from drivor_ros.replay.bag_setup import BagSetup
from drivor_ros.replay.explain.inside import Inside, look_inside
from drivor_ros.replay.explain.margin import lead_by_subscore
from drivor_ros.replay.journal import Entry
from drivor_ros.replay.moments import Moment
from drivor_ros.replay.page_data import heading, moment_data
from drivor_ros.viz.pages.page import image_uri, packed, rounded, write_page
from drivor_ros.viz.pages.thumbnails import to_thumbnails

MAX_FRAMES = 100  # about 0.5 MB of the page each, at full size


@dataclass(frozen=True)
class _Metrics:
    """One frame's entry in the JSON."""

    time: float
    fault: str | None
    withheld_reason: str
    refined: int | None
    winner: dict[str, float]
    runner_up: dict[str, float]
    lead: dict[str, float]
    register_similarity: dict[str, float]
    generator_attention: dict[str, float]
    scorer_attention: dict[str, float]


def explain_bag(
    bag: Path,
    out: Path,
    setup: BagSetup,
    one_frame: bool,
    overwrite: bool = False,
    as_json: bool = False,
    other_inputs: Inputs = (),
) -> None:
    """With `one_frame`, only the stretch's first."""
    if out.suffix != ".html":
        raise DrivorError(f"the page's name must end in .html; got {out}")
    with claim_output(out, overwrite, [*input_files(bag, setup.settings), *other_inputs]):
        with setup.open(bag) as drive:
            print(printable(drive.describe()), file=sys.stderr)
            metrics, views = _explain(drive, setup, one_frame)
            head = heading(drive, setup.planner, setup.profile.name, drive.warnings())
        config = setup.planner.config
        data: dict[str, Json] = {
            "frames": [
                asdict(numbers) | view for numbers, view in zip(metrics, views, strict=True)
            ],
            "weights": setup.profile.weights,
            "cameras": setup.planner.cameras,
            "slots": CAMERAS,
            "grid": config.grid,
            "registers": config.registers,
        }
        write_page(out, Path(__file__).parent, asdict(head) | data)
    for warning in drive.warnings():
        print(printable(f"warning: {warning}"), file=sys.stderr)
    if as_json:
        print(json.dumps([asdict(frame) for frame in metrics]))
    else:
        _print_table(metrics)
        print(printable(f"Open {out}"))


def _explain(
    drive: Drive, setup: BagSetup, one_frame: bool
) -> tuple[list[_Metrics], list[dict[str, Json]]]:
    """Each frame's metrics, and what the page shows beside them."""
    count = 1 if one_frame else _count(drive, setup.stretch)
    planner, metrics = setup.planner, []
    views: list[dict[str, Json]] = []
    rig, arbiter = planner.config.rig, Arbiter(Gate(planner.config, setup.settings.vehicle))
    frames, health = itertools.islice(drive.frames(setup.stretch, rig), count), ImageHealth(rig)
    for frame in track(frames, "Explaining", count, console=Console(stderr=True), transient=True):
        if observation := drive.decode(frame):
            context = frame.context
            with checked(health, context, observation) as findings:
                inside = look_inside(planner, observation, setup.profile, setup.settings.refine)
            plan = inside.plan
            drive.health.add([*context.findings, *findings], context.arrival)
            entry = Entry(
                number=len(views),
                context=context,
                poses=plan.poses,
                logits=plan.logits,
                future=drive.path.future(context),
                thumbnails=to_thumbnails(inside.images),
                planning_time=0.0,
                findings=findings,
                refined=plan.refined,
            )
            moment = Moment.of(entry, setup.profile, arbiter)
            metrics.append(_metrics(moment.verdict, inside))
            views.append(_views(moment, inside, rig))
    if not metrics:
        raise drive.nothing_found()
    return metrics, views


def _count(drive: Drive, stretch: Stretch) -> int:
    count = sum(1 for _ in itertools.islice(drive.frames(stretch), MAX_FRAMES + 1))
    if count > MAX_FRAMES:
        raise DrivorError(f"that is over {MAX_FRAMES} frames; shorten the stretch or lower --rate")
    return count


def _metrics(verdict: Verdict, inside: Inside) -> _Metrics:
    def named(names: tuple[str, ...], values: Array) -> dict[str, float]:
        return dict(zip(names, values.tolist(), strict=True))

    def candidate(index: int) -> dict[str, float]:
        subscores = named(SUBSCORES, plan.subscores[index])
        return {"index": index, "score": float(plan.scores[index]), **subscores}

    context = verdict.decision.context
    plan, registers = inside.plan, inside.similarity.shape[-1]
    winner, rival = plan.chosen, int(plan.ranking[:2][-1])
    between_others = (inside.similarity.sum((1, 2)) - registers) / max(registers**2 - registers, 1)
    return _Metrics(
        time=context.arrival,
        fault=first_fault(context.findings) or None,
        withheld_reason=verdict.reason,
        refined=plan.refined,
        winner=candidate(winner),
        runner_up=candidate(rival),
        lead=named(SUBSCORES, lead_by_subscore(plan, winner, rival)),
        register_similarity=named(tuple(inside.images), between_others),
        generator_attention=named(CAMERAS, inside.generator.mean(0)),
        scorer_attention=named(CAMERAS, inside.scorer.mean(0)),
    )


def _views(moment: Moment, inside: Inside, rig: Rig) -> dict[str, Json]:
    peaks = inside.attention.max((2, 3), keepdims=True).clip(min=np.finfo(np.float32).tiny)
    thumbnails = moment.entry.thumbnails
    return {
        "moment": moment_data(moment, rig),
        "images": {name: image_uri(jpeg) for name, jpeg in thumbnails.items()},
        "attention": [packed(maps, "u1") for maps in (255 * (inside.attention / peaks)).round()],
        "peaks": peaks[..., 0, 0].tolist(),
        "similarity": rounded(inside.similarity, 2),
        "generator": inside.generator.argmax(1).tolist(),
        "scorer": inside.scorer.argmax(1).tolist(),
    }


def _print_table(metrics: list[_Metrics]) -> None:
    def most(shares: dict[str, float]) -> str:
        camera = max(shares, key=lambda name: shares[name])
        return f"{camera} {shares[camera]:.0%}"

    print("The winner's lead over the runner-up in %, and the camera attended to most:")
    table = Table("time", *SUBSCORES, "generator", "scorer", box=None, padding=(0, 1, 0, 0))
    for frame in metrics:
        leads = [f"{100 * lead:+.3f}" for lead in frame.lead.values()]
        cameras = [most(frame.generator_attention), most(frame.scorer_attention)]
        table.add_row(f"{frame.time:.2f}", *leads, *cameras)
    Console().print(table)
