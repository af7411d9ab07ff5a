"""Reading and writing each kind of recording, with the installed libraries."""

import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from vvad_ros.audio.sound import make_sound
from vvad_ros.doctor.findings import FAULT, OK, Finding
from vvad_ros.fusion.listening import Listener
from vvad_ros.media.bag_writer import writing_bag
from vvad_ros.media.inputs import open_source
from vvad_ros.media.video_writer import VideoWriter
from vvad_ros.playback import Player, Setup
from vvad_ros.results import Speaking
from vvad_ros.runtime import cache
from vvad_ros.settings import Settings

_FRAMES = 10
_RATE = 48_000  # which must be resampled


def check() -> Iterator[Finding]:
    playback = Player(Setup(Settings(device="cpu"))).open(str(cache.require(cache.DEMO_CLIP)))
    with tempfile.TemporaryDirectory(prefix="vvad-") as folder:
        video, bag = Path(folder, "video.mp4"), Path(folder, "bag")
        with closing(VideoWriter(video)) as pictures, writing_bag(bag, with_inputs=True) as topics:
            for _, (frame, sounds) in zip(range(_FRAMES), playback.frames(), strict=False):
                pictures.write(frame.image, frame.time)
                topics.write(playback.judge(topics.as_stored(frame), sounds))
        for path in (video, bag):
            count = sum(1 for _ in open_source(str(path)))
            text = f"a {path.stem} of {_FRAMES} frames was written, and {count} were read back"
            yield Finding(OK if count == _FRAMES else FAULT, text)
    silence = make_sound(0, _RATE, 1, np.zeros(_RATE, np.int16))
    fused = Listener().update(Speaking(), 1.0, [silence])
    if fused.uses_audio and not fused.off_screen:
        yield Finding(OK, "the audio VAD and the fusion hear no voice in a second of silence")
    else:
        yield Finding(FAULT, "the audio VAD and the fusion misjudge a second of silence")
