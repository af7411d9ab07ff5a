from pathlib import Path
from xml.etree import ElementTree

import cv2
import pytest

from support.files import write_bag, write_video
from support.scenes import scene
from support.sounds import speech
from vvad_ros.errors import VvadError
from vvad_ros.offline.checking.updating import write_expectation
from vvad_ros.offline.speech_log import Speech
from vvad_ros.settings import Settings
from vvad_ros.testing import assert_speaking

DEAF = ("--on-threshold", 1, "--off-threshold", 1)


@pytest.fixture
def bag(vvad, clip):
    """Two seconds, of which the man talks in the second."""
    return write_bag(Path("talk"), clip[30:90], jpeg=True)


def test_update_then_pass_then_fail_with_reports(vvad, bag):
    assert "write it with --update" in vvad("check", bag, "--expect", "a.csv").err
    assert vvad("check", bag, "--expect", "a.csv", "--update").status == 0
    done = vvad("check", bag, "--expect", "a.csv", "--tolerance", 0, "--junit", "a.xml")
    assert (done.status, done.out) == (0, "talk: as expected, from 0.0 to 2.0 s, within 0 s\n")
    assert not len(ElementTree.parse("a.xml").find(".//testcase"))

    done = vvad("check", bag, "--expect", "a.csv", "--junit", "a.xml", "--plot", "a.png", *DEAF)
    assert done.status == 1
    assert done.out.endswith("-2.00 s: face 1 should speak, and does not\n")
    report = ElementTree.parse("a.xml")
    assert report.find("testsuite").get("failures") == "1"
    assert report.find(".//failure").text == done.out.strip()
    assert (cv2.imread("a.png")[:-40] == (0xA0, 0xA9, 0xF4)).all(axis=2).mean() > 0.05


@pytest.mark.parametrize(
    "text",
    [
        "start,end\n1,2",
        "\ufeffOur lobby;;\r\n;;\r\nFace;Start;END\r\n1,0;1,0;2\r\n;;\r\n",
        "speaker\tstart\tend\nFace 1\t1\t2",
        "face,start,end,x,y\nAnn,1,2,0.4,0.4",
        "start,end,label\n0,0.5,silent\n0.5,2,Unsure",
        "source,face,start,end\nother.mp4,1,0,1\nC:\\bags\\talk,1,1,2",
    ],
)
def test_expectations_as_people_write_them(vvad, bag, text):
    Path("a.csv").write_text(text, newline="")
    assert vvad("check", bag, "--expect", "a.csv").status == 0
    always = ("--on-threshold", 0, "--off-threshold", 0)
    assert vvad("check", bag, "--expect", "a.csv", *always).status == 1


def test_a_recorded_topic_is_matched_by_place_and_by_stamp(vvad, clip):
    def room(talker):
        faces = [clip[30:90], [clip[0]] * 60][:: 1 if talker == "left" else -1]
        return [
            scene((400, 160), (a, 0, 0, 1), (b, 200, 0, 1)) for a, b in zip(*faces, strict=True)
        ]

    for side in ("left", "right"):
        write_bag(Path(side), room(side))
    write_bag(Path("late"), room("left")[20:], first=20)
    write_bag(Path("tomorrow"), room("left"), first=2_592_000)
    vvad("run", "left", "late", "tomorrow", "--bag", "said")

    assert vvad("check", "left", "--expect", "said-1-left", "--tolerance", 0).status == 0
    assert "2 differences" in vvad("check", "right", "--expect", "said-1-left").out
    assert "as expected, from 0.7 to 2.0 s" in vvad("check", "left", "--expect", "said-2-late").out
    assert "as expected, from 0.0 to 1.3 s" in vvad("check", "late", "--expect", "said-1-left").out
    done = vvad("check", "left", "--expect", "said-3-tomorrow")
    assert (done.status, "another clock" in done.err) == (0, True)


def test_with_audio_it_compares_the_fused_answers(vvad, clip):
    write_video(Path("a.mp4"), [clip[0]] * 90, sound=speech(0.5, 3))
    vvad("run", "a.mp4", "--audio", "--bag", "a.mcap", "--bag-inputs")
    assert vvad("check", "a.mcap", "--expect", "a.mcap", "--audio").status == 0
    Path("a.csv").write_text("start,end\n")
    assert vvad("check", "a.mcap", "--expect", "a.csv").status == 0
    assert "off screen speaks" in vvad("check", "a.mcap", "--expect", "a.csv", "--audio").out


