"""Subscribing to a camera, raw or compressed."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node

from vvad_ros.media.encodings import COMPRESSED, RAW
from vvad_ros.nodes.backlog import Backlog
from vvad_ros.nodes.matched import MatchedSubscription


class ImageInput(MatchedSubscription):
    """`image_raw`, or `image_raw/compressed` if only that is published: the newest, or `every`."""

    def __init__(self, node: Node, on_image: Callable[[Any], None], every: bool = False) -> None:
        topics = ["image_raw", f"{node.resolve_topic_name('image_raw')}/compressed"]
        self.backlog = Backlog(node, on_image) if every else None
        on_image = self.backlog.add if self.backlog else on_image
        super().__init__(node, topics, [RAW, COMPRESSED], on_image, None if every else 1)

    def explain(self) -> str:
        cure = "Start the camera, or name its topic with image_topic:="
        if self.offer and self.offer.type == RAW and not self.offer.reliable:
            cure = "Best effort can lose every large image: make the camera reliable or compressed"
        return f"{self.explain_silence('images')} {cure}"
