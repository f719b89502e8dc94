"""Findings and metrics as /diagnostics, and as log lines that do not flood."""

import logging
from collections.abc import Mapping, Sequence

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from drivor_ros.inputs.findings import Finding, Level

_QUIET_FOR = 10.0  # seconds after a line before the same fault is logged again
# The nodes of one launch come up seconds apart. That long, only /diagnostics says that one waits.
_STARTING_FOR = 15.0
_WAITING = (("inputs", "silent"), ("control", "clock"), ("control", "holding"))
_LOGGED_AT_SOURCE = ("notice", "failed")
_LOG_LEVELS = {Level.OK: logging.INFO, Level.WARN: logging.WARNING, Level.ERROR: logging.ERROR}

_Identity = tuple[str, str, str]  # a finding's source, its kind, and the letters of its message

log = logging.getLogger(__name__)


class Diagnostics:
    def __init__(self, node: Node, required_inputs: int) -> None:
        self._node, self._required_inputs = node, required_inputs
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._logged: dict[_Identity, Finding] = {}
        self._previous: set[_Identity] = set()
        self._logged_at: dict[_Identity, float] = {}
        self._started: float | None = None

    def report(
        self, metrics: Mapping[str, Mapping[str, object]], findings: Sequence[Finding], now: float
    ) -> None:
        """One status for each source in `metrics`."""
        self._log_changes(findings, now)
        message = DiagnosticArray()
        message.header.stamp = self._node.get_clock().now().to_msg()
        message.status = [
            self._status(source, values, [f for f in findings if f.source == source])
            for source, values in metrics.items()
        ]
        self._publisher.publish(message)

    def _status(
        self, source: str, values: Mapping[str, object], findings: list[Finding]
    ) -> DiagnosticStatus:
        findings.sort(key=lambda finding: -finding.level)
        return DiagnosticStatus(
            level=bytes([findings[0].level if findings else Level.OK]),
            name=f"{self._node.get_name()}: {source}",
            message=" | ".join(finding.message for finding in findings) or "ok",
            hardware_id=self._node.get_name(),
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )

    def _log_changes(self, findings: Sequence[Finding], now: float) -> None:
        findings = [f for f in findings if f.kind not in _LOGGED_AT_SOURCE]
        silent = [finding for finding in findings if finding.kind == "silent"]
        if len(silent) == self._required_inputs:  # nothing is playing, and one line says it
            message = f"no input is coming; for example, {silent[0].message}"
            findings = [f for f in findings if f not in silent]
            findings.append(Finding("inputs", "silent", Level.WARN, message))
        if self._started is None:
            self._started = now
        if now - self._started < _STARTING_FOR:
            findings = [f for f in findings if not _is_waiting(f)]
        current = {_identity(finding): finding for finding in findings}
        kinds = {(finding.source, finding.kind) for finding in findings}
        for key in self._logged.keys() - current.keys():
            ended = self._logged.pop(key)
            if ended.level != Level.OK and (ended.source, ended.kind) not in kinds:
                log.info("%s: '%s' is over", ended.source, ended.kind)
        self._logged_at = {key: at for key, at in self._logged_at.items() if now - at < _QUIET_FOR}
        for key, finding in current.items():
            # A fault that is gone by the next report is left to /diagnostics.
            if key in self._previous and key not in self._logged and key not in self._logged_at:
                self._logged[key], self._logged_at[key] = finding, now
                log.log(_LOG_LEVELS[finding.level], "%s: %s", finding.source, finding.message)
        self._previous = set(current)


def _is_waiting(finding: Finding) -> bool:
    return finding.level == Level.WARN and (finding.source, finding.kind) in _WAITING


def _identity(finding: Finding) -> _Identity:
    """Figures in a message change all the time; its words change only when there is news."""
    return finding.source, finding.kind, "".join(filter(str.isalpha, finding.message))