@pytest.mark.parametrize(
    ("text", "arguments", "cause"),
    [
        ("face,start,end\nAnn,1,2", "talk --expect a.csv", "line 2: face is 'ann'"),
        ("start,end\n0:01,0:02", "talk --expect a.csv", "write seconds"),
        ("source,start,end\na,1,2\nb,1,2", "talk --expect a.csv", "several recordings"),
        ("source,start,end\na,1,2\ntalk,1,2", "talk --expect a.csv --update", "other recordings"),
        ("name,price\ntea,2", "talk --expect a.csv --update", "no header line"),
        ("start,end", "talk --expect talk", "no vvad_ros/msg/Speaking topic"),
        ("start,end", "talk --expect talk --update", "must end in .csv"),
        ("start,end", "talk --expect a.csv --junit a.csv", "a.csv is an input"),
        ("start,end", "talk/metadata.yaml --expect a.csv --junit talk/talk.mcap", "is an input"),
        ("start,end", "missing --expect a.csv --update", "no such file"),
        ("start,end", "0 --expect a.csv", "is a camera"),
    ],
)
def test_a_fault_is_one_line_and_leaves_the_expectation(vvad, bag, text, arguments, cause):
    Path("a.csv").write_text(text)
    done = vvad("check", *arguments.split())
    (line,) = done.err.splitlines()
    assert (done.status, done.out, Path("a.csv").read_text()) == (1, "", text)
    assert cause in line


def test_a_fault_is_an_error_in_junit_whatever_the_name(vvad):
    Path("a.csv").write_text("start,end")
    assert vvad("check", "<a>\x01", "--expect", "a.csv", "--junit", "a.xml").status == 1
    assert ElementTree.parse("a.xml").find(".//error").text.startswith("<a>?: no such file")


def test_the_pytest_helper(bag):
    assert_speaking(bag, "a.csv", update=True)
    assert_speaking(bag, "a.csv", tolerance=0)
    with pytest.raises(AssertionError, match="face 1 should speak"):
        assert_speaking(bag, "a.csv", settings=Settings(on_threshold=1))


@pytest.mark.parametrize(("option", "megabytes"), [("--expect", 64), ("--model", 256)])
def test_a_file_over_its_limit_is_refused_unread(vvad, bag, option, megabytes):
    Path("a.csv").write_text("start,end")
    with Path("huge").open("wb") as file:
        file.truncate(megabytes * 2**20 + 1)
    done = vvad("check", bag, "--expect", "a.csv", option, "huge")
    assert f"over the limit of {megabytes} MB" in done.err


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace("1.000", "1.100"),
        lambda text: text + "1,0.200,0.400,0.400,0.400\n",
        lambda text: text + "# checked on Monday\n",
        lambda text: "Our lobby\n" + text.lstrip("\ufeff"),
        lambda text: text.replace("checksum", "checksum,note"),
        lambda _: "face,start,end,x,y\n1,1,2,,\n",
        lambda _: "start,end,label\n1,2,unsure\n",
        lambda _: "source,face,start,end\nother.mp4,1,1.000,2.000\n",
    ],
)
def test_update_replaces_nothing_that_a_person_typed(vvad, bag, edit):
    write_expectation(path := Path("a.csv"), [Speech(1, 2, 1, (0.4, 0.4))])
    path.write_text(typed := edit(path.read_text()))
    with pytest.raises(VvadError, match="is not as --update wrote it"):
        assert_speaking(bag, path, update=True)
    assert path.read_text() == typed


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_update_replaces_what_this_or_an_older_release_wrote(vvad, bag, ending):
    write_expectation(path := Path("a.csv"), [Speech(-0.1, 0.5, 0), Speech(1, 2, 1, (0.4, 0.4))])
    assert "\n0,-0.100,0.500," in path.read_text()
    older = "\ufeffface,start,end,x,y\n0,./-0.100,0.500,,\n1,1.000,2.000,0.400,0.400\n"
    for text in (path.read_text(), older):
        path.write_text(text, newline=ending)
        assert vvad("check", bag, "--expect", path, "--update", *DEAF).status == 0
        assert len(path.read_text().splitlines()) == 1
