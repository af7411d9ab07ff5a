"""Our messages, in rclpy's classes."""

import array
import functools
import importlib
from typing import Any

import numpy as np

from vvad_ros.media.messages import Messages


@functools.cache
def message_class(name: str) -> Any:
    package, _, kind = name.split("/")
    return getattr(importlib.import_module(f"{package}.msg"), kind)


def _pack(values: np.ndarray) -> Any:
    packed = array.array(values.dtype.char)  # any other type is checked item by item, in Python
    packed.frombytes(values.data.cast("B"))
    return packed


messages = Messages(message_class, _pack)
