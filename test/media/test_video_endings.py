"""A cut video gives its frames and then an error. A whole one never gets that error."""

import os
import struct

import av
import pytest

from support.frames import read, read_until_error
from support.videos import encode, patch
from vvad_ros.media.inputs import open_source

FRAGMENTS = {"movflags": "frag_keyframe+empty_moov"}
KINDS = {
    "a.mkv": {},
    "streamed.mkv": {"streamed": True},
    "a.webm": {"codec": "libvpx"},
    "live.webm": {"codec": "libvpx", "muxer": {"live": "1"}},
    "a.mp4": {"muxer": {"movflags": "faststart"}},
    "fragments.mp4": {"muxer": FRAGMENTS},
    "a.avi": {},
    "streamed.avi": {"streamed": True},
    "mjpeg.avi": {"codec": "mjpeg", "pixels": "yuvj420p"},
    "a.flv": {},
    "a.ts": {},
    "a.m2ts": {},
    "a.wmv": {"codec": "wmv2"},
    "a.ogv": {"codec": "libvpx", "muxer": {"page_duration": "100000"}},
    "a.ivf": {"codec": "libvpx"},
    "a.mpg": {"codec": "mpeg2video"},
}


@pytest.mark.parametrize("name", KINDS)
def test_a_cut_file_gives_its_frames_and_then_an_error(tmp_path, clip, name):
    path = encode(tmp_path / name, clip[:75], **KINDS[name])
    assert len(read(path)) == 75
    size = path.stat().st_size
    for share, least in [(0.93, 50), (0.6, 20)]:
        os.truncate(path, int(share * size) | 1)
        assert len(read_until_error(path, "breaks off at .* s")) >= least


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4", "a.avi"])
def test_a_cut_between_two_frames_or_an_end_of_zeros_shows(tmp_path, clip, name):
    path = encode(tmp_path / name, clip[:100], **KINDS[name])
    with av.open(str(path)) as container:
        packet = list(container.demux())[49]
    size = path.stat().st_size
    os.truncate(path, packet.pos + packet.size + 4 * (name == "a.mkv"))  # a block's own header
    assert len(read_until_error(path, "breaks off")) == 50
    os.truncate(path, size)  # as a download leaves a file whose room it had reserved
    assert len(read_until_error(path, "breaks off")) >= 48


def test_an_indexed_mp4_that_is_cut_between_two_fragments(tmp_path, clip):
    muxer = {"movflags": "frag_keyframe+empty_moov+dash+global_sidx"}
    path = encode(tmp_path / "a.mp4", clip[:50], muxer=muxer)
    assert len(read(path)) == 50
    os.truncate(path, path.read_bytes().rindex(b"moof") - 4)
    assert len(read_until_error(path, "breaks off")) == 25


def test_a_browsers_clusters_declare_no_size(tmp_path, clip):
    path = encode(tmp_path / "a.webm", clip[:30], **KINDS["live.webm"])
    cluster = bytes.fromhex("1f43b675")
    head, *clusters = path.read_bytes().split(cluster)
    unsized = [b"\xff" + data[9 - data[0].bit_length() :] for data in clusters]
    path.write_bytes(cluster.join([head, *unsized]))
    assert len(read(path)) == 30
    os.truncate(path, path.stat().st_size - 5)
    assert len(read_until_error(path, "breaks off")) == 29


@pytest.mark.parametrize(
    "name", ["a.mkv", "streamed.mkv", "a.mp4", "fragments.mp4", "a.avi", "a.ts"]
)
@pytest.mark.parametrize(
    ("oddity", "count"),
    [
        ({"drop": 5}, 25),
        ({"sound": 6}, 50),
        ({"milliseconds": range(9000, 11_000, 40)}, 50),
        ({"milliseconds": [*range(0, 1920, 40), 5000, 9000]}, 50),
    ],
    ids=["between key frames", "longer sound", "late start", "variable rate"],
)
def test_a_whole_file_is_whole(tmp_path, clip, name, oddity, count):
    source = open_source(str(encode(tmp_path / name, clip[:50], **KINDS[name], **oddity)))
    assert len(list(source)) == count
    assert not source.skipped


@pytest.mark.parametrize(("milliseconds", "skipped"), [(1000, 0), (1000, 2), (9000, 2)])
def test_an_edit_list_is_no_cut(tmp_path, clip, milliseconds, skipped):
    path = encode(tmp_path / "a.mp4", clip[:100], muxer={"video_track_timescale": "1000"})
    patch(path, b"elst", 12, struct.pack(">2I", milliseconds, 80 + 1000 * skipped))
    assert len(read(path)) == min(milliseconds // 40, 100 - 25 * skipped)


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4", "a.avi", "a.flv", "a.wmv"])
@pytest.mark.parametrize(
    "trailer", [bytes(999), b"\0\0\x41\x0a\x0e\0\0\0Image_UTC_Data" * 3], ids=len
)
def test_data_after_a_files_end_is_no_cut(tmp_path, clip, name, trailer):
    path = encode(tmp_path / name, clip[:10], **KINDS[name])
    path.write_bytes(path.read_bytes() + trailer)
    assert len(read(path)) == 10
