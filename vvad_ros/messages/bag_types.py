"""The message definitions that a bag is written with, and read with if it holds none."""

import functools
from pathlib import Path

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

_HEADER = "std_msgs/Header header\n"
_FOXGLOVE = "builtin_interfaces/Time timestamp\nstring frame_id\nuint8[] data\nstring format"
_OTHERS = {
    "foxglove_msgs/msg/CompressedImage": _FOXGLOVE,
    "foxglove_msgs/msg/CompressedVideo": _FOXGLOVE,
    "ffmpeg_image_transport_msgs/msg/FFMPEGPacket": f"{_HEADER}int32 width\nint32 height\n"
    "string encoding\nuint64 pts\nuint8 flags\nbool is_bigendian\nuint8[] data",
    # These three are ros-drivers'. mgonzs13's package has other types of two of the names.
    "audio_common_msgs/msg/AudioData": "uint8[] data",
    "audio_common_msgs/msg/AudioDataStamped": f"{_HEADER}AudioData audio",
    "audio_common_msgs/msg/AudioInfo": "uint8 channels\nuint32 sample_rate\n"
    "string sample_format\nuint32 bitrate\nstring coding_format",
}


@functools.cache
def known_types() -> Typestore:
    """Ours, the standard ones, and those of other packages that we read."""
    store = get_typestore(Stores.ROS2_HUMBLE)
    for path in sorted(Path(__file__).with_name("definitions").glob("*.msg")):
        store.register(get_types_from_msg(path.read_text("utf-8"), f"vvad_ros/msg/{path.stem}"))
    for name, text in _OTHERS.items():
        store.register(get_types_from_msg(text, name))
    return store
