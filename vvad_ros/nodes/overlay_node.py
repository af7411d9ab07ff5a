"""`overlay_node`: the camera's picture with boxes, ids and who is speaking."""

from collections import deque
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import Image

import vvad_ros.msg as msg
from vvad_ros.errors import VvadError
from vvad_ros.media.drawing import annotate
from vvad_ros.media.image_stream import CameraImage
from vvad_ros.messages.convert import face_from, messages
from vvad_ros.nodes.image_input import ImageInput
from vvad_ros.nodes.running import OnceLog, output, run, steady_timer

_WAITING = 10  # how many images or answers wait for their other half


class OverlayNode(Node):
    """Draws each answer on the image of the same stamp. Reads images only while someone looks."""

    def __init__(self, name: str = "overlay_node", **options: Any) -> None:
        super().__init__(name, **options)
        self._images: deque[CameraImage] = deque(maxlen=_WAITING)
        self._answers: deque[msg.Speaking] = deque(maxlen=_WAITING)
        self._log = OnceLog(self)
        self._input = ImageInput(self, self._on_image, self._log.skipped)
        self._overlay = output(self, Image, "speaking/overlay")
        self.create_subscription(msg.Speaking, "speaking", self._on_answer, _WAITING)
        steady_timer(self, 0.1, self._follow_demand)

    def _follow_demand(self) -> None:
        if self._overlay.get_subscription_count():
            self._input.poll()
        else:
            self._input.stop()
            self._images.clear()

    def _on_image(self, image: CameraImage) -> None:
        if answer := _take(self._answers, image):
            self._draw(image, answer)
        else:
            self._images.append(image)

    def _on_answer(self, answer: msg.Speaking) -> None:
        if image := _take(self._images, answer):
            self._draw(image, answer)
        else:
            self._answers.append(answer)

    def _draw(self, image: CameraImage, answer: msg.Speaking) -> None:
        try:
            picture = annotate(image.decode().array(), map(face_from, answer.faces))
        except VvadError as error:
            self._log.skipped(error)
        else:
            self._overlay.publish(messages.image(image.header, picture))


def _take(waiting: deque[Any], message: Any) -> Any:
    """Remove and return the newest of `waiting` with the message's stamp, and all older ones."""
    for index in reversed(range(len(waiting))):
        if waiting[index].header.stamp == message.header.stamp:
            return [waiting.popleft() for _ in range(index + 1)][-1]
    return None


def main() -> None:
    run("overlay_node", OverlayNode)
