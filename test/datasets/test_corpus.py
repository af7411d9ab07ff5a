import pytest

from vvad_ros.datasets.clip import Clip
from vvad_ros.datasets.corpus import of_split, read_corpus, write_corpus
from vvad_ros.errors import VvadError
from vvad_ros.settings import InputSettings

CLIPS = "file,person,split\na.mp4,ann,train\nb.mp4,bob,dev\n"
SPEECH = "file,start,end\na.mp4,0.5,1.25\nb.mp4,0,1\n"


def read(folder, clips=CLIPS, speech=SPEECH):
    (folder / "a.mp4").touch()
    for name, text in (("clips.csv", clips), ("speech.csv", speech)):
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return of_split(read_corpus(folder), "train")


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
    assert clips == [Clip(tmp_path / "a.mp4", "ann", [(0.5, 1.25)], split="train")]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"speech": "file,start,end\nc.mp4,0,1"}, "line 2: 'c.mp4' is not in clips.csv"),
        ({"speech": "file,start,end\na.mp4,0:01,2"}, "start is '0:01'"),
        ({"speech": "file,start,end\na.mp4,2,1"}, "swap them"),
        ({"speech": "file,start,end\na.mp4,0,5,1,5"}, "more cells than the header"),
        ({"speech": "file,start,end,label\na.mp4,0,1,maybe"}, "write speech, silent or unsure"),
        ({"speech": "file,start,end,x,y\na.mp4,0,1,320,240"}, "x is '320': write a share"),
        ({"speech": "file,start,end,x,y\na.mp4,0,1,0.5,"}, "y is ''"),
        (
            {"speech": "file,start,end,label\na.mp4,1,2,silent\na.mp4,0,5,speech"},
            "line 2: this silence overlaps speech",
        ),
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


def test_an_accent_matches_however_it_is_spelt(tmp_path):
    clips = "file,person,split\na.mp4,zoe\u0308,train\ne\u0308.mp4,x,dev"
    assert read(tmp_path, clips, "file,start,end\n\xeb.mp4,0,1")[0].person == "zo\xeb"


def test_a_corrected_label_takes_effect(tmp_path):
    speech = "file,start,end,label\na.mp4,0,1,Speech\na.mp4,1,2,SILENT\na.mp4,2,3,unsure\n"
    (clip,) = read(tmp_path, speech=speech)
    assert (clip.speech, clip.unsure) == ([(0, 1)], [(2, 3)])


@pytest.mark.parametrize("name", ["=cmd()", "#1", "zoë, 2nd", "-x"])
def test_written_labels_read_back_and_hold_no_formula(tmp_path, name):
    clip = Clip(
        tmp_path / f"{name}.mp4",
        name,
        speech=[(1, 2)],
        unsure=[(2.5, 3)],
        places={(1, 2): (0.25, 0.5)},
        inputs=InputSettings(topic="/eye"),
    )
    write_corpus(tmp_path, [clip], {})
    assert read_corpus(tmp_path) == [clip]
    cells = (tmp_path / "clips.csv").read_text().replace("\n", ",").split(",")
    assert not any(cell.startswith(("=", "-")) for cell in cells)
