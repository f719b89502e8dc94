import json
import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from vehicle import SIZE, Drive, camera_info, feed, new_intake, problems, transforms, turned

from drivor_ros.control.gate import first_fault
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.rig import CAMERAS, NUPLAN_RIG
from drivor_ros.core.settings_file import load_settings
from drivor_ros.inputs.calibration.file import calibration_files
from drivor_ros.inputs.calibration.sources import is_rectified, lens_from_camera_info
from drivor_ros.inputs.findings import Level
from drivor_ros.inputs.roles import TF_STATIC
from drivor_ros.planning.warp import compare

FRONT = NUPLAN_RIG["front"]
WIDE = replace(FRONT, fx=554.0, fy=554.0, distortion=())
STANDARD_YAML = """\
image_width: 1920
image_height: 1080
camera_name: narrow_stereo
camera_matrix:
  rows: 3
  cols: 3
  data: [ 1200.     ,     0.     ,   950.5,
             0.     ,  1201.     ,   540.     ,
             0.     ,     0.     ,     1.     ]
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [-0.1, 1e-02, 0, 0, 0]}
rectification_matrix: {rows: 3, cols: 3, data: [1, 0, 0, 0, 1, 0, 0, 0, 1]}
projection_matrix: {rows: 3, cols: 4, data: [1100, 0, 950, 0, 0, 1100, 540, 0, 0, 0, 1, 0]}
"""


def calibrate(intake, rig):
    for name, camera in rig.items():
        intake.rig.add_camera_info(name, camera_info(camera, name))
    intake.ego.add(TF_STATIC, transforms(rig))


def one_frame(rig=None, size=SIZE, **settings):
    intake = new_intake(**settings)
    calibrate(intake, rig or {})
    return feed(intake, Drive(size=size).events(0.1))[0], intake


def said(intake, camera):
    return " ".join(f.message for f in intake.findings(0.1) if f.source == camera)


def test_the_training_rig_is_recognised():
    frame, intake = one_frame(NUPLAN_RIG)
    assert all(said(intake, name) == "matches the training camera" for name in CAMERAS)
    assert not first_fault(frame.context.findings)


def test_late_calibration_takes_effect_and_says_so():
    frame, intake = one_frame()
    assert (frame.rig, said(intake, "front")) == (
        {},
        "not calibrated: taken to be the training camera",
    )
    calibrate(intake, {"front": WIDE})
    assert feed(intake, Drive().events(0.1, since=0.1))[0].rig["front"].fx == pytest.approx(55.4)
    assert "coverage 100%" in said(intake, "front")


def test_an_unlike_rig_gets_its_difference_coverage_and_height_reported():
    wide = replace(WIDE, width=2880, height=1860, fx=831.0, fy=831.0, cx=1440.0, cy=930.0)
    left = replace(wide, fx=1440.0, fy=1440.0, orientation=turned(FRONT.orientation, 90))
    frame, intake = one_frame(
        {"front": replace(wide, position=(1.6, 0, 2.6)), "left": left}, (288, 186)
    )
    assert "re-projected: up to 2" in said(intake, "front")
    assert "+1.11) m from the training camera. No warp corrects" in said(intake, "front")
    assert "coverage 6" in problems(intake, 0.1)["left", "calibration"].message
    faults = {f.source: f.message for f in frame.context.findings if f.level == Level.ERROR}
    assert faults.keys() == {"back", "right"}
    assert "view is stretched" in faults["back"]


@pytest.mark.parametrize(
    ("degrees", "level", "words"),
    [
        (1, Level.OK, "not calibrated"),
        (10, Level.WARN, "lens is assumed"),
        (40, Level.ERROR, "40."),
    ],
)
def test_a_mount_counts_without_camera_info(degrees, level, words):
    intake, camera = new_intake(), replace(FRONT, orientation=turned(FRONT.orientation, degrees))
    intake.ego.add(TF_STATIC, transforms({"front": camera}))
    frame = feed(intake, Drive().events(0.1))[0]
    (finding,) = [finding for finding in intake.findings(0.1) if finding.source == "front"]
    assert finding.level == level
    assert words in finding.message
    if level > Level.OK:
        assert frame.rig["front"].yaw == pytest.approx(camera.yaw)


def test_a_file_may_describe_more_cameras_than_are_used():
    intake = new_intake(calibration="nuscenes", cameras=["front"])
    events = [event for event in Drive().events(0.1) if event[1] in ("front", "odom")]
    assert list(feed(intake, events)[0].rig) == ["front"]


def test_too_little_coverage_is_a_fault():
    frame, _ = one_frame({"front": replace(WIDE, fx=4000.0, fy=4000.0)})
    assert "coverage 1" in first_fault(frame.context.findings)


