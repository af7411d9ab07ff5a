"""Scenes as the files that users have."""

from collections.abc import Iterable
from pathlib import Path

import av
import cv2
import numpy as np
from rosbags import rosbag2
from rosbags.typesys import Stores, get_typestore

from timing.scenes import FPS
from vvad_ros.messages.convert import COMPRESSED


def jpeg(image: np.ndarray) -> np.ndarray:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].ravel()


def write_video(path: Path, images: Iterable[np.ndarray], repeats: int) -> Path:
    """H.264 of the images, `repeats` times over."""
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", FPS, {"preset": "superfast", "crf": "23", "bf": "0"})
        packets = []
        for image in images:
            if not stream.codec_context.is_open:
                stream.codec_context.height, stream.codec_context.width = image.shape[:2]
            packets += stream.encode(av.VideoFrame.from_ndarray(image, format="bgr24"))
        packets += stream.encode()
        for number, packet in enumerate(packets * repeats):
            copy = av.Packet(bytes(packet))
            copy.stream, copy.time_base, copy.is_keyframe = (
                stream,
                packet.time_base,
                packet.is_keyframe,
            )
            copy.pts = copy.dts = number
            file.mux(copy)
    return path


def write_bag(path: Path, images: Iterable[np.ndarray], repeats: int) -> Path:
    """An mcap bag of the images as JPEG, `repeats` times over."""
    store = get_typestore(Stores.ROS2_JAZZY)
    stamp, header = store.types["builtin_interfaces/msg/Time"], store.types["std_msgs/msg/Header"]
    with rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin.MCAP) as writer:
        connection = writer.add_connection("/image_raw", COMPRESSED, typestore=store)
        for number, data in enumerate(list(map(jpeg, images)) * repeats):
            time = 10**9 + number * 10**9 // FPS
            message = store.types[COMPRESSED](header(stamp(*divmod(time, 10**9)), ""), "jpeg", data)
            writer.write(connection, time, store.serialize_cdr(message, COMPRESSED))
    return path
