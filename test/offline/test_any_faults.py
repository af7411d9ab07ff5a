"""Whatever mix of faults a robot has, no answer is confident and wrong for long."""

import functools
import tempfile
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import cameras, drivers
from support.drivers import FPS, START, USELESS_STAMPS, Replay
from support.sounds import CANCELLING, DEAD, speech
from vvad_ros.core.spans import stretches
from vvad_ros.faces.self_check import read_demo_clip

SUSTAINED = 0.4  # seconds
TALK, QUIET = (2.2, 3.5), (0.3, 1.7)  # the seconds of the clip in which neither is in doubt
CLOCKS = {
    "right": lambda t: START + t,
    "uptime": lambda t: 300 + t,
    "ahead": lambda t: START + t + 1.5,
    "a little ahead": lambda t: START + t + 0.5,
    "a little behind": lambda t: START + t - 0.6,
}
STAMPS = CLOCKS | USELESS_STAMPS
SOUNDS = {"right": lambda sound: sound} | DEAD | CANCELLING


def jpeg(image):
    return cv2.imencode(".jpg", image)[1]


#: From the images to what is sent, and the message that holds it.
TRANSPORTS = {
    "raw": (lambda images: images, drivers.raw),
    "glint": (lambda images: [cameras.infrared(i, glint=65535) for i in images], drivers.raw),
    "zstd": (lambda images: list(map(cameras.zstd, images)), "zstd"),
    "bayer": (lambda images: [jpeg(cameras.mosaic(i)) for i in images], "bayer_rggb8; jpeg"),
    "h264": (lambda images: [data for _, data in cameras.packets(images)], "h264"),
}


@functools.cache
def sent(talks, transport, frozen):
    clip = read_demo_clip()
    images = clip if talks else (clip[:50] + clip[48::-1] + clip[1:])[:120]
    if frozen:
        images = images[:frozen] + [images[frozen]] * 30 + images[frozen + 30 :]
    return TRANSPORTS[transport][0](images)


def among(names):
    return st.sampled_from(list(names))


@pytest.mark.parametrize("talks", [True, False])
@settings(max_examples=30)
@given(
    stamps=among(CLOCKS) | among(USELESS_STAMPS),
    transport=among(TRANSPORTS),
    frozen=among([0, 0, 20, 72]),
    resends=among([1, 1, 3]),
    sound=st.just("right") | among(SOUNDS),
    sound_stamps=among(CLOCKS) | among([*STAMPS, None]),
    info=among([True, True, False]),
)
def test_no_answer_is_confident_and_wrong_for_long(
    clip_path, talks, stamps, transport, frozen, resends, sound, sound_stamps, info
):
    message = TRANSPORTS[transport][1]
    if isinstance(message, str):
        message = functools.partial(drivers.compressed, text=message)
    images = drivers.camera(sent(talks, transport, frozen), STAMPS[stamps], message)
    samples = SOUNDS[sound](speech(1.85 if talks else 9, 4))
    rows = drivers.resent(images, resends) + drivers.microphone(
        samples, STAMPS.get(sound_stamps), info
    )
    with tempfile.TemporaryDirectory() as folder:
        played = Replay(drivers.record(Path(folder, "bag"), rows), audio=True)

    # The truth goes by when each image was recorded, whatever time the pipeline gave it.
    times = np.array([frame.recorded - START for frame in played.frames])
    talking = talks & (times > TALK[0]) & (times < TALK[1])
    quiet = (times > QUIET[0]) & (times < (QUIET[1] if talks else np.inf))
    speaking, observable, off_screen = (
        np.array([getattr(result, field) for result in played.results])
        for field in ("speaking", "observable", "off_screen")
    )
    silenced = talking & ~speaking & observable
    disowned = (talking | quiet) & off_screen & (observable | (not talks))
    for wrong in (silenced, disowned, quiet & speaking):
        assert all(times[b - 1] - times[a] + 1 / FPS < SUSTAINED for a, b in stretches(wrong))
    assert len(set((times[observable] * FPS + 0.1).astype(int))) > 75  # or "can't tell" would pass
