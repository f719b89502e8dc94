import pytest

from drivor_ros.inputs.topic_names import camera_info_topic, image_topic, near_miss

IMAGE, JPEG = ["sensor_msgs/msg/Image"], ["sensor_msgs/msg/CompressedImage"]


def test_derived_names():
    assert image_topic("/a/image_raw", "compressed") == "/a/image_raw/compressed"
    assert image_topic("/a/image_rect_compressed", "compressed") == "/a/image_rect_compressed"
    assert camera_info_topic("/a/image_raw/compressed") == "/a/camera_info"


@pytest.mark.parametrize(
    ("published", "advice"),
    [
        ({"/cam/rear": IMAGE, "/cam/front": IMAGE, "/cam/bag": ["x/msg/Y"]}, "is it /cam/rear?"),
        (
            {"/cam/back/compressed": JPEG},
            "/cam/back/compressed exists: set image_transport to compressed",
        ),
        (
            {"/cam/back": JPEG},
            "it carries sensor_msgs/msg/CompressedImage, not sensor_msgs/msg/Image",
        ),
        ({"/cam/front": IMAGE, "/cam/front/compressed": JPEG}, None),
    ],
)
def test_advice_for_a_silent_topic(published, advice):
    assert near_miss("/cam/back", IMAGE[0], published, ["/cam/back", "/cam/front"]) == advice
