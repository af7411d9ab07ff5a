import io

from vvad_ros.offline.speech_log import SpeechLog
from vvad_ros.offline.writers import text
from vvad_ros.results import Box, Face, Speaking


def history(name, *lines):
    """At 10 fps, a line for each face: S speaking, . silent, ? can't tell, space absent."""
    result = SpeechLog(name)
    for number, marks in enumerate(zip(*lines, strict=True)):
        faces = [
            Face(key, mark == "S", 0.5, mark != "?", Box(0, 0, 1, 1))
            for key, mark in enumerate(marks, start=1)
            if mark != " "
        ]
        result.add(number / 10, Speaking(tuple(faces)))
    return result


def written(write, *histories):
    file = io.StringIO()
    write(file, histories)
    return file.getvalue().splitlines()


def test_summary():
    assert text.summary(history("a.mp4", ".SS..SSS", "  ???.. ")).splitlines() == [
        "a.mp4: 8 frames, 0.8 s, 2 faces",
        "  face 1: spoke 0.5 of 0.8 s, at 0.1-0.3, 0.5-0.8",
        "  face 2: spoke 0.0 of 0.5 s (can't tell for 0.3 s)",
    ]


def test_csv_keeps_a_name_from_becoming_a_formula():
    assert written(text.write_csv, history("=1+1,.mp4", ".SS.", "..SS")) == [
        "source,face,start,end",
        '"./=1+1,.mp4",1,0.100,0.300',
        '"./=1+1,.mp4",2,0.200,0.400',
    ]


def test_rttm_has_ten_fields_and_tells_recordings_apart():
    histories = [history(name, ".SS.") for name in ("x/my talk.mp4", "x/a.mp4", "y/a.mp4")]
    assert written(text.write_rttm, *histories) == [
        f"SPEAKER {name} 1 0.100 0.200 <NA> <NA> face1 <NA> <NA>"
        for name in ("my_talk", "x/a.mp4", "y/a.mp4")
    ]
