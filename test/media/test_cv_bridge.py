"""Our decoder against cv_bridge, and cv_bridge's arrays as input to the Python API."""

import array

import cv2
import numpy as np
import pytest

cv_bridge = pytest.importorskip("cv_bridge", reason="needs cv_bridge: use `make test`")

from sensor_msgs.msg import CompressedImage, Image

from support.scenes import TALKING, play, share_speaking
from vvad_ros.media.encodings import ENCODINGS, decode

BRIDGE = cv_bridge.CvBridge()
# What PyPI's cv_bridge gets right. It converts no YUV, no bayer_grbg8 and no 16-bit encoding.
CONVERTED = ["bgr8", "rgb8", "bgra8", "rgba8", "bayer_rggb8", "bayer_bggr8", "bayer_gbrg8"]
PASSED_THROUGH = ["mono8", "8UC1", "8UC3", "8UC4", "mono16", "bgr16", "bgra16"]


def message(encoding, data, width, height):
    data, step = array.array("B", data), len(data) // height
    return Image(height=height, width=width, encoding=encoding, step=step, data=data)


def noise(name):
    encoding = ENCODINGS[name.lower()]
    data = np.random.default_rng(0).bytes(16 * 12 * encoding.channels * encoding.depth)
    return message(name, data, 16, 12)


@pytest.mark.parametrize("name", CONVERTED)
def test_agrees_where_it_converts(name):
    assert np.array_equal(decode(noise(name)), BRIDGE.imgmsg_to_cv2(noise(name), "bgr8"))


@pytest.mark.parametrize("name", PASSED_THROUGH)
def test_agrees_where_it_passes_through(name):
    theirs = BRIDGE.imgmsg_to_cv2(noise(name))
    theirs = (theirs[..., :3] if theirs.ndim == 3 else theirs) / np.iinfo(theirs.dtype).max
    assert np.array_equal(decode(noise(name)), (255 * theirs).round())


@pytest.mark.parametrize("kind", ["png", "jpg"])
def test_agrees_on_compressed_images(clip, kind):
    data = array.array("B", cv2.imencode(f".{kind}", clip[0])[1].tobytes())
    compressed = CompressedImage(format=kind, data=data)
    assert np.array_equal(decode(compressed), BRIDGE.compressed_imgmsg_to_cv2(compressed))


@pytest.mark.parametrize(
    ("encoding", "convert"),
    [
        ("bgr8", lambda image: image),
        ("rgb8", lambda image: image[..., ::-1]),
        ("bgra8", lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2BGRA)),
        ("mono8", lambda image: image[..., 1]),
        ("mono16", lambda image: image[..., 1].astype("<u2") * 257),
    ],
)
def test_its_arrays_feed_the_detector_as_they_are(detector, clip, encoding, convert):
    messages = [message(encoding, convert(image).tobytes(), 176, 144) for image in clip]
    assert share_speaking(play(detector, map(BRIDGE.imgmsg_to_cv2, messages))[TALKING]) > 0.85
