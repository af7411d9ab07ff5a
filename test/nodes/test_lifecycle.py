"""Starting and stopping: every transition, and signals."""

import contextlib
import os
import re
import signal
import time
from pathlib import Path

import pytest
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState

from support.files import write_video
from support.graph import Camera
from support.scenes import ids
from support.sounds import speech


def shared_by(pids):
    files = set()
    for pid in pids:
        with contextlib.suppress(OSError):
            files.update(re.findall(r"/dev/shm/\S+", Path(f"/proc/{pid}/maps").read_text()))
    return files


@pytest.mark.parametrize("path", [[], ["configure"], ["configure", "activate"]])
def test_it_shuts_down_from_any_state(graph, clip, path):
    node = graph.start("vvad_node", autostart="false", image_timeout=60)
    camera = Camera(graph)
    assert all(map(graph.transition, path))
    if "activate" in path:
        assert camera.connect().play(clip[55:85])[-1].speaking
    assert graph.transition("shutdown")
    assert graph.state() == "finalized"
    graph.until(lambda: not camera.publisher.get_subscription_count())
    graph.until(lambda: not any(answer.speaking for answer in camera.answers[-1:]))
    node.popen.send_signal(signal.SIGINT)
    assert node.wait() == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_after_a_signal_no_node_leaves_shared_memory(graph, clip, tmp_path, monkeypatch, number):
    # A domain without the probe, which would keep their ports open.
    monkeypatch.setenv("ROS_DOMAIN_ID", str(int(os.environ["ROS_DOMAIN_ID"]) - 49))
    before = set(map(str, Path("/dev/shm").iterdir()))
    video = write_video(tmp_path / "a.mp4", clip, sound=speech(1.85, 4))
    nodes = [graph.start(f"{name}_node") for name in ("vvad", "audio_vad", "fusion", "overlay")]
    nodes.append(graph.start("replay_node", source=video, audio="true", loop="true"))
    graph.until(lambda: "playing" in nodes[-1].log and nodes[2].log.count("reading") == 2)
    time.sleep(0.5)
    theirs = shared_by(node.popen.pid for node in nodes) - before
    assert len(theirs) >= len(nodes)
    for (
        node
    ) in nodes:  # in turn: of two that close a port at once, Fast DDS may let neither free it
        node.popen.send_signal(number)
        assert node.wait() == 0

    def abandoned():  # ports have the same names in every domain, so another test may take one up
        left = {path for path in theirs if Path(path).exists()}
        return left - shared_by(path.name for path in Path("/proc").glob("[0-9]*"))

    graph.until(lambda: not abandoned(), patience=5)


def test_a_lifecycle_manager_can_drive_it(graph, clip):
    node = graph.start(
        "vvad_node", autostart="false", model="missing.safetensors", image_timeout=60
    )
    camera = Camera(graph)
    assert graph.state() == "unconfigured"
    assert not graph.transition("configure")
    assert "missing.safetensors does not exist" in node.log
    assert graph.set(model="default").successful
    assert graph.transition("configure")
    assert camera.publisher.get_subscription_count() == 0

    assert graph.transition("activate")
    before = camera.connect().play(clip[50:85])
    assert before[-1].speaking
    assert graph.transition("deactivate")
    graph.until(lambda: not camera.answers[-1].speaking)
    graph.until(lambda: camera.publisher.get_subscription_count() == 0)

    assert all(map(graph.transition, ["cleanup", "configure", "activate"]))
    after = camera.connect().play(clip[:5])
    assert min(ids(after)) > max(ids(before))
    assert graph.transition("shutdown")
    assert graph.state() == "finalized"


def test_an_impossible_transition_does_not_end_it(graph):
    node = graph.start("vvad_node")
    assert graph.state() == "active"
    client = graph.node.create_client(ChangeState, "vvad_node/change_state")
    graph.until(client.service_is_ready)
    future = client.call_async(
        ChangeState.Request(transition=Transition(id=Transition.TRANSITION_CONFIGURE))
    )
    graph.until(lambda: future.done() or "refused a transition" in node.log)
    assert graph.state() == "active"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_cleanly_and_withdraws_the_answer(graph, clip, number):
    node = graph.start("vvad_node", image_timeout=60)
    camera = Camera(graph).connect()
    assert camera.play(clip[50:85])[-1].speaking
    node.popen.send_signal(number)
    graph.until(lambda: not camera.answers[-1].observable)
    assert node.wait() == 0
