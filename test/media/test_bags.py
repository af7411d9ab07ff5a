import shutil
import sqlite3
from itertools import product

import pytest
from ruamel.yaml import YAML

from support.files import write_bag
from support.frames import assert_frames, read, read_until_error
from vvad_ros.errors import VvadError
from vvad_ros.media.inputs import open_source


@pytest.mark.parametrize("jpeg", [False, True])
@pytest.mark.parametrize(("name", "storage"), [("a.bag", "ros1"), ("a", "mcap"), ("a", "sqlite3")])
def test_bags(tmp_path, clip, name, storage, jpeg):
    bag = write_bag(tmp_path / name, clip[:5], storage, jpeg=jpeg)
    assert_frames(read(bag), clip[:5], tolerance=3 * jpeg)


@pytest.mark.parametrize(("storage", "file"), [("mcap", "a.mcap"), ("sqlite3", "a.db3")])
def test_a_bag_by_its_file_or_without_metadata(tmp_path, clip, storage, file):
    bag = write_bag(tmp_path / "a", clip[:3], storage)
    assert_frames(read(bag / "metadata.yaml"), clip[:3])
    (bag / "metadata.yaml").unlink()
    assert_frames(read(bag), clip[:3])
    assert_frames(read(bag / file), clip[:3])


def test_a_bag_without_stamps_uses_the_times_of_recording(tmp_path, clip):
    assert_frames(read(write_bag(tmp_path / "a", clip[:3], stamped=False)), clip[:3])


def test_a_bags_topic_must_be_clear(tmp_path, clip):
    bag = write_bag(tmp_path / "a", clip[:2], topics=("/left", "/right"))
    assert_frames(read(bag, topic="left"), clip[:2])
    with pytest.raises(VvadError, match=r"several image topics.*/left, /right"):
        read(bag)
    with pytest.raises(VvadError, match=r"no image topic /up.*/left, /right"):
        read(bag, topic="/up")


def test_a_broken_image_is_skipped_and_counted(tmp_path, clip):
    source = open_source(str(write_bag(tmp_path / "a", [clip[0], b"junk", clip[2]], jpeg=True)))
    assert [frame.number for frame in source] == [0, 2]
    assert source.skipped == 1


@pytest.mark.parametrize(
    ("storage", "packing"),
    [("mcap", "STORAGE"), *product(["mcap", "sqlite3"], ["FILE", "MESSAGE"])],
)
def test_compressed_bags(tmp_path, clip, storage, packing):
    bag = write_bag(tmp_path / "a", clip[:4], storage, packing=packing)
    assert_frames(read(bag), clip[:4])
    (file,) = bag.glob("a.*")
    assert_frames(read(file), clip[:4])
    (bag / "metadata.yaml").unlink()
    assert_frames(read(bag), clip[:4])
    assert_frames(read(file), clip[:4])
    assert list(bag.iterdir()) == [file]


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
@pytest.mark.parametrize("name", ["essai n°2 à l'été", "take #2?", "100%41"])
def test_any_name(tmp_path, clip, storage, name):
    plain = write_bag(tmp_path / "a", clip[:2], storage)
    (file,) = [path for path in plain.iterdir() if path.stem == "a"]
    file.rename(file.with_stem(name))
    metadata = plain / "metadata.yaml"
    description = YAML().load(metadata)
    description["rosbag2_bagfile_information"]["relative_file_paths"] = [name + file.suffix]
    YAML().dump(description, metadata)
    assert_frames(read(plain.rename(tmp_path / name)), clip[:2])


