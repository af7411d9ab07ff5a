"""Only the topics that are read matter, and only their types are parsed."""

import pytest

from support.bags import (
    IMAGE,
    Stream,
    camera,
    read_camera,
    write_mcap,
    write_metadata,
    write_storage,
)
from vvad_ros.errors import VvadError
from vvad_ros.media.bag_storage import Topic, open_bag

FIVE = list(range(5))
SECTION = b"\n" + b"=" * 80 + b"\n"
OTHERS = [
    Stream("/add/_service_event", "demo/srv/Add_Event", b"int64 a\n---\nint64 sum"),
    Stream(
        "/go/_action/feedback", "demo/action/Go_FeedbackMessage", b"", schema_encoding="unknown"
    ),
    Stream("/idl", "demo/msg/Idl", b"module demo { @what", schema_encoding="ros2idl"),
    Stream("/pose", "foxglove.Pose", b"\n\xff\xfe\x00", (), "protobuf", "protobuf"),
    Stream("/log", "Log", b"{}", ((1, b"{}"),), "jsonschema", "json"),
    Stream("/bare", None, b""),
    Stream("/latin", "demo/msg/Latin", b"# caf\xe9\nbool data"),
    Stream("/lost", "demo/msg/Lost", b"Undefined field"),
    Stream("/rival", "demo/msg/Rival", b"Header h" + SECTION + b"MSG: std_msgs/Header\nint8 x"),
]
every_format = pytest.mark.parametrize("name", ["a.mcap", "a.db3", "a.bag"])


@every_format
def test_other_topics_do_not_matter(tmp_path, name):
    images = camera(FIVE, ros1=name == "a.bag")
    path = write_storage(tmp_path / name, [*OTHERS[:5], images, *OTHERS[5:]])
    assert read_camera(path) == (FIVE, "")
    with open_bag([path]) as bag:
        assert Topic("/camera", IMAGE, 5) in bag.topics


@pytest.mark.parametrize("name", ["a.mcap", "a.db3"])
def test_an_image_type_in_another_encoding_is_not_a_camera(tmp_path, name):
    as_json = camera([7], topic="/web", encoding="json")
    assert read_camera(write_storage(tmp_path / name, [as_json, camera(FIVE)])) == (FIVE, "")


@every_format
@pytest.mark.parametrize(
    "definition",
    [
        b"",
        b"# nothing\n",
        b"?? \xff",
        b"std_msgs/Header header\nstring format\nuint8[] data",  # without Header's own
        b"uint64 fits\nuint64 nothing",
    ],
)
def test_a_definition_that_is_of_no_use_gives_way_to_ours(tmp_path, name, definition):
    images = camera(FIVE, ros1=name == "a.bag", definition=definition)
    assert read_camera(write_storage(tmp_path / name, [images])) == (FIVE, "")


@every_format
def test_each_channels_own_definition_wins(tmp_path, name):
    images = camera([3], ros1=name == "a.bag")
    images = images._replace(definition=images.definition.replace(b"format", b"codec"))
    with open_bag([write_storage(tmp_path / name, [images])]) as bag:
        ((message, recorded),) = bag.messages(bag.topics, pytest.fail)
    assert (message.codec, message.header.stamp.nanosec, recorded) == ("3", 3, 0.003)


def test_a_definition_in_idl_is_read(tmp_path):
    idl = SECTION[1:] + b"IDL: demo/msg/Flag\nmodule demo { module msg {\n"
    idl += b"struct Flag { boolean up; }; }; };\n"
    flags = Stream("/flag", "demo/msg/Flag", idl, ((0, b"\0\1\0\0\1"),), "ros2idl")
    with open_bag([write_mcap(tmp_path / "a.mcap", [flags])]) as bag:
        assert [message.up for message, _ in bag.messages(bag.topics, pytest.fail)] == [True]


def test_a_type_that_no_one_defines_is_refused_only_when_it_is_read(tmp_path):
    path = write_mcap(tmp_path / "a.mcap", [Stream("/x", "demo/msg/X", b"")])
    with open_bag([path]) as bag, pytest.raises(VvadError, match="no usable definition of demo/"):
        next(bag.messages(bag.topics, pytest.fail))


def test_a_channel_without_a_schema_takes_its_type_from_the_metadata(tmp_path):
    write_mcap(tmp_path / "a.mcap", [camera(FIVE, type=None)])
    topics = [{"topic_metadata": {"name": "/camera", "type": IMAGE}}]
    write_metadata(tmp_path, ["a.mcap"], topics_with_message_count=topics)
    assert read_camera(tmp_path) == read_camera(tmp_path / "a.mcap") == (FIVE, "")


def test_an_mcap_is_judged_by_its_messages_and_not_by_its_profile(tmp_path):
    converted = camera(FIVE, ros1=True, type="sensor_msgs/CompressedImage", encoding="ros1")
    assert read_camera(write_mcap(tmp_path / "1.mcap", [converted], "ros1")) == (FIVE, "")
    assert read_camera(write_mcap(tmp_path / "2.mcap", [camera(FIVE)], "")) == (FIVE, "")
    _, error = read_camera(write_mcap(tmp_path / "3.mcap", OTHERS[3:5], ""))
    assert error.startswith("it is not a ROS 2 or ROS 1 bag, since its messages are json and proto")


def test_two_readings_of_one_bag_do_not_disturb_each_other(tmp_path):
    path = write_mcap(tmp_path / "a.mcap", [camera(range(30))])
    with open_bag([path]) as bag:
        pairs = zip(*(bag.messages(bag.topics, pytest.fail) for _ in range(2)), strict=True)
        assert [(a.format, b.format) for (a, _), (b, _) in pairs] == [
            (str(n), str(n)) for n in range(30)
        ]
