import shutil
from pathlib import Path

import pytest

from vvad_ros.errors import VvadError
from vvad_ros.offline.checking.own_rows import rows_about


@pytest.fixture(autouse=True)
def tree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("data/mon/cam.mp4", "data/tue/cam.mp4", "data/cam.mp4", "data/bag/bag_0.mcap"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(name)
    Path("data/bag/metadata.yaml").write_text("rosbag2")
    shutil.copy("data/mon/cam.mp4", "copy.mp4")
    Path("site").mkdir()


def chosen(recording, *sources, table="site/a.csv"):
    rows = [f"{source},{number},9" for number, source in enumerate(sources)]
    Path(table).write_text("\n".join(["source,start,end", *rows]))
    return [int(row.cells["start"]) for row in rows_about(Path(recording), Path(table))]


@pytest.mark.parametrize(
    ("recording", "sources", "rows"),
    [
        ("data/tue/cam.mp4", ["data/mon/cam.mp4", "./data/mon/../tue/cam.mp4"], [1]),
        ("data/tue/cam.mp4", ["../data/mon/cam.mp4", "../data/tue/cam.mp4"], [1]),
        ("data/tue/cam.mp4", ["cam.mp4", "mon/cam.mp4", "tue/cam.mp4"], [2]),
        ("data/tue/cam.mp4", ["/old/mon/cam.mp4", "D:\\tue\\cam.mp4"], [1]),
        ("data/tue/cam.mp4", ["/old/cam.mp4", ""], [0, 1]),
        ("data/tue/cam.mp4", ["", ""], [0, 1]),
        ("copy.mp4", ["data/mon/cam.mp4", "data/tue/cam.mp4"], [0]),
        ("data/bag/metadata.yaml", ["/old/bag/"], [0]),
        ("data/bag/bag_0.mcap", ["data/bag", "data/cam.mp4"], [0]),
    ],
)
def test_a_recording_gets_its_own_rows_however_it_is_named(recording, sources, rows):
    assert chosen(recording, *sources) == rows


@pytest.mark.parametrize(
    ("sources", "cause"),
    [
        (["other.mp4"], "about another recording, other.mp4"),
        (["data/mon/cam.mp4"], "about another recording"),
        (["mon/cam.mp4"], "about another recording"),
        (["data/mon/cam.mp4", "data/bag"], "about several recordings, and has no row"),
        (["/a/cam.mp4", "/b/cam.mp4"], "several recordings that could be"),
        (["data/tue/cam.mp4", "data/bag", ""], "line 4: it names no recording"),
    ],
)
def test_it_never_gets_anothers(sources, cause):
    with pytest.raises(VvadError, match=cause):
        chosen("data/tue/cam.mp4", *sources)


def test_a_labelled_folder_knows_its_silent_recordings():
    Path("site/clips.csv").write_text("file,person\n../data/mon/cam.mp4,a\n../data/tue/cam.mp4,b")
    assert chosen("data/tue/cam.mp4", "../data/mon/cam.mp4", table="site/speech.csv") == []
    with pytest.raises(VvadError, match="has no row"):
        chosen("data/cam.mp4", table="site/speech.csv")
