"""Small bags with any topics and definitions, in each storage format, and reading them back."""

import sqlite3
import struct
from contextlib import closing
from typing import NamedTuple

import numpy as np
from mcap.writer import Writer
from rosbags import rosbag1
from rosbags.typesys import Stores, get_typestore
from ruamel.yaml import YAML

from vvad_ros.errors import VvadError
from vvad_ros.media.bag_storage import open_bag

IMAGE = "sensor_msgs/msg/CompressedImage"
ROS1, ROS2 = get_typestore(Stores.ROS1_NOETIC), get_typestore(Stores.ROS2_JAZZY)


class Stream(NamedTuple):
    topic: str
    type: str | None  # `None` for no schema
    definition: bytes
    messages: tuple = ((0, b"\0\1\0\0junk"),)  # milliseconds of recording, and data
    schema_encoding: str = "ros2msg"
    encoding: str = "cdr"


def camera(numbers, ros1=False, size=2000, **changes):
    """Each image has its number as its `format`, and is recorded at that many milliseconds."""
    store, messages = ROS1 if ros1 else ROS2, []
    for number in numbers:
        stamp = store.types["builtin_interfaces/msg/Time"](1, number)
        header = store.types["std_msgs/msg/Header"](*[number] * ros1, stamp, "camera")
        pixels = np.random.default_rng(number).integers(0, 256, size, np.uint8)
        message = store.types[IMAGE](header, str(number), pixels)
        data = (store.serialize_ros1 if ros1 else store.serialize_cdr)(message, IMAGE)
        messages.append((number, bytes(data)))
    definition = store.generate_msgdef(IMAGE, ros_version=1 if ros1 else 2)[0].encode()
    return Stream("/camera", IMAGE, definition, tuple(messages))._replace(**changes)


def write_mcap(path, streams, profile="ros2", **options):
    """Each stream's messages follow the last one's."""
    with path.open("wb") as file:
        writer = Writer(file, **{"chunk_size": 10_000, **options})
        writer.start(profile)
        for stream in streams:
            schema = 0
            if stream.type is not None:
                schema = writer.register_schema(
                    stream.type, stream.schema_encoding, stream.definition
                )
            qos = {"offered_qos_profiles": "- {not: [yaml"}
            channel = writer.register_channel(stream.topic, stream.encoding, schema, qos)
            for time, data in stream.messages:
                writer.add_message(channel, time * 10**6, data, 0)
        writer.finish()
    return path


def write_db3(path, streams):
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript("""
            CREATE TABLE topics(id INTEGER PRIMARY KEY, name TEXT, type TEXT,
                serialization_format TEXT, offered_qos_profiles TEXT, type_description_hash TEXT);
            CREATE TABLE message_definitions(id INTEGER PRIMARY KEY, topic_type TEXT,
                encoding TEXT, encoded_message_definition TEXT, type_description_hash TEXT);
            CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id INTEGER, timestamp INTEGER,
                data BLOB);
            CREATE INDEX timestamp_idx ON messages (timestamp ASC);
        """)
        for number, stream in enumerate(streams, 1):
            database.execute(
                "INSERT INTO topics VALUES (?, ?, ?, ?, '- {not: [yaml', 'RIHS01_wrong')",
                (number, stream.topic, stream.type, stream.encoding),
            )
            database.execute(
                "INSERT INTO message_definitions VALUES (?, ?, ?, CAST(? AS TEXT), 'RIHS01_wrong')",
                (number, stream.type, stream.schema_encoding, stream.definition),
            )
            rows = [(number, time * 10**6, data) for time, data in stream.messages]
            database.executemany("INSERT INTO messages VALUES (NULL, ?, ?, ?)", rows)
    return path


def write_ros1(path, streams, compression=None):
    writer = rosbag1.Writer(path)
    writer.chunk_threshold = 10_000
    if compression:
        writer.set_compression(writer.CompressionFormat[compression])
    with writer:
        for stream in streams:
            text = stream.definition.decode(errors="replace")
            kind = stream.type or "demo/msg/Unnamed"
            kind = kind if "/msg/" in kind else f"demo/msg/{kind.rpartition('/')[2]}"
            connection = writer.add_connection(stream.topic, kind, msgdef=text, md5sum="0" * 32)
            for time, data in stream.messages:
                writer.write(connection, time * 10**6, data)
    return path


def write_storage(path, streams, **options):
    return {".mcap": write_mcap, ".db3": write_db3, ".bag": write_ros1}[path.suffix](
        path, streams, **options
    )


def write_metadata(folder, names, **fields):
    description = {"version": 9, "relative_file_paths": names, **fields}
    YAML().dump({"rosbag2_bagfile_information": description}, folder / "metadata.yaml")


def chunk_offsets(path):
    """Where each of an MCAP's chunks starts."""
    data, position, offsets = path.read_bytes(), 8, []
    while position < len(data) - 8:
        opcode, length = struct.unpack_from("<BQ", data, position)
        if opcode == 6:
            offsets.append(position)
        position += 9 + length
    return offsets


def read_camera(path):
    """The numbers of the images that can be read, and the error that follows them, if any."""
    numbers = []
    try:
        with open_bag([path]) as bag:
            topics = [topic for topic in bag.topics if topic.type == IMAGE]
            numbers.extend(int(message.format) for message, _ in bag.messages(topics, print))
            bag.check_whole()
    except VvadError as error:
        return numbers, str(error)
    return numbers, ""
