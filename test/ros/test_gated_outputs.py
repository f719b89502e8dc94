"""What reaches a controller from the real node, and what does not."""

import time

import numpy as np
import pytest
from car import Car, changing

from drivor_ros.inputs.stamps import stamp_of

MAX_AGE = 20  # seconds; so long that a busy machine makes no plan too old


def unchanged(name, message):
    return message


class Controller:
    """Listens to the gated topics."""

    def __init__(self, car):
        self.car = car
        self.timed, self.paths, self.refusals, self.for_display = (
            car.listen(name)
            for name in ("timed_trajectory", "control_path", "withheld", "trajectory")
        )

    def gets_a_plan(self):
        car = self.car
        plan = car.run_until(lambda: (plan := car.next_plan()).passed and plan)
        for received in (self.timed, self.paths):
            car.probe.spin_until(lambda r=received: stamp_of(plan) in map(stamp_of, r))
        return plan

    def gets_none_because(self, reason, edit=unchanged):
        car = self.car
        car.run_until(lambda: reason in car.next_plan(edit).withheld_reason, edit)
        plan = car.next_plan(edit)
        assert (plan.passed, plan.passed_candidate, len(plan.candidates)) == (False, -1, 64)
        car.probe.spin_until(lambda: stamp_of(plan) in map(stamp_of, self.for_display))
        car.probe.spin_until(lambda: any(reason in refusal.data for refusal in self.refusals))
        car.run_until(lambda: car.says("output", reason), edit)

    def got_only_what_passed(self):
        self.car.probe.spin_until(
            lambda: stamp_of(self.car.plans[-1]) >= stamp_of(self.for_display[-1])
        )
        withheld = {stamp_of(plan) for plan in self.car.plans if not plan.passed}
        assert withheld
        assert not withheld & {stamp_of(message) for message in self.timed + self.paths}


@pytest.fixture
def start_steady(start_planner, steady_checkpoint):
    return lambda **parameters: start_planner(
        checkpoint=str(steady_checkpoint), max_plan_age=MAX_AGE, **parameters
    )


def positions(stamped_poses):
    return np.array([(p.pose.position.x, p.pose.position.y) for p in stamped_poses])


def test_only_sound_plans_on_the_nodes_clock_reach_controllers(start_steady, probe):
    start_steady(use_sim_time=True)
    car = Car(probe, origin=(500_000.0, 5_400_000.0))
    controller = Controller(car)
    car.connect()
    controller.gets_none_because("nothing has come on /clock")

    car.clock_lead = 0.0
    plan = controller.gets_a_plan()
    timed, path = (
        next(message for message in received if message.header == plan.header)
        for received in (controller.timed, controller.paths)
    )
    knots = positions(plan.candidates[plan.passed_candidate].path.poses)
    np.testing.assert_allclose(positions(timed.points)[::5], knots, rtol=0, atol=0.01)
    np.testing.assert_allclose(positions(path.poses)[::25], knots, rtol=0, atol=0.01)
    assert np.linalg.norm(np.diff(positions(path.poses), axis=0), axis=1).max() < 0.21
    assert stamp_of(path.poses[-1]) - stamp_of(path) == 4 * 10**9

    for lead, reason in [(31, "max_plan_age is 20 s"), (3600, "use_sim_time"), (-10, "future")]:
        car.clock_lead = lead
        controller.gets_none_because(reason)
    car.clock_lead = 0.0
    controller.gets_a_plan()

    covered = changing("front", lambda image: np.frombuffer(image.data, "u1").fill(8))
    controller.gets_none_because("front:", covered)
    controller.gets_a_plan()

    def lost(odometry):
        odometry.pose.covariance[[0, 7]] = 1e6

    controller.gets_none_because("odom:", changing("odom", lost))
    controller.gets_a_plan()
    controller.got_only_what_passed()


def test_a_bag_or_a_second_planner_on_the_vehicles_network_moves_nothing(start_steady, probe):
    start_steady(wheelbase=0.4)
    car = Car(probe)
    controller = Controller(car)
    car.connect()
    controller.gets_none_because("set use_sim_time")
    assert not controller.timed
    assert car.says("model", "its wheelbase is 0.40 m")

    def in_the_present():
        car.drive.start = time.time() - car.elapsed - 1

    in_the_present()
    controller.gets_a_plan()
    twin = start_steady()
    twin.wait_for_log("runs twice")
    twin.wait_for_log("Ready")
    in_the_present()
    controller.gets_none_because("runs twice")
    assert twin.stop() == 0
    in_the_present()
    controller.gets_a_plan()
    controller.got_only_what_passed()
