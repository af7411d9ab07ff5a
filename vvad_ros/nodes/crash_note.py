"""What a node has left standing, on disk, so that its successor can withdraw it after a crash."""

import contextlib
import json
import os
import time
from pathlib import Path
from typing import Any
from urllib.parse import quote

from rclpy.logging import get_logging_directory
from rclpy.node import Node

from vvad_ros.core.files import write_text

_FRESH = 30.0  # seconds; a successor that starts later has other listeners
_RENEWED = 5.0


class CrashNote:
    """It holds ids and times, in ROS's log folder, and only while something is standing."""

    def __init__(self, node: Node) -> None:
        name = f"{os.environ.get('ROS_DOMAIN_ID', '0')}{node.get_fully_qualified_name()}"
        self._path = Path(get_logging_directory(), f".vvad-{quote(name, safe='')}.json")
        self.left: Any = None  #: by a predecessor that crashed
        with contextlib.suppress(OSError, ValueError):
            if time.time() - self._path.stat().st_mtime < _FRESH:
                self.left = json.loads(self._path.read_bytes())
        self._content, self._written = self.left, 0.0

    def keep(self, content: Any) -> None:
        """Call it with each answer. Empty content means that nothing is standing."""
        stale = time.monotonic() - self._written > _RENEWED
        if not (content or self._content) or (content == self._content and not stale):
            return
        self._content, self._written = content, time.monotonic()
        with contextlib.suppress(OSError):  # a full disk must not stop the answers
            if content:
                write_text(self._path, json.dumps(content))
            else:
                self._path.unlink()
