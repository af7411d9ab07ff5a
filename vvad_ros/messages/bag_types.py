"""The message definitions that a bag is written with, and read with if it holds none."""

import functools
from pathlib import Path

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore


@functools.cache
def known_types() -> Typestore:
    """Ours, and the standard ones. Those that we use are the same in every distro."""
    store = get_typestore(Stores.ROS2_HUMBLE)
    for path in sorted(Path(__file__).with_name("definitions").glob("*.msg")):
        store.register(get_types_from_msg(path.read_text("utf-8"), f"vvad_ros/msg/{path.stem}"))
    return store
