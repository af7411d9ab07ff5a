"""Who really publishes on a topic. DDS lists a killed process's publishers until its lease runs
out, which takes 20 s with Fast DDS, and which only that process could have shortened."""

import contextlib
import os
import time
from pathlib import Path
from typing import Any

from rcl_interfaces.srv import GetParameterTypes
from rclpy.node import Node

_FAST_DDS = (b"libfastrtps", b"libfastdds")
# A Fast DDS id starts with two bytes each for the vendor, the host and the low bits of the process.
_HOST, _PROCESS = slice(0, 4), slice(4, 6)
_UNANSWERED = 1.0  # seconds after which a node that used to answer is taken to be dead
_IN_FLIGHT = 0.5  # seconds for which a dead publisher's messages may still come


class _Process:
    """A publisher's process on this computer."""

    def __init__(self, folder: Path) -> None:
        self._stat = folder / "stat"
        self._started = self._start_time()

    def is_alive(self) -> bool:
        return self._start_time() == self._started

    def close(self) -> None:
        pass

    def _start_time(self) -> bytes | None:
        with contextlib.suppress(OSError):
            state, *fields = self._stat.read_bytes().rpartition(b")")[2].split()
            return None if state == b"Z" else fields[18]
        return None


class _Ping:
    """A publisher's node anywhere, asked through the parameter service that nodes have. One that
    has never answered may have no such service, and so counts as alive."""

    def __init__(self, node: Node, publisher: Any) -> None:
        name = f"{publisher.node_namespace.rstrip('/')}/{publisher.node_name}"
        self._node = node
        self._call: Any = None
        self._client = node.create_client(GetParameterTypes, f"{name}/get_parameter_types")
        self._answered_at: float | None = None

    def is_alive(self) -> bool:
        if self._call:
            self._client.remove_pending_request(self._call)
        self._call = self._client.call_async(GetParameterTypes.Request())
        self._call.add_done_callback(self._answered)
        return self._answered_at is None or time.monotonic() - self._answered_at < _UNANSWERED

    def close(self) -> None:
        self._node.destroy_client(self._client)

    def _answered(self, call: Any) -> None:
        if not call.cancelled():
            self._answered_at = time.monotonic()


class Publishers:
    """Those of one topic. With `ping`, the nodes that are not on this computer are asked too."""

    def __init__(self, node: Node, topic: str, ping: bool = False) -> None:
        self._node, self._topic, self._ping = node, topic, ping
        self.listed: dict[bytes, Any] = {}  #: by id, as DDS has them
        self._watches: dict[bytes, _Process | _Ping | None] = {}
        self._dead_since: dict[bytes, float] = {}

    @property
    def alive(self) -> dict[bytes, Any]:
        return {key: info for key, info in self.listed.items() if key not in self._dead_since}

    def look(self) -> None:
        infos = self._node.get_publishers_info_by_topic(self._topic)
        self.listed = {bytes(info.endpoint_gid): info for info in infos}
        for key in self._watches.keys() - self.listed.keys():
            self._forget(key)
        for key, info in self.listed.items():
            # A publisher can be listed a moment before its node's name is.
            if key not in self._watches and not info.node_name.startswith("_NODE_NAME_UNKNOWN"):
                self._watches[key] = self._watch(key, info)

    def check(self) -> None:
        """Find out which have died."""
        self.look()
        for key, watch in self._watches.items():
            if not watch or watch.is_alive():
                self._dead_since.pop(key, None)
            else:
                self._dead_since.setdefault(key, time.monotonic())

    def senders(self) -> set[bytes]:
        """Those that may have sent a message that has just come."""
        self.look()
        if not self.alive:  # then it proves a verdict wrong
            for key, since in list(self._dead_since.items()):
                if time.monotonic() - since > _IN_FLIGHT:
                    self._forget(key)
        return set(self.alive)

    def _forget(self, key: bytes) -> None:
        self._dead_since.pop(key, None)
        if watch := self._watches.pop(key):
            watch.close()

    def _watch(self, key: bytes, info: Any) -> _Process | _Ping | None:
        ours = self._node.get_publishers_info_by_topic("/parameter_events")
        mine = key[_HOST] + (os.getpid() & 0xFFFF).to_bytes(2, "little")
        if any(bytes(each.endpoint_gid).startswith(mine) for each in ours):
            low_bits = int.from_bytes(key[_PROCESS], "little")
            found = [folder for folder in _processes(low_bits) if _uses_fast_dds(folder)]
            if len(found) == 1:
                return _Process(found[0])
        return _Ping(self._node, info) if self._ping else None


def _processes(low_bits: int) -> list[Path]:
    return [path for path in Path("/proc").glob("[0-9]*") if int(path.name) & 0xFFFF == low_bits]


def _uses_fast_dds(process: Path) -> bool:
    """A container on this computer numbers its processes by itself, so the number may mislead."""
    with contextlib.suppress(OSError):
        libraries = (process / "maps").read_bytes()
        return any(name in libraries for name in _FAST_DDS)
    return False