@pytest.mark.parametrize(
    ("name", "camera", "reason"),
    [
        ("left", NUPLAN_RIG["right"], "swapped, or the transform has y to the right"),
        ("front", NUPLAN_RIG["back"], "swapped"),
        ("front", NUPLAN_RIG["left"], "swapped"),
        ("front", replace(FRONT, fx=-1545.0), "mirrored"),
        ("front", replace(FRONT, fx=4.2, fy=4.2), "implausible"),
        ("front", replace(FRONT, cx=math.nan), "not finite"),
        ("front", replace(FRONT, distortion=(0.1, 0.2)), "with 2 numbers"),
        ("front", replace(FRONT, distortion=(-50.0, 0, 0, 0, 0)), "distortion"),
        ("front", replace(FRONT, height=1440), "it is for 1920x1440"),
        ("front", replace(FRONT, orientation=(0, 0, 0, 0)), "not a finite pose"),
        ("front", replace(FRONT, position=(1655, 0, 1491)), "within 30 m"),
    ],
)
def test_implausible_calibration_is_never_used(name, camera, reason):
    frame, _ = one_frame({name: camera})
    assert name not in frame.rig
    assert reason in first_fault(frame.context.findings)


def test_a_driver_without_calibration_is_no_fault():
    frame, _ = one_frame({"front": replace(FRONT, fx=0.0, fy=0.0, cx=0.0, cy=0.0, distortion=())})
    assert (frame.rig, first_fault(frame.context.findings)) == ({}, "")


def test_a_chain_of_transforms_to_a_body_frame():
    intake, level = new_intake(rear_axle_offset=[-1.0, 0.0]), (0, 0, 0, 1)
    intake.rig.add_camera_info("left", camera_info(WIDE, "/left_link"))
    intake.ego.add(
        TF_STATIC,
        transforms({"kit": replace(WIDE, position=(0.5, 0, 1), orientation=turned(level, 90))}),
    )
    link = replace(WIDE, position=(0.2, 0, 0.5), orientation=turned(level, -35))
    intake.ego.add(TF_STATIC, transforms({"left_link": link}, parent="kit"))
    camera = feed(intake, Drive().events(0.1))[0].rig["left"]
    assert (math.degrees(camera.yaw), *camera.position) == pytest.approx((55, 1.5, 0.2, 1.5))
    np.testing.assert_allclose(camera.vehicle_from_optical[:, 1], (0, 0, -1), atol=1e-9)


def test_rectified_topics_and_regions_of_interest():
    info = camera_info(FRONT, "front")
    info.p = np.array([1300.0, 0, 950, 0, 0, 1400, 550, 0, 0, 0, 1, 0])
    info.roi.x_offset, info.roi.y_offset, info.roi.width, info.roi.height = 100, 50, 1600, 900
    lens = lens_from_camera_info(info, rectified=True)
    assert (lens.size, lens.focal, lens.centre, lens.distortion) == (
        (1600, 900),
        (1300, 1400),
        (850, 500),
        (),
    )
    assert lens_from_camera_info(info, rectified=False).distortion == FRONT.distortion


@pytest.mark.parametrize(
    ("topic", "rectified"),
    [
        ("/cam/image_rect", True),
        ("/cam/image_rect_color/compressed", True),
        ("/cam/image_rect/ffmpeg", True),
        ("/cam/imageRectified", True),
        ("/cam/image_undistorted", True),
        ("/zed/left/color/rect/image", True),
        ("/cam/image_color_corrected", False),
        ("/cam/image_unrectified", False),
        ("/cam/image_not_rect", False),
        ("/rect/image_raw", False),
        ("/direct/image", False),
        ("", False),
    ],
)
def test_a_topic_is_rectified_only_if_it_says_so_in_a_whole_word(topic, rectified):
    assert is_rectified(topic) == rectified


def front_camera(size=SIZE, calibration="", **fields):
    """As used, from a CameraInfo with these fields changed."""
    intake = new_intake(calibration=str(calibration))
    intake.rig.add_camera_info("front", replace(camera_info(FRONT, "front"), **fields))
    return feed(intake, Drive(size=size).events(0.1))[0].rig.get("front")


P = np.array([1300.0, 0, 950, 0, 0, 1400, 550, 0, 0, 0, 1, 0])


def test_a_file_may_say_that_a_topic_is_rectified(tmp_path):
    (path := tmp_path / "rig.yaml").write_text("front: {rectified: true}")
    camera = front_camera(calibration=path, p=P)
    assert (camera.fx, camera.distortion) == (pytest.approx(130), ())


