"""`vvad eval` does not score a model on what it trained on."""

import json
import shutil
from pathlib import Path

import pytest
from safetensors.numpy import load_file

from support.files import write_bag, write_video
from vvad_ros.datasets.clip import Clip
from vvad_ros.datasets.crop_store import saved_crops
from vvad_ros.datasets.exposure import Exposure, exposure_of
from vvad_ros.datasets.split import hold_out
from vvad_ros.evaluation.selection import select
from vvad_ros.models.checkpoint import DEFAULT_MODEL, describe_checkpoint, write_checkpoint
from vvad_ros.offline.fingerprint import recording_fingerprint

MODEL = "b.safetensors"
QUICK = ["--steps", 1, "--batch", 2, "--device", "cpu", "--holdout", 0]


def folder(name, people):
    """`people` gives each recording's person."""
    Path(name).mkdir()
    rows = [(f"../{file}", person) for file, person in people.items()]
    Path(name, "clips.csv").write_text("\n".join(["file,person", *map(",".join, rows)]))
    Path(name, "speech.csv").write_text("file,start,end" + "".join(f"\n{f},1,2" for f, _ in rows))
    return name


def with_facts(path, facts):
    header = describe_checkpoint(DEFAULT_MODEL)
    weights = load_file(DEFAULT_MODEL)
    write_checkpoint(path, weights, header["architecture"], header["preprocessing"], facts)
    return path


def test_it_holds_through_crops_two_adaptations_and_new_names(vvad, clip, own_cache):
    for number, name in enumerate(["kitchen.mp4", "later.mp4", "new.mp4"]):
        write_video(Path(name), clip[30 + number : 90])
    write_bag(Path("hall"), clip[30:90], jpeg=True)
    vvad("train", folder("one", {"kitchen.mp4": "annabel"}), "--save-crops", "crops")
    vvad("train", "crops", "--from", "default", "-o", "a.safetensors", *QUICK)
    vvad("train", folder("two", {"hall": "bo"}), "--from", "a.safetensors", "-o", MODEL, *QUICK)
    for file in ("crops", MODEL):
        assert not any(word in Path(file).read_bytes() for word in (b"annabel", b"kitchen"))

    done = vvad("eval", "one", "--model", MODEL)
    assert (done.status, done.out, "nothing is left to score" in done.err) == (1, "", True)
    done = vvad("eval", "one", "--model", MODEL, "--include-trained")
    assert (done.status, "these figures flatter the model" in done.err) == (0, True)

    Path("kitchen.mp4").rename("x.mp4")
    shutil.copy(next(Path("hall").glob("*.mcap")), "y.mcap")
    mixed = folder("all", {"x.mp4": "x", "y.mcap": "y", "later.mp4": "x", "new.mp4": "z"})
    done = vvad("eval", mixed, "--model", MODEL, "--json", "e.json", "--report", "e.html")
    figures = json.loads(Path("e.json").read_text())
    assert (done.status, list(figures["people"]), len(figures["left_out"])) == (0, ["z"], 3)
    said = "left out 2 recordings that the model trained on, and 1 more of the same people"
    assert all(said in text for text in (done.err, figures["notes"][0], Path("e.html").read_text()))


def test_a_model_without_a_record_is_scored_with_a_caution(tmp_path, clip_path):
    clips = [Clip(clip_path, "ann")]
    older = with_facts(tmp_path / "older.safetensors", {"steps": 400})
    child = with_facts(tmp_path / "child.safetensors", exposure_of(older).adding(["1"]).facts())
    for model in (older, child):
        chosen, _, (note,) = select(clips, clips, model, False)
        assert (chosen, "does not record all that it trained on" in note) == (clips, True)
    assert select(clips, clips, DEFAULT_MODEL, False) == (clips, [], [])


def test_an_older_crop_file_leaves_the_record_incomplete(root):
    with saved_crops(root / "test/released/0.3.0/mouths.crops") as store:
        assert Exposure().adding(store.recordings.values()) == Exposure(complete=False)


@pytest.mark.parametrize(("learned", "held"), [((), 1), (("a", "b"), 0)])
def test_no_one_is_held_out_whom_the_base_model_knows(empty, footage, learned, held):
    for person, recording in enumerate("ab"):
        empty.append(footage(range(56, 90), True), person, recording)
    holdout = hold_out(empty, 0.5, 0, learned)
    assert (len(holdout.held), len(holdout.training)) == (held, 2 - held)


def test_a_folder_of_images_is_known_by_its_images_alone(tmp_path):
    for name, contents in {"a": "12", "b": "12", "c": "13"}.items():
        (tmp_path / name).mkdir()
        for content in contents:
            (tmp_path / name / f"{name}{content}.png").write_text(content)
    (tmp_path / "b/notes.txt").write_text("mine")
    a, b, c = (recording_fingerprint(tmp_path / name) for name in "abc")
    assert a == b != c
