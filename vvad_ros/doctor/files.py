"""The model cache, and reading and writing each kind of recording."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from vvad_ros.audio.sound import make_sound
from vvad_ros.doctor.findings import FAULT, NOTE, OK, Finding
from vvad_ros.fusion.listening import Listener
from vvad_ros.media.inputs import open_source
from vvad_ros.offline.run import Outputs, run
from vvad_ros.results import Speaking
from vvad_ros.runtime import cache
from vvad_ros.runtime.setup.provision import ASSETS, conversions
from vvad_ros.settings import Settings, Setup

_RATE = 48_000  # which must be resampled


def check_cache() -> Iterator[Finding]:
    folder = cache.folder()
    bad = [asset.name for asset in ASSETS if not asset.is_cached()]
    bad += [path.name for path in conversions() if not path.is_file()]
    if bad:
        yield Finding(FAULT, f"{folder} lacks a sound copy of {', '.join(bad)}: run `vvad setup`")
        return
    yield Finding(OK, f"{folder} holds every model, and each download has its SHA-256")
    if not os.access(folder, os.W_OK):
        yield Finding(NOTE, "it is read-only, so no checkpoint of your own can be converted")


def check_recordings() -> Iterator[Finding]:
    clip = cache.require(cache.DEMO_CLIP)
    with tempfile.TemporaryDirectory(prefix="vvad-") as folder:
        video, bag = Path(folder, "video.mp4"), Path(folder, "bag")
        outputs = Outputs(video=video, bag=bag, bag_inputs=True)
        (result,) = run([clip], outputs, Setup(Settings(device="cpu")))
        if result.error:
            raise result.error
        written = result.speech_log.frames
        for path in (video, bag):
            count = sum(1 for _ in open_source(str(path)))
            text = f"a {path.stem} of {written} frames was written, and {count} were read back"
            yield Finding(OK if count == written else FAULT, text)
    silence = make_sound(0, _RATE, 1, np.random.default_rng(0).normal(0, 0.001, _RATE))
    fused = Listener().update(Speaking(), 1.0, [silence])
    if fused.uses_audio and not fused.off_screen:
        yield Finding(OK, "the audio VAD and the fusion hear no voice in a second of silence")
    else:
        yield Finding(FAULT, "the audio VAD and the fusion misjudge a second of silence")
