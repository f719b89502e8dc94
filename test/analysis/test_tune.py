import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logit

from drivor_ros.analysis import tune, tune_frames
from drivor_ros.core.profile_file import load_profiles
from drivor_ros.core.profiles import COMFORT, EP, NC, PROFILES, TTC, Profile
from drivor_ros.core.records import SECOND, Command, EgoState
from drivor_ros.inputs.findings import Finding, Level
from drivor_ros.inputs.frame import Context
from drivor_ros.inputs.odometry.history import Motion
from drivor_ros.replay.folder import JOURNAL
from drivor_ros.replay.journal import Entry, open_journal

SPEEDS = np.linspace(2.0, 10.0, 9)
POSES = SPEEDS[:, None, None] * np.outer(0.5 * np.arange(1, 9), [1, 0, 0])
MOTION = Motion("odom", np.zeros(3), 0.0, EgoState((6.0, 0.0)))


def fan(rng, risk=0.0):
    """Logits by which a faster candidate gets farther, and is less comfortable and less safe."""
    pace = SPEEDS / SPEEDS.max()
    believed = np.full((len(SPEEDS), 6), 0.999)
    believed[:, EP] = 0.98 * pace
    believed[:, TTC] = 0.99 - rng.uniform(0.4, 0.6) * pace**3
    believed[:, COMFORT] = 0.99 - rng.uniform(0.4, 0.6) * pace**3
    believed[SPEEDS > 8, NC] -= risk
    return logit(believed)


def write_replay(folder, speed, frames=30, risk=0.0, change=lambda entry: entry):
    """A driver at that speed, with a frame every two seconds."""
    rng = np.random.default_rng(list(folder.name.encode()))
    folder.mkdir(parents=True)
    with open_journal(folder / JOURNAL) as journal:
        for number in range(frames):
            context = Context(2 * number * SECOND, 2.0 * number, 0, MOTION, Command.STRAIGHT, "")
            driven = POSES[0] * (speed + rng.normal(0, 0.1)) / SPEEDS[0]
            journal.add(change(Entry(number, context, POSES, fan(rng, risk), driven, {}, 0.0, [])))
    return folder


@pytest.fixture
def tuned(drivor, tmp_path):
    def run(*folders):
        out = ("--out", tmp_path / "profiles.yaml", "--overwrite")
        return json.loads(drivor("tune", *folders, *out, "--json"))

    return run


def test_the_grid_ranks_as_a_profile_does():
    logits = np.random.default_rng(0).normal(3, 4, (5, 64, 6)).astype(np.float32)
    winners = tune.winners_on_grid(logits)
    for index in range(0, len(tune.GRID), 37):
        profile = Profile("one", tuple(tune.GRID[index]))
        assert winners[index].tolist() == profile.log_scores(logits).argmax(1).tolist()


def test_a_timid_and_a_hurried_driver_give_a_slower_and_a_faster_profile(tuned, tmp_path):
    unseen, speeds = fan(np.random.default_rng(99)), {}
    for driver, speed in [("timid", 4.0), ("hurried", 10.0)]:
        for day in ("monday", "tuesday"):
            write_replay(tmp_path / driver / day, speed)
        report = tuned(tmp_path / driver)
        profile = load_profiles(tmp_path / "profiles.yaml")["tuned"]
        assert profile.weights == tuple(report["weights"].values())
        assert profile.weights[:3] == (1, 1, 1)  # the drives say nothing of these
        assert (report["frames"], report["helps"]) == (60, True)
        assert report["ade"]["interval"][1] < 0
        speeds[driver] = SPEEDS[profile.log_scores(unseen).argmax()]
    assert SPEEDS[PROFILES["balanced"].log_scores(unseen).argmax()] in (7, 8)
    assert speeds == {"timid": 4, "hurried": 10}


def test_the_fit_does_not_follow_a_driver_into_predicted_collisions(tuned, tmp_path):
    report = tuned(write_replay(tmp_path / "reckless", 10.0, risk=0.03))
    assert report["held_out"]["speed"] <= 8
    assert report["held_out"]["nc"] > 0.997
    assert tune.GRID[:, :TTC].min() == 1


def test_a_fit_that_fails_on_the_other_drives_is_not_handed_back(drivor, tmp_path):
    folders = [write_replay(tmp_path / "slow", 4.0), write_replay(tmp_path / "fast", 10.0, 20)]
    assert "No weights beat" in drivor("tune", *folders, "--out", tmp_path / "p.yaml")
    assert load_profiles(tmp_path / "p.yaml")["tuned"].weights == PROFILES["balanced"].weights


def test_faulty_frames_unknown_futures_and_refined_candidates_are_left_out(tuned, tmp_path):
    def spoil(entry):
        if entry.number == 0:
            return replace(entry, findings=[Finding("front", "black", Level.ERROR, "it is black")])
        if entry.number == 1:
            return replace(entry, future=np.full((8, 3), np.nan))
        poses, logits = np.vstack([POSES, [entry.future]]), np.vstack([entry.logits, np.full(6, 9)])
        return replace(entry, poses=poses, logits=logits, refined=len(POSES))

    folder = write_replay(tmp_path / "drive", 4.0, change=spoil)
    report = tuned(folder, folder)
    assert report["frames"] == 28
    assert report["profiles"]["balanced"]["ade"] > 5


def test_long_drives_are_thinned_evenly(tmp_path, monkeypatch):
    monkeypatch.setattr(tune_frames, "MAX_FRAMES", 50)
    frames = tune_frames.gather([write_replay(tmp_path / "long", 4.0, 200)])
    assert np.bincount(frames.fold).tolist() == [5] * 10


@pytest.mark.parametrize("name", ["no", "1", "a: b # c", "früh"])
def test_any_name_reads_back(drivor, tmp_path, name):
    drivor("tune", write_replay(tmp_path / "a", 4.0), "--name", name, "--out", tmp_path / "p.yaml")
    assert name in load_profiles(tmp_path / "p.yaml")


def test_bad_input_is_refused_and_nothing_is_lost(drivor, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    short, drive = write_replay(tmp_path / "a/short", 4.0, 5), write_replay(tmp_path / "a/b", 4.0)
    assert "replay a minute or more" in drivor("tune", short)
    assert "holds no journal.sqlite" in drivor("tune", "elsewhere")
    assert "built-in" in drivor("tune", drive, "--name", "safe")
    assert "would replace the input" in drivor(
        "tune", drive, "--out", drive / JOURNAL, "--overwrite"
    )
    (tmp_path / "profiles.yaml").write_text("mine")
    assert "exists" in drivor("tune", drive)
    assert (tmp_path / "profiles.yaml").read_text() == "mine"
