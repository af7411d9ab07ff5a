import json
import re
import runpy
from collections import defaultdict
from pathlib import Path

import pytest

from support.files import write_video
from vvad_ros.datasets.corpus import read_corpus


@pytest.fixture
def corpus(tmp_path, clip):
    write_video(tmp_path / "man.mp4", clip)
    write_video(tmp_path / "<b>$still$.mp4", [clip[20]] * 40)
    (tmp_path / "clips.csv").write_text(
        "file,person,split,group\nman.mp4,man,dev,car\n"
        "<b>$still$.mp4,<script>,dev,$\\no$<i>\nnever-opened.mp4,x,train,car\n"
    )
    (tmp_path / "speech.csv").write_text("file,start,end\nman.mp4,2,4\n<b>$still$.mp4,0,0.7\n")
    return tmp_path


def test_figures_and_a_report_that_stands_alone(vvad, corpus):
    done = vvad("eval", corpus, "--json", "e.json", "--report", "e.html")
    assert done.status == 0
    figures = json.loads(Path("e.json").read_text())
    assert figures["people"]["man"]["hter"]["value"] < 0.15
    assert figures["people"]["<script>"]["miss"]["value"] == 1
    assert re.search(rf"HTER % +{100 * figures['all']['hter']['value']:.1f} ", done.out)
    page = Path("e.html").read_text()
    assert not re.search("<script|<b>|<i>|http", re.sub(r'base64,[^"]*', "", page))
    assert "&lt;b&gt;$still$.mp4" in page
    assert page.count('src="data:image/png') >= 3


def test_stress_adds_every_condition(vvad, corpus):
    done = vvad("eval", corpus, "--stress", "--json", "e.json", "--min-face-width", 200)
    figures = json.loads(Path("e.json").read_text())
    assert [row["cant_tell"]["value"] for row in figures["stresses"].values()] == [1] * 12
    assert "photograph spoke in 0.00%" in done.out


def test_an_unreadable_recording_is_named_and_the_rest_scored(vvad, corpus):
    (corpus / "man.mp4").write_bytes(b"broken")
    done = vvad("eval", corpus)
    assert done.status == 1
    assert "man.mp4: cannot read it" in done.err
    assert "Recordings: 1" in done.out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--json", "speech.csv"], "is an input"),
        (["--split", "test"], "no clip whose split is test, only dev, train"),
        (["--model", "speech.csv"], "as safetensors"),
        (["nowhere"], "nowhere is not a folder"),
        (["."], "listed twice"),
    ],
)
def test_faults_are_named(vvad, corpus, arguments, cause):
    done = vvad("eval", corpus, *arguments)
    assert (done.status, done.err.count("\n")) == (1, 1)
    assert cause in done.err


def test_it_agrees_with_the_corpus_scorer(vvad, shared):
    corpus, groups = shared / "corpus", defaultdict(list)
    for clip in read_corpus(corpus):
        groups[clip.group] += [clip.path] * (clip.split == "dev")
    chosen = [path for name, paths in groups.items() for path in paths[: 2 + 10 * (name[0] == "s")]]
    names = tuple(f"{path.relative_to(corpus)}," for path in chosen)
    for table in ("clips.csv", "speech.csv"):
        header, *rows = (corpus / table).read_text().splitlines()
        Path(table).write_text(
            "\n".join([header, *(f"{corpus}/{r}" for r in rows if r.startswith(names))])
        )
    predictions = defaultdict(list)
    for record in map(json.loads, vvad("run", "-q", *chosen, "-o", "-").out.splitlines()):
        predictions[Path(record["source"]).stem].append((record["time"], record["speaking"]))
    theirs = runpy.run_path(corpus / "score.py")["score"](Path(), "dev", predictions)
    vvad("eval", ".", "--json", "e.json")
    ours = json.loads(Path("e.json").read_text())
    assert 100 * ours["all"]["hter"]["value"] == pytest.approx(theirs["hter"], abs=0.05)
    assert ours["all"]["flicker"]["value"] == pytest.approx(theirs["flicker"], abs=0.05)
    for name in ("onset", "release"):
        assert 1000 * ours["groups"]["studio"][name]["value"] == pytest.approx(theirs[f"{name}_ms"])
