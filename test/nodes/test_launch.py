import os
import re
import shutil
import signal

import pytest

pytest.importorskip(
    "launch_ros", reason="launch_ros and ros2launch come only with an installed ROS"
)

from rcl_interfaces.srv import GetParameters
from sensor_msgs.msg import Image
from std_msgs.msg import Bool

from support.files import write_video
from support.graph import Camera
from support.sounds import speech
from vvad_ros.msg import FusedSpeaking, Speaking


def launch(graph, *arguments):
    process = graph.spawn(
        shutil.which("ros2"), "launch", *arguments, f"namespace:={graph.namespace}"
    )
    process.ending = signal.SIGINT  # on SIGTERM, launch would leave its nodes running
    return process


def test_by_package_name_with_a_camera(graph, clip):
    process = launch(graph, "vvad_ros", "vvad.launch.py", "image_topic:=front/image")
    assert Camera(graph, topic="front/image").connect().play(clip[50:85])[-1].speaking
    process.popen.send_signal(signal.SIGINT)
    assert process.wait() == 0


def test_by_path_with_every_argument(graph, root, clip_path):
    answers, pictures = graph.listen(Speaking, "speaking"), graph.listen(Image, "speaking/overlay")
    launch(
        graph,
        root / "launch/vvad.launch.py",
        *(f"source:={clip_path}", "loop:=true", "overlay:=true", "use_sim_time:=true"),
        f"params_file:={root / 'config/vvad.yaml'}",
    )
    graph.until(lambda: pictures and any(answer.speaking for answer in answers))
    names = ["max_faces", "use_sim_time"]
    faces, simulated = graph.call(GetParameters, "vvad_node/get_parameters", names=names).values
    assert (faces.integer_value, simulated.bool_value) == (4, True)


def test_a_lossless_replay_answers_every_frame(graph, clip_path):
    answers = graph.listen(Speaking, "speaking")
    arguments = [f"source:={clip_path}", "lossless:=true", "rate:=100"]
    launch(graph, "vvad_ros", "vvad.launch.py", *arguments)
    graph.until(lambda: len(answers) == 120)
    assert (answers[0].header.stamp.sec, answers[90].speaking) == (1, True)


def test_a_preset_with_audio(graph, clip, tmp_path):
    video = write_video(tmp_path / "car.mp4", clip, sound=speech(1.85, 4))
    fused = graph.listen(FusedSpeaking, "speaking/fused")
    arguments = ["preset:=infotainment", "audio:=true", f"source:={video}", "loop:=true"]
    launch(graph, "vvad_ros", "vvad.launch.py", *arguments)
    answer = graph.until(lambda: next((m for m in fused if m.speaking and m.uses_audio), None))
    assert answer.faces[0].region == "passenger"


def test_another_vad_in_place_of_ours(graph):
    fused = graph.listen(FusedSpeaking, "speaking/fused")
    vad = graph.node.create_publisher(Bool, "is_speeching", 1)
    launch(graph, "vvad_ros", "vvad.launch.py", "preset:=hri", "vad_topic:=is_speeching")
    graph.until(lambda: vad.publish(Bool(data=True)) or (fused and fused[-1].off_screen))
    assert "audio_vad_node" not in graph.node.get_node_names()


@pytest.mark.parametrize("argument", ["source", "params_file"])
def test_a_missing_file_fails_the_launch(graph, argument):
    process = launch(graph, "vvad_ros", "vvad.launch.py", f"{argument}:=not-here")
    assert process.wait() == 1
    assert "check the path" in process.log


def test_a_node_that_crashes_is_started_again_and_the_others_go_on(graph, clip):
    process = launch(graph, "vvad_ros", "vvad.launch.py", "audio:=true")
    camera, fused = Camera(graph).connect(), graph.listen(FusedSpeaking, "speaking/fused")
    assert camera.play(clip[50:85])[-1].speaking
    (pid,) = re.findall(r"vvad_node-1\]: process started with pid \[(\d+)", process.log)
    os.kill(int(pid), signal.SIGKILL)
    graph.until(lambda: not camera.answers[-1].faces)
    assert camera.connect().play(clip[50:85])[-1].speaking
    graph.until(lambda: fused[-1].speaking and fused[-1].faces[0].id == 2)
    assert process.log.count("process started") == 4