@pytest.mark.parametrize(("storage", "suffix"), [("mcap", ".mcap"), ("sqlite3", ".db3")])
def test_a_split_bag_with_its_metadata_an_empty_one_or_none(tmp_path, clip, storage, suffix):
    bag, names = tmp_path / "split", [f"split_{n}{suffix}" for n in range(11)]
    bag.mkdir()
    for n, name in enumerate(names):
        part = write_bag(tmp_path / str(n), clip[2 * n : 2 * n + 2], storage, first=2 * n)
        (part / f"{n}{suffix}").rename(bag / name)
    description = YAML().load(part / "metadata.yaml")
    description["rosbag2_bagfile_information"]["relative_file_paths"] = names
    YAML().dump(description, bag / "metadata.yaml")
    assert_frames(read(bag), clip[:22])

    (bag / names[4]).rename(tmp_path / names[4])
    assert len(read_until_error(bag, f"split_4{suffix} is missing")) == 20
    (tmp_path / names[4]).rename(bag / names[4])
    (bag / "metadata.yaml").write_text("")
    assert_frames(read(bag), clip[:22])


@pytest.mark.parametrize("zeros", [0, 3_000_000])
def test_an_unfinished_mcap_gives_what_it_holds_and_is_not_changed(tmp_path, clip, zeros):
    bag = write_bag(tmp_path / "a", clip[:40])
    (bag / "metadata.yaml").unlink()
    whole = (bag / "a.mcap").read_bytes()
    end = 8  # after a power cut, a file can end in zeros; here they follow its second chunk
    while end < 2_000_000:
        end += 9 + int.from_bytes(whole[end + 1 : end + 9], "little")
    cut = whole[:end] + bytes(zeros) if zeros else whole[: end + 5000]
    (bag / "a.mcap").write_bytes(cut)
    assert_frames(read_until_error(bag, "a.mcap was cut off.*mcap recover"), clip[:28])
    assert (bag / "a.mcap").read_bytes() == cut
    (bag / "a.mcap").write_bytes(whole[:5000])
    assert not read_until_error(bag, "was cut off")


def test_an_unfinished_database_is_read_with_its_log_and_is_not_changed(tmp_path, clip):
    bag = write_bag(tmp_path / "a", clip[:3], "sqlite3")
    recorder = sqlite3.connect(bag / "a.db3")
    recorder.execute("pragma journal_mode=wal")
    recorder.execute("insert into messages select id + 9, topic_id, timestamp, data from messages")
    recorder.commit()
    left = shutil.copytree(bag, tmp_path / "left", ignore=shutil.ignore_patterns("*.yaml"))
    recorder.close()
    before = {file: file.read_bytes() for file in left.iterdir()}
    assert len(read_until_error(left, "a.db3 was cut off.*merge a.db3-wal")) == 6
    assert {file: file.read_bytes() for file in left.iterdir()} == before


def test_an_unfinished_ros_1_bag_is_refused_with_its_cure(tmp_path, clip):
    data = bytearray(write_bag(tmp_path / "a.bag", clip[:5], "ros1").read_bytes())
    index, size = data.index(b"index_pos=") + 10, data.index(b"size=") + 5
    # The recorder fills these in when it closes the bag, and the chunk.
    data[index : index + 8], data[size : size + 8] = bytes(8), bytes(8)
    (active := tmp_path / "a.bag.active").write_bytes(data[:-30_000])
    assert not read_until_error(active, "cut off.*rosbag reindex")


def test_a_corrupt_message_costs_only_itself(tmp_path, clip):
    bag = write_bag(tmp_path / "a", clip[:3], "sqlite3")
    with sqlite3.connect(bag / "a.db3") as database:
        database.execute("update messages set data = substr(data, 1, 50) where id = 2")
    database.close()
    source = open_source(str(bag))
    assert [round(30 * frame.time) for frame in source] == [0, 2]
    assert (source.skipped, "is corrupt" in source.first_fault) == (1, True)


def test_a_bag_with_another_definition_of_image_is_named(tmp_path, clip):
    file = write_bag(tmp_path / "a", clip[:2]) / "a.mcap"
    file.write_bytes(file.read_bytes().replace(b"uint32 height", b"uint32 weight"))
    assert not read_until_error(file, "defines its images' type unlike ROS")
