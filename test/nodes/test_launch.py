import shutil
import signal

import pytest

pytest.importorskip("vvad_ros.msg", reason="needs ROS and a built workspace: use `make test`")
pytest.importorskip(
    "launch_ros", reason="launch_ros and ros2launch come only with an installed ROS"
)

from rcl_interfaces.srv import GetParameters
from sensor_msgs.msg import Image

from support.graph import Camera
from vvad_ros.msg import Speaking


def launch(graph, *arguments):
    return graph.spawn(shutil.which("ros2"), "launch", *arguments, f"namespace:={graph.namespace}")


def test_by_package_name_with_a_camera(graph, clip):
    process = launch(graph, "vvad_ros", "vvad.launch.py", "image_topic:=front/image")
    assert Camera(graph, topic="front/image").connect().play(clip[50:85])[-1].speaking
    process.popen.send_signal(signal.SIGINT)
    assert process.wait() == 0


def test_by_path_with_every_argument(graph, root, clip_path):
    answers, pictures = graph.listen(Speaking, "speaking"), graph.listen(Image, "speaking/overlay")
    process = launch(
        graph,
        root / "launch/vvad.launch.py",
        *(f"source:={clip_path}", "loop:=true", "overlay:=true", "use_sim_time:=true"),
        f"params_file:={root / 'config/vvad.yaml'}",
    )
    try:
        graph.until(lambda: pictures and any(answer.speaking for answer in answers))
        names = ["max_faces", "use_sim_time"]
        faces, simulated = graph.call(GetParameters, "vvad_node/get_parameters", names=names).values
        assert (faces.integer_value, simulated.bool_value) == (4, True)
    finally:
        process.popen.send_signal(signal.SIGINT)
        process.wait()


@pytest.mark.parametrize("argument", ["source", "params_file"])
def test_a_missing_file_fails_the_launch(graph, argument):
    process = launch(graph, "vvad_ros", "vvad.launch.py", f"{argument}:=not-here")
    assert process.wait() == 1
    assert "check the path" in process.log
