from car import Car
from ros.test_planner_node import assert_agrees, expected_plan

from drivor_ros.planning import Planner


def test_the_node_plans_through_onnx_runtime(start_planner, probe, tiny_checkpoint):
    start_planner(backend="onnxruntime")
    car = Car(probe)
    planner = Planner.load(tiny_checkpoint, "cpu", "eager")
    car.connect()
    assert car.values("model")["path"].startswith("onnxruntime/cpu fp32")
    car.next_plan()
    assert_agrees(car.plans[-1], expected_plan(planner, car.plans[-1], car))
