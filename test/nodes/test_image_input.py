import pytest
from rclpy.qos import ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image

from support.graph import Camera


def reliability_of_subscriber(graph, camera):
    (info,) = graph.node.get_subscriptions_info_by_topic(camera.publisher.topic_name)
    return info.qos_profile.reliability


@pytest.mark.parametrize(
    ("kind", "topic", "reliable"),
    [
        (Image, "image_raw", False),
        (CompressedImage, "image_raw", True),
        (CompressedImage, "image_raw/compressed", False),
    ],
)
def test_reads_whatever_the_camera_offers(graph, clip, kind, topic, reliable):
    graph.start("vvad_node", image_timeout=60)
    camera = Camera(graph, kind, topic, reliable).connect()
    assert camera.play(clip[50:85])[-1].speaking
    assert (reliability_of_subscriber(graph, camera) == ReliabilityPolicy.RELIABLE) == reliable


def test_follows_a_camera_that_comes_back_with_another_reliability(graph, clip):
    graph.start("vvad_node")
    first = Camera(graph, reliable=True).connect()
    first.play(clip[:3])
    graph.node.destroy_publisher(first.publisher)
    assert Camera(graph, reliable=False).connect().play(clip[:3])[-1].faces


def test_the_standard_qos_overrides_apply(graph):
    overrides = {
        f"qos_overrides.{graph.namespace}/image_raw.subscription.reliability": "best_effort",
        f"qos_overrides.{graph.namespace}/speaking/any.publisher.reliability": "best_effort",
    }
    graph.start("vvad_node", **overrides)
    camera = Camera(graph, reliable=True).connect()
    assert reliability_of_subscriber(graph, camera) == ReliabilityPolicy.BEST_EFFORT
    (info,) = graph.node.get_publishers_info_by_topic(f"{graph.namespace}/speaking/any")
    assert info.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT


def test_explains_why_no_images_come(graph):
    node = graph.start("vvad_node", "-r", "image_raw:=front")
    Camera(graph, topic="front", reliable=False)
    Camera(graph, topic="rear")
    graph.until(lambda: "no images on" in node.log)
    assert f"no images on {graph.namespace}/front." in node.log
    assert "probe (sensor_msgs/msg/Image, best_effort)" in node.log
    assert f"{graph.namespace}/rear" in node.log
