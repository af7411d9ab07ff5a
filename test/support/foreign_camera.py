"""A process that publishes the demo clip as Foxglove's or ffmpeg_image_transport's packets."""

import sys
import time

import rclpy

from support.cameras import packets
from vvad_ros.faces.self_check import read_demo_clip
from vvad_ros.messages.convert import messages


def foxglove(header, data):
    from foxglove_msgs.msg import CompressedVideo

    return CompressedVideo(timestamp=header.stamp, frame_id="eye", data=data, format="h264")


def ffmpeg(header, data):
    from ffmpeg_image_transport_msgs.msg import FFMPEGPacket

    return FFMPEGPacket(header=header, data=data, encoding="hevc;yuv420p;bgr8;bgr8")


namespace, transport = sys.argv[1:]
make, codec = {"foxglove": (foxglove, "libx264"), "ffmpeg": (ffmpeg, "libx265")}[transport]
made = packets(read_demo_clip()[40:90], codec, keys=10)[5:]
video = [make(messages.header(100 + number / 30, "eye"), data) for number, data in made]
rclpy.init()
node = rclpy.create_node("camera", namespace=namespace)
publisher = node.create_publisher(type(video[0]), f"image_raw/{transport}", 50)
while not publisher.get_subscription_count():
    time.sleep(0.05)
time.sleep(0.3)
for message in video:
    publisher.publish(message)
    time.sleep(1 / 30)
time.sleep(0.5)
rclpy.try_shutdown()
