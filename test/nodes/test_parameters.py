import re

import pytest
from rcl_interfaces.srv import DescribeParameters, GetParameters

from support.cameras import with_noise
from support.files import write_video
from support.graph import Camera
from support.scenes import scene
from support.sounds import speech
from vvad_ros.cli.main import main
from vvad_ros.core.options import Options
from vvad_ros.models.checkpoint import DEFAULT_FUSION, DEFAULT_MODEL
from vvad_ros.msg import FusedSpeaking, Turn
from vvad_ros.settings import NodeSettings, Settings


def test_live_parameters_take_effect_while_it_runs(graph, clip):
    graph.start("vvad_node", image_timeout=60, threads=2, model=DEFAULT_MODEL)
    camera = Camera(graph).connect()
    pair = with_noise([scene((400, 160), (clip[0], 0, 0, 1), (clip[0], 200, 0, 1))] * 12)
    assert [(f.observable, f.speaking) for f in camera.play(pair)[-1].faces] == [(True, False)] * 2

    assert graph.set(on_threshold=0, off_threshold=0.0).successful
    assert camera.play(pair)[-1].speaking
    assert graph.set(on_threshold=0.9, off_threshold=0.8, min_silence=0.6).successful
    assert camera.play(pair)[-1].speaking
    assert not camera.play(pair)[-1].speaking

    assert graph.set(max_faces=1, min_face_width=200).successful
    assert [face.observable for face in camera.play(pair)[-1].faces] == [False]
    assert graph.set(forget_after=0.1).successful
    assert not camera.play([scene((400, 160))] * 12)[-1].faces

    count = len(camera.answers)
    assert graph.set(image_timeout=0.1).successful
    graph.until(lambda: len(camera.answers) > count)


def test_a_wrong_change_is_refused_with_its_cause(graph, clip):
    graph.start("vvad_node")
    camera = Camera(graph).connect()
    for change, cause in [
        ({"on_threshold": 1.5}, "1.5"),
        ({"on_threshold": float("nan")}, "nan"),
        ({"on_threshold": "high"}, "must be a number"),
        ({"max_faces": 2.5}, "must be a whole number"),
        ({"on_threshold": 0.01}, "is above on_threshold"),
        ({"device": "cpu"}, "cannot change while the node runs"),
    ]:
        result = graph.set(**change)
        assert not result.successful
        assert cause in result.reason
    (value,) = graph.call(GetParameters, "vvad_node/get_parameters", names=["on_threshold"]).values
    assert value.double_value == Settings().on_threshold
    assert camera.play(clip[:3])[-1].observable


def test_every_parameter_is_described(graph):
    graph.start("vvad_node")
    options = Settings.options() | NodeSettings.options()
    reply = graph.call(DescribeParameters, "vvad_node/describe_parameters", names=list(options))
    for option, descriptor in zip(options.values(), reply.descriptors, strict=True):
        assert descriptor.description == option.description
        ranges = [*descriptor.floating_point_range, *descriptor.integer_range]
        assert [(r.from_value, r.to_value) for r in ranges] == [option.limits] * bool(option.limits)


@pytest.mark.parametrize(
    ("executable", "arguments", "cause"),
    [
        ("vvad_node", ["-p", "on_threshold:=7"], "on_threshold must be from 0 to 1, not 7"),
        ("vvad_node", ["-p", "device:=tpu"], "device must be one of auto, cpu, cuda"),
        ("vvad_node", ["-p", "device:=cuda"], "no NVIDIA GPU is visible"),
        ("vvad_node", ["-p", "model:=nowhere"], "model file nowhere does not exist"),
        ("vvad_node", ["-p", "use_sim_time:=3"], "use_sim_time"),
        ("replay_node", [], "source is not set"),
        ("replay_node", ["-p", "source:=99"], "there is no camera /dev/video99"),
    ],
)
def test_a_wrong_start_ends_with_one_line(graph, monkeypatch, executable, arguments, cause):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    node = graph.start(executable, *arguments)
    assert node.wait() == 1
    (line,) = [line for line in node.log.splitlines() if f"[{executable}]" in line]
    assert cause in line


