import json
from pathlib import Path

import pytest

from support.files import write_video
from support.sounds import speech
from vvad_ros.models.architectures import FUSION_INPUTS
from vvad_ros.models.checkpoint import describe_checkpoint


def test_run_fuses_the_inputs_own_sound(vvad, clip):
    write_video(Path("own.mp4"), clip, sound=speech(1.85, 4))
    write_video(Path("other.mp4"), clip[:50] + clip[49::-1], sound=speech(0.9, 3.3))
    outputs = ["-o", "a.jsonl", "--segments", "a.rttm", "--plot", "a.png"]
    done = vvad("run", "--audio", "own.mp4", "other.mp4", *outputs)
    assert (done.status, done.err) == (0, "")
    assert "off screen: spoke" in done.out.partition("other.mp4")[2]
    lines = [json.loads(line) for line in Path("a.jsonl").read_text().splitlines()]
    fields = ("speaking", "off_screen", "uses_video", "uses_audio")
    assert [lines[90][key] for key in fields] == [True, False, True, True]
    assert [lines[120 + 90][key] for key in fields] == [False, True, True, True]
    speakers = {(row[1], row[7]) for row in map(str.split, Path("a.rttm").read_text().splitlines())}
    assert {("own", "face1"), ("other", "offscreen")} <= speakers
    assert ("other", "face1") not in speakers


@pytest.mark.parametrize("late", [0.64, -0.64])
def test_an_offset_lines_up_sound_that_is_late_or_early(vvad, clip, late):
    def records(name, start, *options):
        write_video(Path(name), clip, sound=speech(start, 5))
        lines = vvad("run", "--audio", name, "-o", "-", *options).out.splitlines()
        return [json.loads(line) for line in lines[25:]]

    right = records("right.mp4", 1.85)
    mended = records("shifted.mp4", 1.85 + late, f"--audio-offset={-late}")
    assert all(record["uses_audio"] for record in mended)
    assert sum(a["speaking"] != b["speaking"] for a, b in zip(right, mended, strict=True)) <= 4


def test_an_input_without_sound_rests_on_video(vvad, clip_path):
    done = vvad("run", "--audio", clip_path)
    assert (done.status, done.out) == (0, vvad("run", clip_path).out)
    assert "has no sound" in done.err


def test_train_fusion_writes_a_checkpoint_that_is_not_taken_for_a_crnn(vvad, clip):
    for name in "ab":
        write_video(Path(f"{name}.mp4"), clip, sound=speech(1.85, 4))
    write_video(Path("c.mp4"), clip[:50])
    Path("clips.csv").write_text("file,person\na.mp4,a\nb.mp4,b\nc.mp4,c\n")
    Path("speech.csv").write_text("file,start,end\na.mp4,1.85,4\nb.mp4,1.85,4\n")
    assert vvad("train-fusion", ".", "-o", "f.safetensors", "--scenes", 25).status == 0
    assert describe_checkpoint(Path("f.safetensors"), FUSION_INPUTS)["training"]["scenes"] == 25
    assert "right kind of model" in vvad("run", "a.mp4", "--model", "f.safetensors").err
