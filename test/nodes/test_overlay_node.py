import numpy as np
from sensor_msgs.msg import Image

from support.graph import Camera
from vvad_ros.media.drawing import COLOURS
from vvad_ros.media.encodings import decode
from vvad_ros.results import SPEAKING


def test_draws_each_answer_on_its_image_and_only_for_a_viewer(graph, clip):
    graph.start("vvad_node", image_timeout=60)
    graph.start("overlay_node")
    camera = Camera(graph).connect()
    graph.until(lambda: graph.node.count_publishers("speaking/overlay"))
    graph.pause(0.5)
    assert camera.publisher.get_subscription_count() == 1

    pictures = graph.listen(Image, "speaking/overlay")
    camera.connect(subscribers=2).play(clip[50:84])
    graph.pause(0.3)
    (answer,) = camera.play(clip[84:85])
    graph.until(lambda: pictures and pictures[-1].header == answer.header)

    picture, box = decode(pictures[-1]), answer.faces[0].box
    assert tuple(picture[box.y_offset + box.height // 2, box.x_offset]) == COLOURS[SPEAKING][::-1]
    assert np.array_equal(picture[-10:], clip[84][-10:])
