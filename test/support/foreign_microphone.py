"""A process that publishes the test sentence as one of the `audio_common_msgs` drivers would."""

import sys
import time

import rclpy
from audio_common_msgs import msg
from rclpy.qos import qos_profile_sensor_data

from support.sounds import mp3, speech

SOUND = speech(1, 4, 48_000)
PCM = (SOUND * 32767).astype("<i2")


def mgonzs13(node):
    publisher = node.create_publisher(msg.AudioStamped, "audio", qos_profile_sensor_data)
    messages = [msg.AudioStamped() for _ in range(100)]
    for message, piece in zip(messages, PCM.reshape(100, -1), strict=True):
        message.audio.audio_data.int16_data = piece.repeat(2).tolist()
        message.audio.info = msg.AudioInfo(format=8, channels=2, rate=48_000, chunk=len(piece))
    return publisher, messages


def ros_drivers(node, coding):
    data = mp3(SOUND, 48_000) if coding == "mp3" else PCM.tobytes()
    size = len(data) // 100
    messages = [msg.AudioData(data=data[n * size : (n + 1) * size]) for n in range(100)]
    if coding == "wave":
        messages = [msg.AudioDataStamped(audio=message) for message in messages]
    if coding == "bare":
        return node.create_publisher(msg.AudioData, "audio", 10), messages
    infos = node.create_publisher(msg.AudioInfo, "audio_info", 1)
    while not infos.get_subscription_count():
        time.sleep(0.05)
    time.sleep(0.3)
    infos.publish(
        msg.AudioInfo(channels=1, sample_rate=48_000, sample_format="S16LE", coding_format=coding)
    )
    return node.create_publisher(type(messages[0]), "audio", 10), messages


def main():
    rclpy.init()
    node = rclpy.create_node("microphone", namespace=sys.argv[1])
    publisher, messages = ros_drivers(node, sys.argv[2]) if sys.argv[2] else mgonzs13(node)
    while not publisher.get_subscription_count():
        time.sleep(0.05)
    start = time.time() + 0.3
    for number, message in enumerate(messages):
        time.sleep(max(0, start + 0.04 * (number + 1) - time.time()))
        if hasattr(message, "header"):
            message.header.stamp = rclpy.time.Time(seconds=start + 0.04 * number).to_msg()
        publisher.publish(message)
    time.sleep(0.3)
    rclpy.shutdown()


main()
