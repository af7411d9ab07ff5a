"""Writing real videos and bags for tests to read."""

import av
import cv2
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

EPOCH = 1_700_000_000 * 10**9


def write_video(path, images, fps=30, rotation=0, options=None, sound=None):
    """`sound` is mono at 16 kHz."""
    with av.open(str(path), "w", options=options or {}) as container:
        stream = container.add_stream("libx264", fps, {"crf": "14", "preset": "ultrafast"})
        stream.codec_context.height, stream.codec_context.width = images[0].shape[:2]
        if rotation:
            stream.set_display_rotation(rotation)
        if sound is not None:
            track = container.add_stream("aac", 16_000, layout="mono")
            frame = av.AudioFrame.from_ndarray(sound[None], "fltp", "mono")
            frame.sample_rate, frame.pts = 16_000, 0
            packets = [*track.encode(frame), *track.encode()]
            container.mux(packets)
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="bgr24")))
        container.mux(stream.encode())
    return path


def write_bag(
    path,
    images,
    storage="mcap",
    topics=("/camera",),
    jpeg=False,
    stamped=True,
    times=None,
    packing=None,
    first=0,
):
    """At 30 fps, or stamped with `times`. An image given as bytes is stored as it is."""
    ros1 = storage == "ros1"
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_JAZZY)
    kind = "sensor_msgs/msg/CompressedImage" if jpeg else "sensor_msgs/msg/Image"
    if ros1:
        writer = rosbag1.Writer(path)
    else:
        plugin = rosbag2.StoragePlugin[storage.upper()]
        writer = rosbag2.Writer(path, version=9, storage_plugin=plugin)
    if packing:
        writer.set_compression(rosbag2.CompressionMode[packing], rosbag2.CompressionFormat.ZSTD)
    with writer:
        connections = [writer.add_connection(topic, kind, typestore=store) for topic in topics]
        for number, image in enumerate(images, first):
            nanoseconds = EPOCH + round(number * 1e9 / 30)
            taken = nanoseconds if times is None else EPOCH + round(times[number] * 1e9)
            stamp = store.types["builtin_interfaces/msg/Time"](*divmod(taken * stamped, 10**9))
            header = store.types["std_msgs/msg/Header"](*[number] * ros1, stamp, "camera")
            if jpeg:
                data = image if isinstance(image, bytes) else cv2.imencode(".jpg", image)[1]
                message = store.types[kind](header, "jpeg", np.frombuffer(data, np.uint8))
            else:
                height, width, _ = image.shape
                fields = (height, width, "bgr8", 0, width * 3, image.ravel())
                message = store.types[kind](header, *fields)
            data = (store.serialize_ros1 if ros1 else store.serialize_cdr)(message, kind)
            for connection in connections:
                writer.write(connection, nanoseconds, data)
    return path


def read_bag(path):
    """Each topic's messages, by the bag's own definitions."""
    topics = {}
    with AnyReader([path]) as reader:
        for connection, _, data in reader.messages():
            message = reader.deserialize(data, connection.msgtype)
            topics.setdefault(connection.topic, []).append(message)
    return topics
