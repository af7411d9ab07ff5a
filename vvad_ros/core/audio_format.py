"""What bare bytes of sound are, as ros-drivers' `AudioInfo` or a user's setting says."""

import re
from typing import NamedTuple

from vvad_ros.errors import VvadError

#: GStreamer's names, such as S16LE.
SAMPLE_FORMAT = re.compile(r"([SU])8|([SU])(16|24|32)([LB])E|(F)(32|64)([LB])E")


class AudioFormat(NamedTuple):
    """It has `AudioInfo`'s field names."""

    coding_format: str
    sample_format: str = ""
    sample_rate: int = 0
    channels: int = 0


def parse_audio_format(text: str) -> AudioFormat | None:
    match text.upper().replace(",", " ").split():
        case []:
            return None
        case ["MP3"]:
            return AudioFormat("mp3")
        case [name, rate, count] if SAMPLE_FORMAT.fullmatch(name) and (rate + count).isdecimal():
            return AudioFormat("wave", name, int(rate), int(count))
    raise VvadError(
        f"audio_format is {text!r}: write mp3, or the sample format, rate and channels, such as "
        "S16LE,16000,1"
    )
