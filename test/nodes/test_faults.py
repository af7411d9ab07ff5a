"""What goes wrong on a robot, each on a real graph."""

import array
import signal
import sys
import time

import cv2
from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import CompressedImage

from support.graph import Camera, Diagnostics, header, jpeg, raw
from support.scenes import audience, ids
from vvad_ros.messages.convert import messages

SPEECH = range(55, 85)  # frames of the clip, which end in mid-sentence


def test_the_camera_changes_its_size_encoding_and_rate(graph, clip):
    graph.start("vvad_node", image_timeout=60)
    camera = Camera(graph).connect()
    first = camera.play([clip[n] for n in SPEECH])
    larger = camera.play([cv2.resize(clip[n], (640, 480)) for n in SPEECH])
    assert (first[-1].speaking, larger[-1].speaking, larger[-1].image_width) == (True, True, 640)
    assert (ids(first), ids(larger)) == ({1}, {2})

    later = []
    for n in range(85, 105, 2):  # at half the rate, and in another encoding each time
        image = cv2.resize(clip[n], (640, 480))
        name, pixels = [("rgb8", image[..., ::-1]), ("mono8", cv2.cvtColor(image, 6))][n // 2 % 2]
        message = raw(pixels, camera.number + n - 85)
        message.encoding = name
        later.append(camera.send(message))
    assert (ids(later), all(answer.speaking for answer in later)) == ({2}, True)

    graph.node.destroy_publisher(camera.publisher)
    compressed = Camera(graph, CompressedImage, "image_raw/compressed").connect()
    assert compressed.play([clip[n] for n in SPEECH])[-1].speaking


def test_stamps_that_repeat_go_back_or_leap_ahead(graph, clip):
    graph.start("vvad_node", image_timeout=60)
    camera, seen = Camera(graph).connect(), []
    for start, step in ((5000, 1 / 30), (10, 1 / 30), (2**31 - 3, 1 / 30), (20, 1 / 30), (21, 0)):
        stamped = [
            messages.image(messages.header(start + k * step), clip[n]) for k, n in enumerate(SPEECH)
        ]
        answers = [camera.send(stamped[number]) for number in graph.paced(len(stamped))]
        assert answers[-1].speaking, start
        seen.append(answers[-1].faces[0].id)
    assert seen == [1, 2, 3, 4, 4]


def test_broken_compressed_images_are_counted_and_cost_no_track(graph, clip):
    diagnostics, node = Diagnostics(graph), graph.start("vvad_node", image_timeout=60)
    camera = Camera(graph, CompressedImage).connect()
    camera.play(clip[55:75])
    whole = jpeg(clip[75], 20).data.tobytes()
    huge = whole.replace(b"\x00\x90\x00\xb0", b"\x7d\x00\x7d\x00", 1)
    for data in (b"", whole[: len(whole) // 2], b"junk" * 99, whole[:200] + whole[-2:], huge):
        camera.publisher.publish(CompressedImage(header=header(20), data=array.array("B", data)))
        graph.pause(0.25)
    assert "limit of 8192" in diagnostics.until(broken="5")["message"] + node.log
    after = camera.play(clip[75:85])
    assert (ids(after), after[-1].speaking) == ({1}, True)
    assert "cut short or corrupt" in node.log


def test_a_node_that_falls_behind_takes_the_newest_image_and_reports_the_drops(graph, clip):
    diagnostics, node = Diagnostics(graph), graph.start("vvad_node", image_timeout=60)
    camera = Camera(graph).connect()
    camera.play(clip[:10])
    node.popen.send_signal(signal.SIGSTOP)
    for number in range(10, 19):
        camera.publisher.publish(raw(clip[number], number))
    time.sleep(0.2)
    node.popen.send_signal(signal.SIGCONT)
    graph.until(lambda: camera.answers[-1].header == header(18))
    answered = len(camera.answers) - 10
    assert answered < 9
    report = diagnostics.until(processed=str(10 + answered))
    assert int(report["dropped"]) == 9 - answered


def test_of_thirty_faces_the_largest_are_kept_and_diagnostics_say_so(graph, clip):
    large = {1, 4, 8, 13, 17, 21, 24, 28}
    diagnostics = Diagnostics(graph)
    graph.start("vvad_node", image_timeout=60)
    answers = Camera(graph).connect().play([audience(clip[n], large) for n in range(60)])
    cells = {f.box.y_offset // 144 * 6 + f.box.x_offset // 212 for f in answers[-1].faces}
    assert cells == large
    assert len(ids(answers[-20:])) == 8
    report = diagnostics.until(level=DiagnosticStatus.WARN, faces="8")
    assert "max_faces: following the 8 largest" in report["message"]
    assert 0 < int(report["faces_left_out"]) <= 22


def test_after_a_cuda_error_it_carries_on_on_the_cpu_and_says_so(graph, root, clip):
    diagnostics = Diagnostics(graph)
    script = root / "test/support/failing_gpu.py"
    node = graph.start(script, prefix=[sys.executable], image_timeout=60)
    answers = Camera(graph).connect().play(clip[45:85])
    assert [answer.faces[0].id for answer in answers] == [1] * 10 + [2] * 30
    assert answers[-1].speaking
    report = diagnostics.until(device="cpu", level=DiagnosticStatus.WARN)
    assert "CPU took over (CUDA error: unspecified launch failure)" in report["message"]
    assert (node.log.count("ready on cuda"), node.log.count("CPU took over")) == (1, 1)


def test_with_device_cuda_a_cuda_error_withdraws_the_answer_and_ends_the_node(graph, root, clip):
    script = root / "test/support/failing_gpu.py"
    node = graph.start(script, prefix=[sys.executable], image_timeout=60, device="cuda")
    camera = Camera(graph).connect()
    assert camera.play(clip[64:74])[-1].speaking
    camera.publisher.publish(raw(clip[74], 10))
    graph.until(lambda: not camera.answers[-1].observable)
    assert node.wait() == 1
    assert "device is cuda, but the GPU failed (CUDA error: unspecified" in node.log


def test_two_cameras_in_two_namespaces(graph, clip):
    cameras = {}
    for side in ("left", "right"):
        graph.start("vvad_node", namespace=side, image_timeout=60)
        cameras[side] = Camera(graph, topic=f"{side}/image_raw", answers=f"{side}/speaking")
    left, right = (camera.connect() for camera in cameras.values())
    diagnostics = Diagnostics(graph)
    for n in SPEECH:
        left.play([clip[n]])
        right.play([clip[n - 55][:, ::-1]] * (n % 2))
    assert (left.answers[-1].speaking, right.answers[-1].speaking) == (True, False)
    assert (len(left.answers), len(right.answers)) == (30, 15)
    for side, count in (("left", "30"), ("right", "15")):
        assert f"/{side}/" in diagnostics.until(processed=count)["name"]
