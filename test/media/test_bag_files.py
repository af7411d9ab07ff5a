"""A bag's files: split, renamed, packed, cut off or damaged, with any index and any metadata."""

import os
import sqlite3
import tempfile
import tracemalloc
from contextlib import closing

import pytest
import zstandard
from mcap.writer import CompressionType, IndexType

from support.bags import (
    IMAGE,
    Stream,
    camera,
    chunk_offsets,
    read_camera,
    write_mcap,
    write_metadata,
    write_storage,
)
from vvad_ros.errors import VvadError
from vvad_ros.media.bag_storage import Topic, open_bag
from vvad_ros.media.inputs import bag_paths

ALL = list(range(30))
ros2_formats = pytest.mark.parametrize("suffix", [".mcap", ".db3"])


def split(folder, suffix, listed=True):
    parts = [
        write_storage(folder / f"a_{n}{suffix}", [camera(ALL[10 * n : 10 * n + 10])])
        for n in range(3)
    ]
    if listed:
        write_metadata(folder, [part.name for part in parts])
    return parts


def pack(path):
    packed = path.with_name(f"{path.name}.zstd")
    packed.write_bytes(zstandard.compress(path.read_bytes()))
    return packed


def cut(path, share):
    os.truncate(path, int(share * path.stat().st_size))


def overwrite(path, position, data):
    with path.open("r+b") as file:
        file.seek(position)
        file.write(data)


