"""A process that publishes one flag once, or the demo clip without end, until it is killed."""

import itertools
import sys

import rclpy
from rclpy.qos import qos_profile_sensor_data
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image
from std_msgs.msg import Bool

from vvad_ros.faces.self_check import read_demo_clip
from vvad_ros.messages.convert import messages


def flag(node, topic, value):
    publisher = node.create_publisher(Bool, topic, 1)

    def send():
        if publisher.get_subscription_count() and next(waits):
            publisher.publish(Bool(data=value == "true"))
            timer.cancel()

    waits, timer = itertools.count(), node.create_timer(0.3, send)


def camera(node, topic, reliability):
    qos = 1 if reliability == "reliable" else qos_profile_sensor_data
    publisher, images = node.create_publisher(Image, topic, qos), itertools.cycle(read_demo_clip())

    def send():
        header = messages.header(node.get_clock().now().nanoseconds / 1e9)
        publisher.publish(messages.image(header, next(images)))

    node.create_timer(1 / 30, send)


rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
driver = rclpy.create_node("driver", namespace=sys.argv[1])
{"flag": flag, "camera": camera}[sys.argv[2]](driver, *sys.argv[3:])
rclpy.spin(driver)
