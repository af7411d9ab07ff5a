"""What cameras' encoders and transports make of an image."""

import gzip
import struct
from fractions import Fraction

import av
import cv2
import numpy as np


def with_noise(images, seed=0):
    """As a sensor gives them: no two alike, even of a still scene."""
    random = np.random.default_rng(seed)
    return [cv2.add(image, random.integers(0, 2, image.shape, np.uint8)) for image in images]


def packets(images, codec="libx264", keys=30, b_frames=0):
    """Each packet's bytes, after the number of its image, in the order of sending."""
    encoder = av.CodecContext.create(codec, "w")
    encoder.height, encoder.width = images[0].shape[:2]
    encoder.pix_fmt, encoder.time_base = "yuv420p", Fraction(1, 30)
    own = f"keyint={keys}:min-keyint={keys}:scenecut=0:bframes={b_frames}:repeat-headers=1"
    if codec == "libx265":
        own += ":log-level=none:pools=none:open-gop=0"
    encoder.options = {"crf": "16", "preset": "veryfast", f"{codec[3:]}-params": own}
    made = []
    for number, image in enumerate(images):
        frame = av.VideoFrame.from_ndarray(image, format="bgr24").reformat(format="yuv420p")
        frame.pts = number
        made += encoder.encode(frame)
    return [(packet.pts, bytes(packet)) for packet in made + encoder.encode()]


def zstd(image, encoding="bgr8", pack=gzip.compress):
    """As zstd_image_transport lays it out."""
    sizes = struct.pack("<IIBII", *image.shape[:2], 0, image[0].nbytes, len(encoding))
    return sizes + encoding.encode() + pack(image.tobytes())


def mosaic(image, order="rggb"):
    cells = np.empty(image.shape[:2], image.dtype)
    for place, colour in enumerate(order):
        cell = np.s_[place // 2 :: 2, place % 2 :: 2]
        cells[cell] = image[cell][..., "bgr".index(colour)]
    return cells


def infrared(image, bits=10, glint=0, size=3):
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY).astype("<u2") << (bits - 8)
    if glint:
        grey[-size:, :size] = glint
    return grey
