"""Fast DDS as users have it. It multicasts, so this runs in a network that has only loopback."""

import os
import socket
import subprocess
import sys

import cv2
import pytest
from sensor_msgs.msg import CompressedImage, Image

from support.graph import Camera

INSIDE = "VVAD_TEST_STOCK_DDS"
ISOLATED = (
    *("unshare", "--map-root-user", "--net", "--mount", "sh", "-c"),
    'ip link set lo up multicast on && mount -t tmpfs none /dev/shm && exec "$@"',
    "sh",
)


@pytest.fixture(scope="module", autouse=True)
def stock_settings():
    if os.environ.get(INSIDE):
        assert [name for _, name in socket.if_nameindex()] == ["lo"]
        for name in ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"):
            del os.environ[name]


def test_reliable_and_best_effort_cameras(request, clip):
    if not os.environ.get(INSIDE):
        if subprocess.run([*ISOLATED, "true"], capture_output=True).returncode:
            pytest.skip("needs iproute2, and the right to make a network namespace")
        command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", request.path]
        inside = os.environ | {INSIDE: "1"}
        done = subprocess.run([*ISOLATED, *command], env=inside, capture_output=True, text=True)
        assert "1 passed" in done.stdout, done.stdout
        return
    graph = request.getfixturevalue("graph")
    graph.start("vvad_node", image_timeout=60)
    small, large = clip[55:85], [cv2.resize(image, (640, 480)) for image in clip[55:85]]
    # Best effort loses raw images of 640x480 before they reach us.
    for kind, reliable, images in (
        (Image, True, large),
        (Image, False, small),
        (CompressedImage, True, large),
        (CompressedImage, False, large),
    ):
        topic = "image_raw" if kind is Image else "image_raw/compressed"
        camera = Camera(graph, kind, topic, reliable).connect()
        assert camera.play(images)[-1].speaking
        graph.node.destroy_publisher(camera.publisher)
        graph.until(lambda t=topic: not graph.node.count_subscribers(f"{graph.namespace}/{t}"))
