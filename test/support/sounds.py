"""Sound for tests. speech.opus is one synthetic sentence, made with eSpeak NG.

Its syllables were rearranged to fit the lips of the demo clip's man, if it begins at 1.87 s.
"""

from pathlib import Path

import av
import numpy as np

from vvad_ros.audio.sound import Sound

#: From a true sound to what a faulty microphone gives.
DEAD = {
    "muted": np.zeros_like,
    "dither": lambda sound: np.sign(sound) / 2**15,
    "stuck at a value": lambda sound: np.full_like(sound, 0.3),
    "stuck on a buffer": lambda sound: np.resize(sound[:1234], len(sound)),
    "NaN": lambda sound: sound * np.nan,
    "infinite": lambda sound: np.sign(sound + 1e-9) * np.inf,
}
CANCELLING = {
    "opposite phase": lambda sound: np.stack([sound, -sound], 1),
    "unequal and opposite": lambda sound: np.stack([sound, -0.98 * sound] * 2, 1),
    "one channel NaN": lambda sound: np.stack([sound * np.nan, sound], 1),
    "one channel stuck": lambda sound: np.stack([sound, np.ones_like(sound)], 1),
}


def speech(start, seconds, rate=16_000):
    """That many seconds of a quiet room, in which the sentence, 2.5 s long, begins at `start`."""
    resampler = av.AudioResampler("flt", "mono", rate)
    with av.open(str(Path(__file__).with_name("speech.opus"))) as file:
        frames = [out for frame in file.decode(audio=0) for out in resampler.resample(frame)]
    words = np.concatenate([np.zeros(round(start * rate)), *(f.to_ndarray()[0] for f in frames)])
    count = round(seconds * rate)
    room = np.random.default_rng(0).normal(0, 0.001, count)
    return (0.6 * np.pad(words, (0, count))[:count] + room).astype(np.float32)


def pieces(samples, rate=16_000, size=512, start=0.0):
    samples = samples.reshape(len(samples), -1)
    return [
        Sound(start + n / rate, rate, samples[n : n + size]) for n in range(0, len(samples), size)
    ]


def mp3(samples, rate=16_000):
    encoder = av.CodecContext.create("libmp3lame", "w")
    encoder.sample_rate, encoder.layout, encoder.format = rate, "mono", "fltp"
    frame = av.AudioFrame.from_ndarray(samples[None], "fltp", "mono")
    frame.sample_rate = rate
    return b"".join(map(bytes, [*encoder.encode(frame), *encoder.encode()]))
