"""Bags as drivers with any fault would fill them. A row is a topic, a time of recording and a
message."""

import numpy as np
import pytest
from rosbags import rosbag2

from support.interfaces import typestore
from vvad_ros.media.inputs import open_source
from vvad_ros.offline.pipeline import Pipeline
from vvad_ros.settings import FusionSettings, InputSettings, Settings, Setup

STORE = typestore("ros_drivers", "foxglove", "ffmpeg")
START, FPS = 1_700_000_000.0, 30

#: A stamp in seconds, for an image that is taken `t` seconds in.
USELESS_STAMPS = {
    "all zero": lambda t: 0,
    "every other zero": lambda t: 0 if round(t * FPS) % 2 else 60 + t,
    "constant": lambda t: START,
    "whole seconds": lambda t: START + int(t),
    "tenths": lambda t: START + round(t, 1),
    "microseconds as nanoseconds": lambda t: START + int(t) + t % 1 / 1e3,
    "milliseconds as nanoseconds": lambda t: START + int(t) + t % 1 / 1e6,
    "a tenth as fast": lambda t: 50 + t / 10,
    "milliseconds as seconds": lambda t: 1000 * (50 + t),
    "a count of frames": lambda t: 1 + round(t * FPS),
    "backwards": lambda t: START - t,
    "shuffled": lambda t: START + t + 0.1 * (round(t * FPS) % 3),
}


def make(kind, *fields):
    return STORE.types[kind.replace("/", "/msg/")](*fields)


def header(stamp, camera="camera"):
    seconds, microseconds = divmod(round(stamp * 1e6), 10**6)
    time = make("builtin_interfaces/Time", seconds, 1000 * microseconds)
    return make("std_msgs/Header", time, camera)


def octets(data):
    return np.frombuffer(data if isinstance(data, bytes) else data.tobytes(), np.uint8)


def raw(header, pixels):
    encoding = "bgr8" if pixels.ndim == 3 else f"mono{8 * pixels.itemsize}"
    sizes = *pixels.shape[:2], encoding, 0, pixels[0].nbytes
    return make("sensor_msgs/Image", header, *sizes, octets(pixels))


def compressed(header, data, text):
    return make("sensor_msgs/CompressedImage", header, text, octets(data))


def foxglove(header, data, text):
    return make("foxglove_msgs/CompressedVideo", header.stamp, header.frame_id, octets(data), text)


def ffmpeg(header, data, text):
    fields = 176, 144, text, 0, 0, False, octets(data)
    return make("ffmpeg_image_transport_msgs/FFMPEGPacket", header, *fields)


def camera(items, stamp=lambda t: START + t, message=raw, delay=0.0, name="camera"):
    return [
        ("/image_raw", START + n / FPS + delay, message(header(stamp(n / FPS), name), item))
        for n, item in enumerate(items)
    ]


def microphone(sound, stamp=lambda t: START + t, info=True, size=320, delay=0.0):
    """Floats at 16 kHz. With no `stamp`, it is bare `AudioData`."""
    samples = sound.astype("<f4").reshape(len(sound), -1)
    about = make("audio_common_msgs/AudioInfo", samples.shape[1], 16_000, "F32LE", 0, "wave")
    rows = [("/audio_info", START, about)] if info else []
    for first in range(0, len(samples), size):
        message = make("audio_common_msgs/AudioData", octets(samples[first : first + size]))
        if stamp:
            stamped = header(stamp(first / 16_000)), message
            message = make("audio_common_msgs/AudioDataStamped", *stamped)
        rows.append(("/audio", START + (first + size) / 16_000 + delay, message))
    return rows


def resent(rows, times=3):
    return [(topic, time + n / 120, message) for topic, time, message in rows for n in range(times)]


def record(path, rows, storage=rosbag2.StoragePlugin.MCAP, idle=()):
    """`idle` names raw image topics that were advertised, and sent nothing."""
    with rosbag2.Writer(path, version=9, storage_plugin=storage) as writer:
        for topic in idle:
            writer.add_connection(topic, "sensor_msgs/msg/Image", typestore=STORE)
        topics = {}
        for topic, time, message in sorted(rows, key=lambda row: row[1]):
            kind = message.__msgtype__
            if topic not in topics:
                topics[topic] = writer.add_connection(topic, kind, typestore=STORE)
            data = STORE.serialize_cdr(message, kind)
            writer.write(topics[topic], 1000 * round(time * 1e6), data)
    return path


class Replay:
    """What the pipeline says of a bag."""

    def __init__(self, path, audio=False, audio_offset=0.0, **inputs):
        fusion = FusionSettings(audio_offset=audio_offset)
        setup = Setup(Settings(device="cpu"), InputSettings(**inputs), audio, fusion=fusion)
        playback = Pipeline(setup).play(open_source(str(path), setup.inputs))
        self.frames, self.results = zip(*((r.frame, r.result) for r in playback), strict=True)
        self.times = np.array([frame.time for frame in self.frames])
        self.warnings = list(playback.warnings())
        self.ids = {face.id for result in self.results for face in result.faces}

    def share(self, field, start=0.0, end=np.inf):
        flags = np.array([getattr(result, field) for result in self.results])
        return flags[(self.times >= start) & (self.times < end)].mean()

    def assert_right(self):
        """For the demo clip: the man listens, and then talks."""
        assert self.ids == {1}
        assert (self.times[0], self.times[-1]) == (0, pytest.approx(119 / FPS, abs=0.15))
        assert self.share("observable", 0.3) > 0.95
        assert self.share("speaking", 0.3, 1.6) == 0
        assert self.share("speaking", 2.3, 3.5) > 0.85
