"""Between our results and arrays, and ROS messages."""

import array

import numpy as np
from sensor_msgs.msg import Image, RegionOfInterest
from std_msgs.msg import Header

import vvad_ros.msg as msg
from vvad_ros.results import Box, Face, Speaking


def speaking_message(header: Header, result: Speaking) -> msg.Speaking:
    return msg.Speaking(
        header=header,
        speaking=result.speaking,
        probability=result.probability,
        observable=result.observable,
        faces=[_face_message(face) for face in result.faces],
    )


def _face_message(face: Face) -> msg.Face:
    x, y, width, height = face.box
    return msg.Face(
        id=face.id,
        speaking=face.speaking,
        probability=face.probability,
        observable=face.observable,
        box=RegionOfInterest(x_offset=x, y_offset=y, width=width, height=height),
        mouth_opening=face.mouth_opening,
        region=face.region,
    )


def face_from(message: msg.Face) -> Face:
    roi = message.box
    box = Box(roi.x_offset, roi.y_offset, roi.width, roi.height)
    return Face(message.id, message.speaking, message.probability, message.observable, box, message.mouth_opening, message.region)


def image_message(header: Header, picture: np.ndarray) -> Image:
    """From 8-bit BGR or grey."""
    data = array.array("B")  # any other type is checked byte by byte, in Python
    data.frombytes(np.ascontiguousarray(picture).data.cast("B"))
    return Image(
        header=header,
        height=picture.shape[0],
        width=picture.shape[1],
        encoding="bgr8" if picture.ndim == 3 else "mono8",
        step=picture[0].size,
        data=data,
    )
