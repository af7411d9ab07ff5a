import json
import os
import sys
from pathlib import Path

import pytest

pytest.importorskip("sklearn", reason="needs the papers extra")

from support.sites import write_site
from vvad_ros.datasets.exposure import exposure_of
from vvad_ros.models.checkpoint import describe_checkpoint
from vvad_ros.training import loop


@pytest.fixture
def site(vvad, clip):
    return write_site(Path("site"), clip)


def test_the_bag_of_words_trains_and_is_measured_like_any_model(vvad, site):
    done = vvad(
        "train", site, "--arch", "stip-kelm", "--kernel-samples", 150, "-o", "a.safetensors"
    )
    assert (done.status, "Held out" in done.out) == (0, True)
    facts = describe_checkpoint(Path("a.safetensors"))["training"]
    assert (facts["windows"], facts["words"] >= 50) == (150, True)
    assert vvad("eval", site, "--model", "a.safetensors", "--json", "a.json").status == 0
    assert json.loads(Path("a.json").read_text())["all"]["auc"]["value"] > 0.8
    figures = json.loads(Path("a.json").read_text())
    assert (len(figures["left_out"]), len(figures["people"])) == (2, 1)
    assert "parameters were chosen on 1 of the scored" in figures["notes"][1]
    assert sorted(path.name for path in Path().iterdir()) == ["a.json", "a.safetensors", "site"]


def test_a_network_learns_and_resumes_to_the_same_weights(vvad, site, monkeypatch):
    assert (
        vvad("train", site, "--arch", "crnn-encoder-stride2", "--save-crops", "crops").status == 0
    )
    options = ["crops", "--arch", "crnn-encoder-stride2", "--length", 2, "--steps", 16, "-o"]
    assert "another --arch" in vvad("train", "crops", "-o", "c.safetensors").err
    whole = vvad("train", *options, "a.safetensors")
    assert float(whole.out.splitlines()[-1].split()[-2]) > 0.8  # the AUC

    def interrupted(progress, step, states, save=loop.ResumeFile.save):
        if step == 9:
            save(progress, step, states)
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(loop, "_FIRST_SAVE", 0)
        patch.setattr(loop, "_SAVE_PERIOD", 0)
        patch.setattr(loop.ResumeFile, "save", interrupted)
        assert vvad("train", *options, "b.safetensors").status == 130
    assert vvad("train", *options, "b.safetensors").status == 0
    first, second = (Path(f"{name}.safetensors").read_bytes() for name in "ab")
    assert first[-(10**7) :] == second[-(10**7) :]


def test_a_backbone_from_the_hub_is_frozen_and_stored(vvad, site, own_cache, monkeypatch):
    pytest.importorskip("timm", reason="needs the papers extra")
    backbone = ["--backbone", "timm/resnet18.a1_in1k", "--backbone-side", 48, "--length", 2]
    done = vvad(
        "train", site, "--arch", "cnn-rnn-encoder", *backbone, "--steps", 12, "-o", "a.safetensors"
    )
    if "cannot get the backbone" in done.err:
        pytest.skip("the model hub cannot be reached")
    monkeypatch.setitem(os.environ, "HF_HUB_OFFLINE", "1")
    assert vvad("eval", site, "--model", "a.safetensors", "--json", "a.json").status == 0
    assert json.loads(Path("a.json").read_text())["all"]["auc"]["value"] > 0.8


def test_compare_gives_the_tables_and_resumes(vvad, site):
    command = ["compare", site, "--work", "work", "--kernel-samples", 100, "--only"]
    assert "1 of 29 trials" in vvad(*command, "crnn").out
    first = Path("work/crnn-0-by-person-0.json").stat().st_mtime_ns
    done = vvad(*command, "crnn", "stip-kelm")
    assert (done.status, "3 of 29 trials" in done.out) == (0, True)
    assert Path("work/crnn-0-by-person-0.json").stat().st_mtime_ns == first
    assert done.out.startswith(Path("work/tables.md").read_text())
    ours = next(line for line in done.out.splitlines() if "shipped" in line).split("|")
    assert float(ours[3]) < 15
    assert Path("work/error-and-cost.png").stat().st_size > 10_000
    assert len(exposure_of(next(Path("work").glob("stip*person*.safetensors"))).trained) == 1
    assert "begun with other seed" in vvad(*command, "crnn", "--seed", 1).err
    assert "holds other files" in vvad("compare", site, "--work", site).err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--arch lstm", "arch must be one of crnn, stip-kelm"),
        ("--length 5", "name one with --arch"),
        ("--arch cnn3 --length 5", "reads one picture"),
        ("--arch vgg9 --from default", "--from is not for vgg9"),
        ("--arch cnn-rnn-encoder", "needs timm: run `pip install '.[papers]'`"),
    ],
)
def test_a_fault_is_one_line_before_any_work(vvad, monkeypatch, clip_path, arguments, cause):
    monkeypatch.setitem(sys.modules, "timm", None)
    Path("clips.csv").write_text(f"file,person\n{clip_path},a")
    Path("speech.csv").write_text("file,start,end")
    done = vvad("train", ".", "-o", "a.safetensors", *arguments.split())
    (line,) = done.err.splitlines()
    assert (cause in line, done.out) == (True, "")
