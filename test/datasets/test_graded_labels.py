"""The alternatives and their labels, on an empty street with one road user put into it."""

import numpy as np
import pytest
from scipy.special import logit

from drivor_ros.analysis.choices import offers_a_stop, offers_another_path
from drivor_ros.core.geometry import to_world
from drivor_ros.core.profiles import DDC, EP, NC, PROFILES, TTC
from drivor_ros.datasets.graded_labels import graded_labels
from drivor_ros.oracle import grade
from drivor_ros.sim.alternatives import alternatives
from drivor_ros.sim.episode import Episode
from drivor_ros.sim.expert import blind_plan
from drivor_ros.sim.world.actors import Actor
from drivor_ros.sim.world.layout import LANE_WIDTH

AVENUE, STREET = 0, 1  # seeds


class Moment:
    def __init__(self, episode):
        self.scene = episode.scene()
        self.options = alternatives(episode, self.scene)
        self.plans, self.blind = self.options.plans, blind_plan(episode)
        self.labels = self.label(self.plans)
        ends = to_world(episode.pose, self.plans[:, -1])
        self.in_left_lane = episode.town.route.measure(ends)[1] > LANE_WIDTH / 2
        self.lengths = np.hypot(*self.plans[:, -1, :2].T)

    def label(self, plans):
        return graded_labels(self.scene, plans, self.options.best_progress, self.options.left_lane)

    def choice(self, profile):
        return PROFILES[profile].log_scores(logit(self.labels.clip(1e-3, 1 - 1e-3))).argmax()


@pytest.fixture
def moment(monkeypatch):
    def stage(seed, speed, *users):
        """A road user is a kind, metres ahead, a lane and a speed. A standing one has hazards.

        A pedestrian crosses to the right.
        """
        episode = Episode(seed)
        assert episode.town.stretches[0].street.lanes == (2 if seed == AVENUE else 1)
        episode.displace(speed=speed)
        route, here = episode.town.route, episode.town.start
        extras = []
        for kind, ahead, lane, pace in users:
            turn = -np.pi / 2 if kind == "pedestrian" else 0.0
            pose = route.poses(here + ahead, lane * LANE_WIDTH) + np.array([0, 0, turn])
            extras.append(Actor(kind, kind, tuple(pose), pace))
        extras = [a if a.speed else Actor(**vars(a) | {"signals": (True, True)}) for a in extras]
        with monkeypatch.context() as patch, episode.joined_by(extras):
            patch.setattr(Episode, "actors", extras)
            return Moment(episode)

    return stage


def test_on_an_empty_avenue_both_lanes_and_a_stop_are_offered_and_all_keep_right(moment):
    free = moment(AVENUE, 9.0)
    assert offers_another_path(free.plans, free.choice("balanced"))
    assert offers_a_stop(free.plans)
    assert not any(free.in_left_lane[free.choice(name)] for name in ("safe", "aggressive"))
    assert free.lengths[free.choice("aggressive")] > 1.15 * free.lengths[free.choice("safe")]
    assert (grade(free.scene, free.plans).subscores[:, [NC, TTC]] == 1).all()  # all would be tied


def test_an_empty_street_offers_one_path_and_a_standing_car_no_needless_stop(moment):
    assert not offers_another_path(moment(STREET, 9.0).plans, 0)
    assert not offers_a_stop(moment(STREET, 0.0).plans)


def test_only_aggressive_overtakes_a_truck_and_safe_too_passes_a_roadblock(moment):
    truck, block = (moment(AVENUE, 7.0, ("truck", 30, 0, speed)) for speed in (4.5, 0.0))
    assert truck.in_left_lane[truck.choice("aggressive")]
    assert not truck.in_left_lane[truck.choice("safe")]
    for name in ("safe", "balanced", "comfort", "aggressive"):
        assert block.in_left_lane[block.choice(name)], name


def test_a_closed_lane_is_no_place_to_wait_and_a_trucks_lane_is(moment):
    far, near = (moment(AVENUE, 0.0, ("truck", ahead, 0, 0.0)) for ahead in (21, 11))
    assert far.labels[~far.in_left_lane, DDC] == pytest.approx(0.85, abs=0.02)
    assert far.labels[far.in_left_lane, DDC].min() == 1
    assert near.labels[:, DDC].min() < 0.5
    assert moment(AVENUE, 7.0, ("truck", 30, 0, 4.5)).labels[:, DDC].min() == 1


def test_a_close_follower_does_not_make_braking_risky(moment):
    alone, followed = moment(STREET, 8.0), moment(STREET, 8.0, ("car", -8, 0, 8.0))
    assert followed.labels == pytest.approx(alone.labels)


@pytest.mark.parametrize("profile", ["balanced", "aggressive"])
def test_nobody_passes_just_behind_a_pedestrian(moment, profile):
    crossing = moment(STREET, 8.0, ("pedestrian", 22, 0.1, 1.4))
    blind = crossing.blind[None]
    assert grade(crossing.scene, blind).subscores[0, NC] == 1
    assert crossing.label(blind)[0, NC] < 0.7 < 0.9 < crossing.labels[crossing.choice(profile), NC]


def test_nobody_pulls_out_in_front_of_a_faster_car(moment):
    busy = moment(AVENUE, 6.0, ("truck", 30, 0, 4.5), ("car", -14, 1, 11.0))
    assert not busy.in_left_lane[busy.choice("aggressive")]


def test_the_oncoming_lane_is_proposed_behind_a_truck_and_ddc_rejects_it(moment):
    street = moment(STREET, 7.0, ("truck", 30, 0, 4.5))
    assert street.in_left_lane.any()
    assert street.labels[:, DDC].tolist() == (~street.in_left_lane).tolist()


def test_the_marks_fall_with_the_time_gap_and_a_collision_has_none(moment):
    far, near = (moment(STREET, 9.0, ("car", ahead, 0, 9.0)) for ahead in (35, 17))
    ample, short = (each.label(each.blind[None])[0] for each in (far, near))
    assert ample[TTC] == 1 > 0.7 > short[TTC] > 0.3
    assert 1 > ample[NC] > 0.95 > short[NC] > 0.7
    blocked, distant = (moment(STREET, 9.0, ("car", ahead, 0, 0.0)) for ahead in (20, 39))
    soon, late = (each.label(each.blind[None])[0] for each in (blocked, distant))
    assert not np.any([soon[[TTC, EP]], late[[TTC, EP]]])
    assert soon[NC] < 0.15 < 0.4 < late[NC] < 0.8
    assert distant.labels[:, NC].max() > 0.9