def test_camera_info_as_real_drivers_send_it():
    eight = [*FRONT.distortion, 0.01, 0.0, 0.0]
    assert list(front_camera(d=eight).distortion) == eight
    padded = front_camera(distortion_model="equidistant", d=[0.01, 0.02, 0.0, 0.0, 0.0])
    assert (padded.fisheye, padded.distortion) == (True, (0.01, 0.02, 0.0, 0.0))
    assert front_camera(distortion_model="", d=[]).distortion == ()
    assert front_camera(k=np.zeros(9), p=P).fx == pytest.approx(130)
    binned = front_camera((96, 108), binning_x=2, binning_y=1)
    assert (binned.fx, binned.fy) == pytest.approx((77.25, 154.5))
    small = camera_info(FRONT.resized(*SIZE), "front").k
    assert front_camera(width=0, height=0, k=small).fx == pytest.approx(154.5)
    assert front_camera(width=0, height=0) is None  # K is for another size


KALIBR = """\
cam0:
  camera_model: omni
  intrinsics: [0.8, 830.0, 831.0, 370.0, 250.0]
  distortion_model: radtan
  rostopic: /cam0/image_raw
cam1:
  T_cn_cnm1: [[1, 0, 0, -0.1], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
  cam_overlaps: [0]
  camera_model: pinhole
  distortion_coeffs: [-0.1, 1.0e-02, 0.0, 0.0]
  distortion_model: radtan
  intrinsics: [1200.0, 1201.0, 950.5, 540.0]
  resolution: [1920, 1080]
  rostopic: /cam1/image_raw
"""


def opencv_file(suffix, matrix_key="camera_matrix", **more):
    """As OpenCV's own writer makes it."""
    storage = cv2.FileStorage(suffix, cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    matrix = np.array([[1200, 0, 950.5], [0, 1201, 540], [0, 0, 1]])
    entries = {"calibration_time": "Mon 4 Jan 12:00:00", "image_width": 1920, "image_height": 1080}
    entries |= {matrix_key: matrix, "distortion_coefficients": np.array([[-0.1], [0.01], [0], [0]])}
    for key, value in (entries | more).items():
        storage.write(key, value)
    return storage.releaseAndGetString()


def from_lens_file(folder, text, more=""):
    (folder / "lens").write_bytes(text if isinstance(text, bytes) else text.encode())
    (path := folder / "rig.yaml").write_text(f"front: {{camera_info: lens{more}}}")
    assert calibration_files(str(path)) == [path, folder / "lens"]
    return one_frame(calibration=str(path))[0].rig["front"]


OPENCV_4 = "%YAML:1.0\n" + opencv_file(".yml").partition("\n")[2]
LENS_FILES = {
    "distortion_coeffs": (STANDARD_YAML.replace("_coefficients", "_coeffs"), ""),
    "OpenCV": (opencv_file(".yml", "Camera_Matrix", fisheye_model=0), ""),
    "OpenCV 4": (OPENCV_4, ""),
    "OpenCV 4 through Notepad": (OPENCV_4.replace("\n", "\r\n").encode("utf-8-sig"), ""),
    "OpenCV's JSON": (opencv_file(".json"), ""),
    "Kalibr": (KALIBR, ", camera: cam1"),
    "Kalibr with one camera": (KALIBR[KALIBR.index("cam1:") :], ""),
}


@pytest.mark.parametrize("kind", LENS_FILES)
def test_other_tools_files_give_the_same_lens(kind, tmp_path):
    camera = from_lens_file(tmp_path, *LENS_FILES[kind])
    lens = (camera.fx, camera.fy, camera.cx, *camera.distortion[:4], camera.fisheye)
    assert lens == pytest.approx((120, 120.1, 94.6, -0.1, 0.01, 0, 0, False))


def test_other_tools_fisheyes_stay_fisheyes(tmp_path):
    assert from_lens_file(tmp_path, opencv_file(".yml", fisheye_model=1)).fisheye
    assert from_lens_file(
        tmp_path, KALIBR.replace("radtan", "equidistant"), ", camera: cam1"
    ).fisheye


@pytest.mark.parametrize(
    ("text", "more", "reason"),
    [
        (STANDARD_YAML.replace("distortion_coefficients", "D"), "", "D is not read"),
        (
            STANDARD_YAML.replace("distortion_model", "distorsion_model"),
            "",
            "is it distortion_model",
        ),
        (STANDARD_YAML + "dist_coeffs: [0, 0, 0, 0]", "", "given twice"),
        (STANDARD_YAML, ", camera: cam0", "is for Kalibr's files"),
        (STANDARD_YAML, ", rectified: yes please", "true or false"),
        (opencv_file(".xml"), "", "OpenCV's XML"),
        (KALIBR, "", r"cam1 \(/cam1/image_raw\)"),
        (KALIBR, ", camera: cam0", "omni-radtan has no counterpart"),
        (KALIBR.replace("resolution", "size"), ", camera: cam1", "a resolution"),
    ],
    ids=lambda value: value[-20:],
)
def test_nothing_in_a_lens_file_is_overlooked(text, more, reason, tmp_path):
    with pytest.raises(DrivorError, match=reason):
        from_lens_file(tmp_path, text, more)


def test_the_file_overrides_the_topics_and_takes_standard_yaml(tmp_path):
    (tmp_path / "ost.yaml").write_text(STANDARD_YAML)
    (path := tmp_path / "rig.yaml").write_text(
        "front: {camera_info: ost.yaml, position: [1.7, 0, 1.5], yaw_pitch_roll: [3, 10, 0]}"
    )
    camera = one_frame(NUPLAN_RIG, calibration=str(path))[0].rig["front"]
    assert (camera.fx, *camera.distortion) == pytest.approx((120, -0.1, 0.01, 0, 0, 0))
    assert math.degrees(camera.yaw) == pytest.approx(3)
    assert camera.vehicle_from_optical[2, 2] == pytest.approx(-math.sin(math.radians(10)))
    path.write_text(STANDARD_YAML.replace("narrow_stereo", "back"))
    assert list(one_frame(calibration=str(path))[0].rig) == ["back"]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (STANDARD_YAML, "does not say which"),
        (OPENCV_4, "does not say which"),
        (KALIBR, "camera_info: rig.yaml, camera: cam0"),
        ("rear: {position: [0, 0, 0]}", "rear: expected one of"),
        ("front: {postion: [0, 0, 0]}", "unknown key 'postion'"),
        ("front: {position: [0, 0, 0]}", "either yaw_pitch_roll or orientation"),
        ("front: {position: [1,5, 0, 0], yaw_pitch_roll: [0, 0, 0]}", "list of 3 numbers"),
        ("front: {horizontal_fov: 1.2, image_width: 4, image_height: 3}", "degrees"),
        ("back: {position: [0, 0, 1], yaw_pitch_roll: [3.1416, 0, 0]}", None),
        ("front: {camera_info: none.yaml}", "cannot read"),
    ],
)
def test_a_faulty_file_is_explained(text, reason, tmp_path):
    (path := tmp_path / "rig.yaml").write_text(text)
    if reason is None:
        assert "looks 3° left of ahead" in first_fault(
            one_frame(calibration=str(path))[0].context.findings
        )
    else:
        with pytest.raises(DrivorError, match=reason):
            new_intake(calibration=str(path))


