"""Results as text: JSON Lines records, the summary, and CSV or RTTM segments."""

import csv
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

from vvad_ros.core.names import path_to_cell, printable
from vvad_ros.core.tables import counted
from vvad_ros.media.source import Frame
from vvad_ros.offline.speech_log import SpeechLog, speaker_name
from vvad_ros.results import CANT_TELL, OFF_SCREEN, SPEAKING, Fused, Speaking

_LISTED_SPANS = 8
_FUSED_FIELDS = ("off_screen", "uses_video", "uses_audio", "audio_offset")


def json_record(source: str, frame: Frame, result: Speaking) -> str:
    faces = [
        {key: round(v, 4) if isinstance(v, float) else v for key, v in face.fields.items()}
        for face in result.faces
    ]
    fused = _FUSED_FIELDS if isinstance(result, Fused) else ()
    return json.dumps(
        {
            "source": source,
            "frame": frame.number,
            "time": frame.time,
            "speaking": result.speaking,
            "probability": round(result.probability, 4),
            "observable": result.observable,
            **{key: getattr(result, key) for key in fused},
            "faces": faces,
        }
    )


def summary(speech_log: SpeechLog) -> str:
    faces = speech_log.by_face()
    lines = [
        f"{printable(speech_log.name)}: {counted(speech_log.frames, 'frame')}, "
        f"{speech_log.duration:.1f} s, {counted(len(faces.keys() - {OFF_SCREEN}), 'face')}"
    ]
    for face, spans in faces.items():
        speech = [span for span in spans if span.state == SPEAKING]
        seen = sum(span.duration for span in spans)
        hidden = sum(span.duration for span in spans if span.state == CANT_TELL)
        line = f"  {speaker_name(face)}: spoke {sum(span.duration for span in speech):.1f}"
        line += " s" if face == OFF_SCREEN else f" of {seen:.1f} s"
        if hidden >= min(0.25, seen):
            line += f" (can't tell for {hidden:.1f} s)"
        if speech:
            line += ", at " + ", ".join(
                f"{s.start:.1f}-{s.end:.1f}" for s in speech[:_LISTED_SPANS]
            )
        if len(speech) > _LISTED_SPANS:
            line += f" and {len(speech) - _LISTED_SPANS} more"
        lines.append(line)
    return "\n".join(lines)


def write_csv(file: TextIO, speech_logs: Sequence[SpeechLog]) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["source", "face", "start", "end"])
    for speech_log in speech_logs:
        name = path_to_cell(speech_log.name)
        writer.writerows(
            [name, s.face, f"{s.start:.3f}", f"{s.end:.3f}"] for s in speech_log.speech()
        )


def write_rttm(file: TextIO, speech_logs: Sequence[SpeechLog]) -> None:
    """A recording is named by its stem, or by its path where stems would clash."""
    stems = [Path(speech_log.name).stem for speech_log in speech_logs]
    for speech_log, stem in zip(speech_logs, stems, strict=True):
        name = re.sub(r"\s", "_", stem if stem and stems.count(stem) == 1 else speech_log.name)
        for span in speech_log.speech():
            times = f"{span.start:.3f} {span.duration:.3f}"
            speaker = speaker_name(span.face).replace(" ", "")
            print(f"SPEAKER {printable(name)} 1 {times} <NA> <NA> {speaker} <NA> <NA>", file=file)


SEGMENT_WRITERS = {".csv": write_csv, ".rttm": write_rttm}
