"""Tells which input is silent, slow, lossy, late or on another clock."""

import statistics
from collections.abc import Iterator, Mapping

from drivor_ros.core.settings import ODOM, REQUIRED_INPUTS, Settings
from drivor_ros.inputs.findings import Finding, Level
from drivor_ros.inputs.stream import Stream

SILENT_AFTER = 1.2  # seconds; two periods and a little at the slowest supported rate
SLOWEST_RATE = 1.8  # Hz; a little under the slowest supported rate
LATE = 0.3  # seconds after the earliest input
OTHER_CLOCK = 2.0  # seconds between the inputs' stamps; no pipeline explains more
_SLOWED_TO = 0.4  # of the best rate so far
_LOST_FRAMES = 2.6  # periods; uneven cameras such as nuScenes' leave gaps of two, but not of three
_LARGE_MESSAGE = 500_000  # bytes; more than Fast DDS's default shared-memory segment takes
TRANSPORT_REMEDY = (
    "For large images, set FASTRTPS_DEFAULT_PROFILES_FILE to this package's config/fastdds.xml for "
    "both the publisher and this node (after Jazzy, FASTDDS_DEFAULT_PROFILES_FILE to "
    "config/fastdds3.xml), and publish reliably or compressed"
)


class StreamWatch:
    def __init__(self, streams: Mapping[str, Stream], settings: Settings, now: float) -> None:
        self._streams, self._settings, self._started = streams, settings, now
        self.last_frame = now  # when the inputs last agreed on a moment

    def findings(self, now: float) -> Iterator[Finding]:
        leads = {}
        for name, stream in self._streams.items():
            yield from stream.recent_skips(now)
            quiet = now - (stream.times[-1] if stream.times else self._started)
            if quiet > SILENT_AFTER:
                yield Finding(name, "silent", Level.ERROR, _silence(stream, quiet))
            elif stream.leads:
                leads[name] = statistics.median(stream.leads)
                yield from _rate_findings(stream)
        # Around a jump in time the inputs disagree for a moment, and no clock is at fault.
        steady = now - self.last_frame > SILENT_AFTER
        for finding in _clock_findings(self._streams, leads, self._settings):
            if steady or finding.kind != "clock":
                yield finding


def _silence(stream: Stream, quiet: float) -> str:
    if stream.received:
        return f"{stream.topic} has been silent for {quiet:.1f} s; check its publisher"
    remedy = f"start its publisher, or set {stream.name}_topic"
    if stream.name == ODOM:
        remedy += " (there is no plan without a pose; docs/vehicle.md lists the sources)"
    elif stream.name != "front":
        remedy += " (if the vehicle has no such camera, leave it out of the cameras parameter)"
    what = "no pose of vehicle_frame" if stream.topic.endswith("/tf") else "nothing"
    return f"{what} has come on {stream.topic}; {remedy}"


def _rate_findings(stream: Stream) -> Iterator[Finding]:
    intervals = stream.intervals
    if not intervals:
        return
    large = len(getattr(stream.run[-1].message, "data", ())) > _LARGE_MESSAGE
    remedy = TRANSPORT_REMEDY if large else "Check its publisher"
    rate = 1 / min(intervals[-3:])
    long_gaps = [gap for gap in intervals if gap > _LOST_FRAMES * min(intervals)]
    if rate < max(SLOWEST_RATE, _SLOWED_TO * stream.best_rate):
        before = f", down from {stream.best_rate:.1f}" if stream.best_rate > rate else ""
        message = f"{stream.topic} is slow: {rate:.1f} Hz{before}. {remedy}"
        yield Finding(stream.name, "slow", Level.WARN, message)
    elif stream.name != ODOM and len(long_gaps) > 1:
        lost = 1 - len(intervals) * min(intervals) / sum(intervals)
        message = f"about {lost:.0%} of the frames on {stream.topic} go missing. {remedy}"
        yield Finding(stream.name, "lossy", Level.WARN, message)


def _clock_findings(
    streams: Mapping[str, Stream], leads: Mapping[str, float], settings: Settings
) -> Iterator[Finding]:
    if len(leads) < 2:
        return
    usual = statistics.median_high(leads.values())
    foreign = {
        name: lead - usual for name, lead in leads.items() if abs(lead - usual) > OTHER_CLOCK
    }
    corrected = [
        round(offset - foreign.get(name, 0.0), 2)
        for name, offset in zip(REQUIRED_INPUTS, settings.time_offsets, strict=True)
    ]
    for name, offset in foreign.items():
        message = (
            f"{streams[name].topic} is on another clock: its stamps are {abs(offset):.2f} s "
            f"{'ahead of' if offset > 0 else 'behind'} the others'. Synchronise the clocks, or set "
            f"time_offsets to {corrected}"
        )
        yield Finding(name, "clock", Level.ERROR, message)
    shared = {name: lead for name, lead in leads.items() if name not in foreign}
    for name, lead in shared.items():
        if (delay := max(shared.values()) - lead) > LATE:
            message = (
                f"{streams[name].topic} comes {delay:.2f} s later than the earliest input. Shorten "
                "its pipeline, or correct a clock that is off with time_offsets"
            )
            yield Finding(name, "late", Level.WARN, message)