@pytest.mark.parametrize(
    ("name", "coverage"), [("nuscenes", 0.78), ("carla", 0.97), ("autoware", 0.85)]
)
def test_the_bundled_configurations_cover_the_training_view(name, coverage):
    settings = load_settings(name)
    intake = new_intake(
        calibration=settings.calibration, rear_axle_offset=settings.rear_axle_offset
    )
    seventy_degrees = replace(WIDE, fx=1371.0, fy=1371.0, cy=540.0)
    calibrate(intake, dict.fromkeys(CAMERAS, seventy_degrees))
    frame = feed(intake, Drive().events(0.1))[0]
    assert not first_fault(frame.context.findings)
    assert min(compare(frame.rig[n], NUPLAN_RIG[n]).coverage for n in CAMERAS) > coverage


def test_the_nuscenes_figures_are_those_of_a_real_log(shared_data):
    cameras = json.loads((shared_data / "data/nuscenes/frame.json").read_text())["cameras"]
    rig = one_frame(calibration="nuscenes")[0].rig
    for name, theirs in zip(CAMERAS, ("FRONT", "BACK", "FRONT_LEFT", "FRONT_RIGHT"), strict=True):
        transform = np.array(cameras[f"CAM_{theirs}"]["camera_to_ego"])
        np.testing.assert_allclose(rig[name].vehicle_from_optical, transform[:3, :3], atol=2e-3)


NUMBERS = st.sampled_from([0.0, -1.0, 1e-9, 0.3, 500.0, 1500.0, 1e30, math.inf, math.nan])


@given(st.lists(NUMBERS, min_size=4, max_size=4), st.lists(NUMBERS, max_size=8), st.booleans())
def test_any_camera_info_is_used_or_refused(numbers, distortion, fisheye):
    lens = dict(zip(("fx", "fy", "cx", "cy"), numbers, strict=True))
    for camera in (replace(FRONT, **lens), replace(FRONT, distortion=distortion, fisheye=fisheye)):
        frame, _ = one_frame({"front": camera})
        if used := frame.rig.get("front"):
            assert math.isfinite(compare(used, FRONT).misalignment)
