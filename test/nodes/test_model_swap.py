import shutil

import pytest
import torch
from rcl_interfaces.srv import GetParameters

from support.cameras import with_noise
from support.graph import Camera
from support.sites import write_site
from vvad_ros.cli.main import main
from vvad_ros.models.checkpoint import DEFAULT_MODEL
from vvad_ros.models.crnn import StreamingCrnn


def chatterbox(path, bias=20.0, **claimed):
    """A model of another size, to which everyone speaks."""
    model = StreamingCrnn(width=4, state_size=8)
    torch.nn.init.constant_(model.head.bias, bias)
    model.architecture |= claimed
    model.save(path, {})
    return str(path)


def model_of(graph):
    reply = graph.call(GetParameters, "vvad_node/get_parameters", names=["model"])
    return reply.values[0].string_value


def test_a_new_model_takes_over_while_the_old_goes_on_answering(graph, clip, own_cache, tmp_path):
    graph.start("vvad_node", image_timeout=60, device="cpu")
    camera, still = Camera(graph).connect(), with_noise([clip[20]] * 5)
    assert not camera.play(still * 2)[-1].speaking
    path, count = chatterbox(tmp_path / "site.safetensors"), len(camera.answers)
    assert graph.set(model=path).successful
    graph.until(lambda: graph.pause(0.2) or camera.play(still)[-1].speaking, patience=120)
    assert len(camera.answers) > count + 10
    assert {face.id for answer in camera.answers for face in answer.faces} == {1}

    assert graph.set(model="default").successful
    assert not camera.play(still * 2)[-1].speaking
    assert graph.set(model=path).successful
    assert camera.play(still)[-1].speaking
    shutil.copyfile(DEFAULT_MODEL, path)  # other weights, under the same name
    assert graph.set(model=path).successful
    assert not camera.play(still * 2)[-1].speaking


def test_a_bad_file_leaves_the_old_model_running(graph, clip, own_cache, tmp_path):
    node = graph.start("vvad_node", image_timeout=60, device="cpu")
    camera = Camera(graph).connect()
    chatterbox(cut := tmp_path / "cut")
    cut.write_bytes(cut.read_bytes()[:-50])
    for path, cause in [
        ("nowhere", "does not exist"),
        (str(cut), "as safetensors"),
        (chatterbox(tmp_path / "nan", bias=float("nan")), "not numbers"),
    ]:
        result = graph.set(model=path, on_threshold=0.0, off_threshold=0.0)
        assert not result.successful
        assert cause in result.reason

    graph.set(model=chatterbox(tmp_path / "misfit", state_size=9))  # only loading it can tell
    graph.until(lambda: "keeping model default: the weights in" in node.log, patience=120)
    assert model_of(graph) == "default"
    answers = camera.play(clip[30:90])
    assert (answers[15].observable, answers[15].speaking, answers[50].speaking) == (
        True,
        False,
        True,
    )


def test_a_system_of_the_papers_takes_over_and_hands_back(graph, clip, tmp_path):
    pytest.importorskip("sklearn", reason="needs the papers extra")
    model, site = tmp_path / "a.safetensors", write_site(tmp_path / "site", clip)
    assert main(["train", str(site), "--arch=stip-kelm", "--holdout=0", f"--output={model}"]) == 0
    graph.start("vvad_node", device="cpu", image_timeout=60)
    camera = Camera(graph).connect()
    camera.play(clip[:5])
    assert graph.set(model=str(model)).successful
    answers = camera.play(clip[5:100])
    assert [answers[n].speaking for n in (35, -1)] == [False, True]
    assert graph.set(model="default").successful
    assert [(f.id, f.speaking) for f in camera.play(clip[70:100])[-1].faces] == [(1, True)]
