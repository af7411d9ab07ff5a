import array

import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from sensor_msgs.msg import Image
from std_msgs.msg import Bool, Header

from support.cameras import with_noise
from support.graph import Camera, header, raw
from support.scenes import LISTENING, TALKING, play, share_speaking
from vvad_ros.messages.convert import face_from, header_time


def test_speaking_follows_the_face_and_carries_the_stamps(graph, clip, detector):
    anyone = graph.listen(Bool, "speaking/any")
    graph.start("vvad_node", image_timeout=60, device="cpu")
    camera = Camera(graph).connect()
    images = clip + with_noise([clip[-1]] * 45)

    answers = camera.play(images)

    assert share_speaking(answers[LISTENING]) == 0
    assert share_speaking(answers[TALKING]) > 0.9
    assert all(answer.observable and not answer.speaking for answer in answers[-25:])
    assert [answer.header for answer in camera.answers] == [header(n) for n in range(len(images))]
    graph.until(lambda: len(anyone) == len(images))
    assert [flag.data for flag in anyone] == [answer.speaking for answer in answers]
    for answer, offline in zip(answers, play(detector, images), strict=True):
        (face,), (expected,) = map(face_from, answer.faces), offline.faces
        assert (face.id, face.state, face.box) == (expected.id, expected.state, expected.box)
        assert face.probability == pytest.approx(expected.probability, abs=1e-3)


def test_says_cant_tell_once_when_images_stop_even_if_sim_time_stands_still(graph, clip):
    anyone = graph.listen(Bool, "speaking/any")
    graph.start("vvad_node", use_sim_time="true")
    camera = Camera(graph).connect()
    last = camera.play(clip[50:85])[-1]
    assert last.speaking

    graph.until(lambda: not camera.answers[-1].faces and not anyone[-1].data)
    graph.pause(1)

    assert camera.answers[-2] == last
    withdrawal = camera.answers[-1]
    assert not (withdrawal.speaking or withdrawal.observable)
    assert 0.5 <= header_time(withdrawal.header) - header_time(last.header) < 10
    assert camera.play(clip[85:90])[-1].observable


def test_survives_bad_images_and_names_each_fault_once(graph, clip):
    reports = graph.listen(DiagnosticArray, "/diagnostics")
    node = graph.start("vvad_node")
    camera = Camera(graph).connect()
    unknown, short = raw(clip[0], 0), raw(clip[0], 0)
    unknown.encoding, short.data = "sepia", array.array("B", b"123")

    def broken():
        return [
            pair.value for r in reports[-1:] for pair in r.status[0].values if pair.key == "broken"
        ]

    for count, message in enumerate([unknown, unknown, short, Image(encoding="bgr8")], start=1):
        camera.publisher.publish(message)
        graph.until(lambda count=count: broken() == [str(count)])

    assert camera.play(clip[:3])[-1].observable
    for cause in ("unknown image encoding 'sepia'", "cannot have 3 bytes", "is empty"):
        assert node.log.count(cause) == 1


def test_zero_stamps_still_give_answers(graph, clip):
    graph.start("vvad_node", image_timeout=60)
    camera = Camera(graph).connect()
    answers = []
    for image in clip[50:90]:
        message = raw(image, 0)
        message.header = Header()
        answers.append(camera.send(message))
        graph.pause(0.025)
    assert share_speaking(answers[-15:]) > 0.5


def test_diagnostics_count_frames_and_drops_then_report_the_stop(graph, clip):
    reports = graph.listen(DiagnosticArray, "/diagnostics")
    graph.start("vvad_node", device="cpu", image_timeout=3)
    camera = Camera(graph).connect()
    camera.play(clip[:10])
    camera.number += 3
    camera.play(clip[13:20])

    def values():
        return {pair.key: pair.value for r in reports[-1:] for pair in r.status[0].values}

    graph.until(lambda: values().get("processed") == "17")
    expected = {"device": "cpu", "dropped": "3", "broken": "0", "faces": "1"}
    assert expected.items() <= values().items()
    assert float(values()["processing_ms"]) > 0
    graph.until(lambda: reports[-1].status[0].level == DiagnosticStatus.ERROR)
    assert reports[-1].status[0].message == f"no images on {graph.namespace}/image_raw"
