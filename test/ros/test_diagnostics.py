import logging

from drivor_ros.inputs.findings import Finding, Level
from drivor_ros.ros.diagnostics import Diagnostics


def test_waiting_for_the_other_nodes_is_logged_only_once_it_lasts(probe, caplog):
    diagnostics = Diagnostics(probe.node, required_inputs=2)
    silent = [
        Finding(name, "silent", Level.ERROR, "nothing has come") for name in ("front", "odom")
    ]

    def logged(findings, *times):
        caplog.clear()
        for now in times:
            diagnostics.report({}, findings, now)
        return [r.getMessage() for r in caplog.records if r.levelno >= logging.WARNING]

    assert logged(silent, 100, 101, 110) == []
    assert logged(silent[:1], 111, 112) == ["front: nothing has come"]  # one alone is a fault
    assert logged(silent, 116, 117) == ["inputs: no input is coming; for example, nothing has come"]
