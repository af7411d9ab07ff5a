"""The least that a node can do: it takes each raw image, and publishes a Bool."""

import rclpy
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image
from std_msgs.msg import Bool

rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
node = rclpy.create_node("bare")
flag = node.create_publisher(Bool, "speaking/any", 10)
node.create_subscription(Image, "image_raw", lambda image: flag.publish(Bool(data=True)), 5)
rclpy.spin(node)
