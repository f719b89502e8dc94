"""The main job: real frames through the installed node, at full size, on the default path."""

import numpy as np
from car import INPUT_TOPICS, Car

from drivor_ros.benchmark.node_process import installed
from drivor_ros.inputs.stamps import stamp_of


def test_nuplans_frames_get_plans_and_verdicts(shared_data, authors_checkpoint, start_node, probe):
    parameters = {"checkpoint": str(authors_checkpoint((1148, 672))), "use_sim_time": True}
    node = start_node("drivor_node", parameters | {"device": "cpu", "max_plan_age": 3600})
    watcher = Car(probe, {name: f"unused/{name}" for name in INPUT_TOPICS})
    timed = watcher.listen("timed_trajectory")
    watcher.connect([])
    assert watcher.values("model")["path"] == "openvino fp32 on cpu, 1148x672"

    log = shared_data / "data" / "nuplan" / "log-0101-scene-0005"
    start_node("play", command=[installed("play"), str(log)])
    probe.spin_until(lambda: len(watcher.plans) >= 2, "two plans")

    for plan in watcher.plans:
        assert len(plan.candidates) == 64
        assert np.isfinite([candidate.score for candidate in plan.candidates]).all()
        assert plan.velocity.x > 1
        # The weights are synthetic, so the plans are wild; the inputs must get no blame for that.
        assert plan.withheld_reason.startswith("plan: the vehicle can drive no candidate")
    assert stamp_of(watcher.plans[0]) < stamp_of(watcher.plans[1])
    assert not timed
    assert "Traceback" not in node.log