@ros2_formats
@pytest.mark.parametrize("listed", [True, False])
@pytest.mark.parametrize("broken", [1, 2])
@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "it is empty"), (bytes(5000), "was cut off"), (b"junk", "it is not MCAP")],
    ids=["empty", "zeros", "junk"],
)
def test_a_broken_part_costs_only_itself(tmp_path, suffix, listed, broken, content, cause):
    part = split(tmp_path, suffix, listed)[broken]
    part.write_bytes(content)
    numbers, error = read_camera(tmp_path)
    assert numbers == [n for n in ALL if n // 10 != broken]
    assert part.name in error and cause in error


@ros2_formats
def test_a_cut_middle_part_gives_what_it_holds(tmp_path, suffix):
    cut(split(tmp_path, suffix)[1], 0.8)
    numbers, error = read_camera(tmp_path)
    assert (numbers[:14], numbers[-10:]) == (ALL[:14], ALL[20:])
    assert error.startswith(f"a_1{suffix} was cut off")


@pytest.mark.parametrize(("listed", "gone"), [(True, 0), (True, 1), (True, 2), (False, 1)])
def test_a_missing_part_is_named_after_the_rest(tmp_path, listed, gone):
    split(tmp_path, ".mcap", listed)[gone].unlink()
    numbers, error = read_camera(tmp_path)
    assert numbers == [n for n in ALL if n // 10 != gone]
    assert error.startswith(f"a_{gone}.mcap is missing")


@ros2_formats
def test_a_part_that_is_named_is_read_alone(tmp_path, suffix):
    parts = split(tmp_path, suffix)
    parts[2].write_bytes(b"")
    assert read_camera(parts[1]) == (ALL[10:20], "")


def test_a_refusal_names_the_part_in_which_a_topic_may_be(tmp_path):
    split(tmp_path, ".mcap")[2].write_bytes(b"")
    with pytest.raises(VvadError, match=r"no sound; but .*a_2\.mcap"), open_bag([tmp_path]):
        raise VvadError("no sound")


@ros2_formats
@pytest.mark.parametrize(
    "metadata",
    [
        "rosbag2_bagfile_information: {relative_file_paths: [a_0SUFFIX]}",
        "rosbag2_bagfile_information: {relative_file_paths: [old_0SUFFIX, old_1SUFFIX]}",
        "rosbag2_bagfile_information: {relative_file_paths: [x/a_0SUFFIX.zstd], version: 99,"
        " storage_identifier: '', compression_mode: MESSAGE, compression_format: zstd,"
        " topics_with_message_count: [{message_count: 0, topic_metadata: {name: /camera,"
        " type: demo/msg/Wrong, offered_qos_profiles: '- depth: 3'}}]}",
        "rosbag2_bagfile_information: {relative_file_paths: [a_",
        "\0\0\0",
    ],
    ids=["stale", "renamed", "wrong", "cut", "zeros"],
)
def test_the_parts_are_believed_over_the_metadata(tmp_path, suffix, metadata):
    split(tmp_path, suffix)
    (tmp_path / "metadata.yaml").write_text(metadata.replace("SUFFIX", suffix))
    assert read_camera(tmp_path) == (ALL, "")


def test_a_users_copy_beside_the_listed_parts_is_not_read_twice(tmp_path):
    (tmp_path / "recovered.mcap").write_bytes(split(tmp_path, ".mcap")[0].read_bytes())
    assert read_camera(tmp_path) == (ALL, "")


def test_parts_follow_their_numbers_or_else_their_times(tmp_path):
    write_mcap(first := tmp_path / "a_0.mcap", [camera(ALL[15:])])
    write_mcap(tmp_path / "a_1.mcap", [camera(ALL[:15])])
    assert read_camera(tmp_path) == (ALL[15:] + ALL[:15], "")
    first.rename(tmp_path / "A late one.mcap")
    assert read_camera(tmp_path) == (ALL, "")


@ros2_formats
def test_a_recorder_killed_while_it_packed_a_part_loses_nothing(tmp_path, suffix):
    parts = split(tmp_path, suffix, listed=False)
    pack(parts[0])
    parts[0].unlink()
    cut(pack(parts[1]), 0.5)
    assert read_camera(tmp_path) == (ALL, "")


@ros2_formats
def test_a_cut_packed_file_gives_what_it_holds(tmp_path, suffix):
    packed = pack(write_storage(tmp_path / f"a{suffix}", [camera(ALL, size=30_000)]))
    cut(packed, 0.6)
    numbers, error = read_camera(packed)
    assert numbers[:10] == ALL[:10]
    assert error == f"{packed.name} was cut off: copy it again, or record it again"


def test_a_packed_file_is_unpacked_once_and_its_copy_is_removed(tmp_path, monkeypatch):
    packed = pack(write_mcap(tmp_path / "a.mcap", [camera(ALL)]))
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    with open_bag([packed]) as images, open_bag([packed]) as sound:
        assert images.topics == sound.topics
        assert len(list(scratch.iterdir())) == 1
    assert not list(scratch.iterdir())
    scratch.rmdir()
    assert "set TMPDIR" in read_camera(packed)[1]


@pytest.mark.parametrize(
    "options",
    [
        {"compression": CompressionType.LZ4},
        {"compression": CompressionType.NONE},
        {"use_chunking": False},
        {"use_statistics": False},
        {"use_statistics": False, "index_types": IndexType.CHUNK},
        {"index_types": IndexType.CHUNK},
        {"index_types": IndexType.NONE},
        {"repeat_channels": False},
        {"repeat_schemas": False},
    ],
    ids=str,
)
def test_an_mcap_is_read_in_order_of_time_whatever_its_index(tmp_path, options):
    path = write_mcap(tmp_path / "a.mcap", [camera(ALL[1::2]), camera(ALL[::2])], **options)
    assert read_camera(path) == (ALL, "")
    with open_bag([path]) as bag:
        assert bag.topics == [Topic("/camera", IMAGE, 30)]


@pytest.mark.parametrize("statistics", [True, False])
def test_only_the_chunks_of_an_mcap_that_are_asked_for_are_read(tmp_path, statistics):
    lidar = camera(range(100, 130), topic="/lidar", type="demo/msg/Scan")
    path = write_mcap(tmp_path / "a.mcap", [camera(ALL), lidar], use_statistics=statistics)
    overwrite(path, chunk_offsets(path)[-2], bytes(100))
    assert read_camera(path) == (ALL, "")


@pytest.mark.parametrize(
    ("name", "options", "least"),
    [
        ("a.mcap", {"compression": CompressionType.NONE, "chunk_size": 2**30}, 14),
        ("a.mcap", {"compression": CompressionType.ZSTD, "chunk_size": 2**30}, 12),
        ("a.mcap", {"compression": CompressionType.LZ4, "chunk_size": 2**30}, 12),
        ("a.mcap", {"use_chunking": False}, 14),
        ("a.db3", {}, 12),
    ],
    ids=str,
)
def test_half_a_file_gives_half_its_messages(tmp_path, name, options, least):
    images = camera(ALL, size=30_000)
    path = write_storage(tmp_path / name, [images], **options)
    assert read_camera(path) == (ALL, "")
    cut(path, 0.5)
    numbers, error = read_camera(path)
    assert numbers == ALL[: len(numbers)] and len(numbers) >= least
    assert error.startswith(f"{name} was cut off")


@pytest.mark.parametrize(("name", "least"), [("a.mcap", 85), ("a.db3", 45), ("a.bag", 0)])
def test_damage_in_the_middle_is_named_after_what_can_be_read(tmp_path, name, least):
    images = camera(range(100), ros1=name == "a.bag")
    path = write_storage(tmp_path / name, [images])
    overwrite(path, path.read_bytes().index(images.messages[50][1][-100:-50]), bytes(9000))
    numbers, error = read_camera(path)
    assert numbers == sorted(set(numbers)) and least <= len(numbers) < 100
    assert "is damaged" in error


def test_a_chunk_that_damage_hides_is_missed(tmp_path):
    path = write_mcap(tmp_path / "a.mcap", [camera(ALL)])
    overwrite(path, chunk_offsets(path)[2], b"\x99")  # an opcode that readers are to skip
    numbers, error = read_camera(path)
    assert len(numbers) == 25 and error.startswith("a.mcap is damaged")


def test_an_mcap_with_a_damaged_summary_loses_nothing(tmp_path):
    path = write_mcap(tmp_path / "a.mcap", [camera(ALL)])
    overwrite(path, path.stat().st_size - 28, b"\xff" * 8)
    assert read_camera(path) == (ALL, "")


def test_another_topics_old_times_do_not_fill_the_memory(tmp_path):
    latched = Stream("/static", "demo/msg/Static", b"")
    streams = [s for n in range(1, 101) for s in (latched, camera([n], size=100_000))]
    path = write_mcap(tmp_path / "a.mcap", streams)
    read_camera(path)  # so that its imports and definitions are not measured
    tracemalloc.start()
    result, (_, peak) = read_camera(path), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert result == (list(range(1, 101)), "")
    assert peak < 3_000_000


def test_what_is_no_bag_is_not_said_to_be_cut_off(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db3")) as database:
        database.execute("CREATE TABLE people(name TEXT)")
    assert "not a ROS 2 bag's: check the path" in read_camera(tmp_path / "a.db3")[1]
    (tmp_path / "a.db3").unlink()
    (tmp_path / "metadata.yaml").write_text("camera: left")
    assert not bag_paths(tmp_path)
    write_metadata(tmp_path, [])
    assert bag_paths(tmp_path) and "no storage file" in read_camera(tmp_path)[1]
