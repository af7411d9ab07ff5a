"""The topics and messages in a ROS 1 or ROS 2 bag's files, also if some of them are broken."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from vvad_ros.errors import VvadError, first_line
from vvad_ros.media.storage.decoding import ENCODINGS, decoder, type_name
from vvad_ros.media.storage.folder import METADATA, find_parts, read_metadata, series_of
from vvad_ros.media.storage.opening import open_part
from vvad_ros.media.storage.part import DAMAGED, Channel, Part


class Topic(NamedTuple):
    name: str
    type: str
    length: int  # in messages


class BagReader:
    def __init__(self, paths: list[Path]) -> None:
        self._parts: dict[Path, Part] = {}
        self._unread: list[str] = []  # a cause and cure for each file that gives nothing
        self._types: dict[str, str] = {}
        for path in paths:
            for file in self._files(path):
                try:
                    self._parts[file] = open_part(file)
                except VvadError as error:
                    subject = "it" if file == path else file.name
                    self._unread.append(f"cannot read {subject} as a bag, since {error}")
        counts = Counter[tuple[str, str]]()
        for part in self._parts.values():
            for number, channel in self._channels(part).items():
                counts[channel.topic, type_name(channel)] += part.counts[number]
        self.topics = [Topic(*key, count) for key, count in counts.items()]

    def messages(
        self, topics: Sequence[Topic], on_corrupt: Callable[[str], None]
    ) -> Iterator[tuple[Any, float]]:
        """In the order of recording, each with its time of recording in seconds."""
        keys, series = {topic[:2] for topic in topics}, defaultdict(list)
        for path, part in self._parts.items():
            series[series_of(path.name)].append(self._read(part, keys, on_corrupt))
        # A split bag's parts follow one another, even if the clock was set back between them.
        yield from heapq.merge(*(chain(*parts) for parts in series.values()), key=lambda m: m[1])

    def check_whole(self) -> None:
        """Raises if a part of the bag could not be read. Call it after reading the rest."""
        if fault := self.fault():
            raise VvadError(fault)

    def fault(self) -> str:
        """The cause and cure of what could not be read so far, if anything."""
        faults = self._unread + [
            f"{path.name} {part.fault}: copy it again, or {part.repair}"
            for path, part in self._parts.items()
            if part.fault
        ]
        if len(faults) > 1:
            return f"{faults[0]} ({len(faults)} of the bag's files are faulty)"
        return faults[0] if faults else ""

    def check_readable(self) -> None:
        encodings = {c.encoding for part in self._parts.values() for c in part.channels.values()}
        if encodings and encodings.isdisjoint(ENCODINGS):
            found = " and ".join(sorted(encoding or "untyped" for encoding in encodings))
            raise VvadError(
                f"it is not a ROS 2 or ROS 1 bag, since its messages are {found}: "
                "record the camera with `ros2 bag record`, or export it as a video"
            )
        if not any(topic.length for topic in self.topics):
            self.check_whole()

    def close(self) -> None:
        self._parts.clear()  # which removes their temporary copies

    def _files(self, path: Path) -> list[Path]:
        metadata = read_metadata(path if path.is_dir() else path.parent)
        if path.is_dir() or path.name in metadata.files:
            self._types |= metadata.types
        if not path.is_dir():
            return [path]
        files, missing = find_parts(path, metadata.files)
        self._unread += [f"{name} is missing: copy it into the bag's folder" for name in missing]
        if not files and not missing:
            raise VvadError(f"the folder holds {METADATA}, but no storage file: copy them into it")
        return files

    def _channels(self, part: Part) -> dict[int, Channel]:
        return {
            number: channel._replace(type=channel.type or self._types.get(channel.topic, ""))
            for number, channel in part.channels.copy().items()
        }

    def _read(
        self, part: Part, keys: set[tuple[str, str]], on_corrupt: Callable[[str], None]
    ) -> Iterator[tuple[Any, float]]:
        decoders = {
            number: decoder(channel)
            for number, channel in self._channels(part).items()
            if part.counts[number] and (channel.topic, type_name(channel)) in keys
        }
        unread = sum(part.counts[number] for number in decoders)
        for time, number, data in part.messages(decoders) if decoders else ():
            unread -= 1
            try:
                message = decoders[number](data)
            except ValueError as error:
                topic = part.channels[number].topic
                on_corrupt(f"a message on {topic} is corrupt ({first_line(error)})")
            else:
                yield message, time // 1000 / 1e6
        if unread > 0:  # damage can hide a record without breaking it
            part.note(DAMAGED)


@contextmanager
def open_bag(paths: list[Path]) -> Iterator[BagReader]:
    """Whatever goes wrong with the bag, in the block too, is raised as a `VvadError`."""
    bag = None
    try:
        bag = BagReader(paths)
        bag.check_readable()
        yield bag
    except VvadError as error:
        # A topic that the caller misses may be in a file that could not be read.
        if bag and (fault := bag.fault()) and fault not in str(error):
            raise VvadError(f"{error}; but {fault}") from error
        raise
    except Exception as error:  # a bag may define any type in any way
        raise VvadError(
            f"cannot read it as a bag ({first_line(error)}): check its disk, and what wrote it"
        ) from error
    finally:
        if bag:
            bag.close()
