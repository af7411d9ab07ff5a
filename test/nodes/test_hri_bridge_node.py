import importlib.util
import subprocess
import sys

import pytest
from std_msgs.msg import Bool

from support.graph import header
from vvad_ros.messages.convert import messages
from vvad_ros.msg import FusedSpeaking
from vvad_ros.results import Box, Face, Fused


def answer(*speaking, off_screen=False):
    faces = [Face(k, k in speaking, 0.9, True, Box(300 * k - 200, 100, 100, 120)) for k in (1, 2)]
    return messages.fused(header(0), Fused(tuple(faces), (640, 480), off_screen))


def test_the_bridge(graph, sourced, request):
    if not importlib.util.find_spec("hri_msgs"):  # run this test again, with the package sourced
        test = f"{request.path}::{request.node.name}"
        command = [*sourced("hri"), sys.executable, "-m", "pytest", "-p", "no:cacheprovider", test]
        done = subprocess.run(command, capture_output=True, text=True)
        assert "1 passed" in done.stdout, done.stdout
        return
    from hri_msgs.msg import IdsList, IdsMatch, NormalizedRegionOfInterest2D

    def publisher(kind, topic):
        made = graph.node.create_publisher(kind, topic, 10)
        graph.until(made.get_subscription_count)
        graph.pause(0.2)
        return made

    def settle(message, condition):
        graph.until(lambda: fused.publish(message) or graph.pause(0.05) or condition())

    def matched():
        return [(m.id1, m.id2, round(m.confidence, 1)) for m in matches]

    matches = graph.listen(IdsMatch, "/humans/candidate_matches")
    flags = {k: graph.listen(Bool, f"/humans/faces/{k}/is_speaking") for k in ("ann", "bob", "cy")}
    node = graph.start("hri_bridge_node", voice_id="mic")
    fused, faces = (
        publisher(FusedSpeaking, "speaking/fused"),
        publisher(IdsList, "/humans/faces/tracked"),
    )
    faces.publish(IdsList(ids=["bob", "ann", "cy", "9 bad"]))
    for name, left in (("ann", 0.14), ("bob", 0.64), ("cy", 0.85)):
        roi = NormalizedRegionOfInterest2D(xmin=left, ymin=0.18, xmax=left + 0.15, ymax=0.5, c=1.0)
        publisher(NormalizedRegionOfInterest2D, f"/humans/faces/{name}/roi").publish(roi)

    settle(answer(2), lambda: all(flags.values()) and flags["bob"][-1].data and matches)
    assert [flags[name][-1].data for name in ("ann", "cy")] == [False, False]
    assert (matches[0].id1_type, matches[0].id2_type) == (2, 4)
    settle(answer(1), lambda: len(matches) == 3)
    settle(answer(off_screen=True), lambda: len(matches) == 4)
    assert matched() == [
        ("bob", "mic", 0.9),
        ("bob", "mic", 0),
        ("ann", "mic", 0.9),
        ("ann", "mic", 0),
    ]

    publisher(IdsList, "/humans/voices/tracked").publish(IdsList(ids=["high", "low"]))
    publisher(Bool, "/humans/voices/low/is_speaking").publish(Bool(data=True))
    settle(answer(2), lambda: matched()[-1] == ("bob", "low", 0.9))

    graph.until(lambda: not flags["bob"][-1].data)  # since the answers have stopped

    faces.publish(IdsList(ids=["ann"]))
    graph.until(lambda: matched()[-1] == ("bob", "low", 0))
    graph.until(lambda: not graph.node.count_publishers("/humans/faces/bob/is_speaking"))
    graph.until(lambda: not graph.node.count_subscribers("/humans/faces/bob/roi"))
    assert "'9 bad' cannot be in a topic" in node.log
    faces.publish(IdsList(ids=[f"f{number}" for number in range(40)]))
    graph.until(lambda: "more than 32" in node.log)


@pytest.mark.skipif(bool(importlib.util.find_spec("hri_msgs")), reason="hri_msgs is installed")
def test_without_hri_msgs_it_says_what_to_install(graph):
    node = graph.start("hri_bridge_node")
    assert node.wait() == 1
    assert "needs hri_msgs" in node.log