def test_a_broken_parameter_file_is_named(graph, tmp_path):
    (tmp_path / "broken.yaml").write_text("on_threshold: 0.5")
    node = graph.start("vvad_node", "--params-file", tmp_path / "broken.yaml")
    assert node.wait() == 1
    assert "broken.yaml" in node.log.splitlines()[-1]


@pytest.mark.parametrize(("preset", "faces"), [("hri", 12), ("infotainment", 5)])
def test_presets_hold_only_valid_parameters(graph, root, preset, faces):
    file = root / f"config/{preset}.yaml"
    nodes = [graph.start(name, "--params-file", file) for name in ("vvad_node", "fusion_node")]
    (value,) = graph.call(GetParameters, "vvad_node/get_parameters", names=["max_faces"]).values
    assert value.integer_value == faces
    assert graph.set("fusion_node", min_turn=0.2).successful
    assert not any("there is no parameter" in node.log for node in nodes)


def test_a_misspelt_parameter_is_pointed_out(graph, root):
    node = graph.start("vvad_node", "--params-file", root / "config/vvad.yaml", on_treshold=0.9)
    graph.until(lambda: "did you mean on_threshold?" in node.log)
    (value,) = graph.call(GetParameters, "vvad_node/get_parameters", names=["max_faces"]).values
    assert value.integer_value == 4
    assert node.log.count("there is no parameter") == 1


def test_with_every_parameter_off_its_default_the_whole_graph_still_answers(graph, clip, tmp_path):
    write_video(tmp_path / "a.mp4", clip, sound=speech(1.85, 4))
    assert main(["run", str(tmp_path / "a.mp4"), f"--bag={tmp_path / 'a'}", "--bag-inputs"]) == 0
    values = {
        "vvad_node": {
            "model": DEFAULT_MODEL,
            "device": "cpu",
            "threads": 2,
            "on_threshold": 0.7,
            "off_threshold": 0.3,
            "min_silence": 0.1,
            "min_face_width": 20,
            "max_faces": 2,
            "forget_after": 1.0,
            "regions": "all=0,0,1,1",
            "autostart": "false",
            "image_timeout": 5.0,
            "lossless": "true",
        },
        "audio_vad_node": {"voice_threshold": 0.4, "channel": 0},
        "fusion_node": {
            "fusion_model": DEFAULT_FUSION,
            "audio_offset": 0.01,
            "find_offset": "false",
            "min_turn": 0.2,
            "turn_pause": 0.5,
            "turn_margin": 0.1,
            "max_wait": 1.0,
        },
        "replay_node": {
            "source": tmp_path / "a",
            "loop": "true",
            "rate": 2.0,
            "lossless": "true",
            "hold": 0.2,
            "audio": "true",
            "frame_id": "eye",
            "topic": "image_raw/compressed",
            "fps": 10.0,
            "audio_topic": "audio",
        },
    }
    declared = {
        name
        for kind in Options.__subclasses__()
        if not re.search("Training|Run|Check|Paper|Comparison", kind.__name__)  # the command's
        for name in kind.options()
    }
    elsewhere = {"microphone", "audio_format", "voice_id", "rotate"}  # in tests of their own
    assert {name for given in values.values() for name in given} == declared - elsewhere

    fused, turns = (
        graph.listen(FusedSpeaking, "speaking/fused"),
        graph.listen(Turn, "speaking/turns"),
    )
    nodes = [graph.start(name, **given) for name, given in values.items()]
    assert graph.transition("configure") and graph.transition("activate")
    answer = graph.until(lambda: next((m for m in fused if m.speaking and m.uses_audio), None))
    assert (answer.header.frame_id, answer.faces[0].region) == ("eye", "all")
    graph.until(lambda: any(turn.event == Turn.END and turn.speaker for turn in turns))
    assert not any("[ERROR]" in node.log or "no parameter" in node.log for node in nodes)


def test_a_change_that_is_refused_in_part_changes_nothing(graph, clip):
    graph.start("vvad_node", image_timeout=60)
    camera = Camera(graph).connect()
    assert not graph.set(image_timeout=0.1, off_threshold=0.99).successful
    assert not graph.set(image_timeout=0.1, model="nowhere").successful
    assert not graph.set(min_face_width=999, lossless=True).successful
    assert camera.play(clip[:3])[-1].observable
    graph.pause(0.5)
    assert len(camera.answers) == 3
