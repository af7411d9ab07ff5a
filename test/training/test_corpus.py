import pytest

from vvad_ros.errors import VvadError
from vvad_ros.training.corpus import Clip, read_corpus

CLIPS = "file,person,split\na.mp4,ann,train\nb.mp4,bob,dev\n"
SPEECH = "file,start,end\na.mp4,0.5,1.25\nb.mp4,0,1\n"


def read(folder, clips=CLIPS, speech=SPEECH):
    (folder / "a.mp4").touch()
    for name, text in (("clips.csv", clips), ("speech.csv", speech)):
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_corpus(folder)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(",", ";").replace("0.5", "0,5"),
        lambda text: text.replace(",", "\t"),
        lambda text: text.replace(",", " , "),
        lambda text: text.replace("file", "File").replace("train", "TRAIN").replace("ann", "Ann"),
        lambda text: "My labels\n\n" + text.replace("\n", "\n,,\n"),
    ],
)
def test_files_as_people_save_them_give_the_train_split(tmp_path, saved):
    clips = read(tmp_path, saved(CLIPS), saved(SPEECH))
    assert clips == [Clip(tmp_path / "a.mp4", "ann", [(0.5, 1.25)])]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"speech": "file,start,end\nc.mp4,0,1"}, "line 2: 'c.mp4' is not in clips.csv"),
        ({"speech": "file,start,end\na.mp4,0:01,2"}, "start is '0:01'"),
        ({"speech": "file,start,end\na.mp4,2,1"}, "swap them"),
        ({"speech": "file,start,end\na.mp4,0,5,1,5"}, "more cells than the header"),
        ({"speech": SPEECH.encode("utf-16")}, "save it as CSV UTF-8"),
        ({"clips": "name,who\na.mp4,ann"}, "no header line with the columns file, person"),
        ({"clips": CLIPS + "a.mp4,ann,train"}, "listed twice"),
        ({"clips": CLIPS + "c.mp4,cy,train"}, "c.mp4 does not exist"),
        ({"clips": CLIPS + "c.mp4,cy,"}, "is empty"),
        ({"clips": CLIPS.replace("train", "dev")}, "no clip whose split is train"),
    ],
)
def test_faults_are_named(tmp_path, files, cause):
    with pytest.raises(VvadError, match=cause):
        read(tmp_path, **files)
