"""Worse cameras, made from a recording's own frames."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from vvad_ros.core.clock import Tick, tick_between
from vvad_ros.core.pictures import as_picture
from vvad_ros.media.source import Frame

_DROPPED_SHARE = 0.2
_SMALL_FACE = 48  # pixels
_DIM_GAIN, _DIM_NOISE = 0.3, 5.0  # the noise is in grey levels, on each channel
_INFRARED_TONES = (40 + 200 * np.linspace(0, 1, 256) ** 0.7).astype(np.uint8)
_SHAKE, _SHAKE_DEGREES, _SHAKE_HZ = 0.04, 1.5, (1.0, 8.0)  # deviations; the first in face widths
_PAN, _PAN_SECONDS, _PAN_EVERY = 2.0, 0.25, 1.0  # face widths each way, and how quickly and often
_EXPOSURE = 1 / 60
_ROLL_DEGREES = 30
_JPEG_QUALITY = 30
_WAVE, _WAVE_DEGREES, _WAVE_TILT, _WAVE_HZ = 0.15, 6.0, 0.08, (0.3, 2.5)
_WAVE_ROOM = 0.4  # face widths of grey around the print, so that it stays in view
_WAVE_SECONDS, _WAVE_FPS, _WAVE_NOISE = 3.0, 30, 2.0


class StressContext(NamedTuple):
    """What a stress needs to know of one recording."""

    face_width: float  # pixels
    random: np.random.Generator


Stress = Callable[[Iterable[Frame], StressContext], Iterator[Frame]]


def _at_rate(fps: int, frames: Iterable[Frame], context: StressContext) -> Iterator[Frame]:
    """Each tick takes the nearest frame, so a rate above the recording's repeats some."""
    tick, last = 0, None
    for frame in frames:
        if last is None or tick_between(last.time, frame.time) is Tick.JUMP:
            tick, last = math.ceil(frame.time * fps), frame
        while (time := tick / fps) <= frame.time + 1e-4:
            nearest = last if time - last.time < frame.time - time else frame
            yield Frame(tick, time, nearest.picture)
            tick += 1
        last = frame


def _dropped(frames: Iterable[Frame], context: StressContext) -> Iterator[Frame]:
    return (frame for frame in frames if context.random.random() >= _DROPPED_SHARE)


def _each(change: Callable[[np.ndarray, StressContext], np.ndarray]) -> Stress:
    return lambda frames, context: (_showing(f, change(f.image, context)) for f in frames)


def _showing(frame: Frame, image: np.ndarray) -> Frame:
    return frame._replace(picture=as_picture(image))


def _small(image: np.ndarray, context: StressContext) -> np.ndarray:
    scale = min(_SMALL_FACE / context.face_width, 1)
    return cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def _noisy(image: np.ndarray, gain: float, noise: float, context: StressContext) -> np.ndarray:
    grain = np.empty(image.shape, np.int16)
    cv2.setRNGSeed(int(context.random.integers(2**31)))
    cv2.randn(grain.reshape(-1), np.zeros(1), np.array([noise]))
    return cv2.addWeighted(image, gain, grain, 1, 0, dtype=cv2.CV_8U)


def _dim(image: np.ndarray, context: StressContext) -> np.ndarray:
    return _noisy(image, _DIM_GAIN, _DIM_NOISE, context)


def _infrared(image: np.ndarray, context: StressContext) -> np.ndarray:
    """In red light, as in near infrared, skin is pale and lips barely differ from it."""
    red = image[..., 2] if image.ndim == 3 else image
    return cv2.LUT(cv2.GaussianBlur(red, (3, 3), 0.7), _INFRARED_TONES)


def _jpeg(image: np.ndarray, context: StressContext) -> np.ndarray:
    _, data = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])
    return np.asarray(cv2.imdecode(data, cv2.IMREAD_UNCHANGED))


def _rolled(image: np.ndarray, context: StressContext) -> np.ndarray:
    """The picture grows to keep its corners, so that no face is turned out of it."""
    margin = round(max(image.shape[:2]) * math.sin(math.radians(_ROLL_DEGREES)) / 2.5)
    padded = cv2.copyMakeBorder(image, margin, margin, margin, margin, cv2.BORDER_REPLICATE)
    return _moved(padded, 0j, _ROLL_DEGREES)


def _shaken(frames: Iterable[Frame], context: StressContext) -> Iterator[Frame]:
    sway = _sway(_SHAKE_HZ, context)
    for frame in frames:
        x, y, turn, *_ = sway(frame.time)
        shift = complex(x, y) * _SHAKE * context.face_width
        yield _showing(frame, _moved(frame.image, shift, turn * _SHAKE_DEGREES))


def _panned(frames: Iterable[Frame], context: StressContext) -> Iterator[Frame]:
    """A head that looks left and right. The view is widened, so that the face stays in it."""
    reach, phase = round(_PAN * context.face_width), context.random.uniform(0, 2 * _PAN_EVERY)

    def left(time: float) -> float:
        turns, since = divmod(time + phase, _PAN_EVERY)
        share = (1 - math.cos(math.pi * min(since / _PAN_SECONDS, 1))) / 2
        return reach * (1 - share if turns % 2 else share)

    for frame in frames:
        wide = cv2.copyMakeBorder(
            frame.image, 0, 0, 0, reach, cv2.BORDER_CONSTANT, value=(110,) * 3
        )
        start, end = left(frame.time), left(frame.time + _EXPOSURE)
        smear = 2 * round(abs(end - start) / 2) + 1
        yield _showing(frame, cv2.blur(_moved(wide, complex(start), 0), (smear, 1)))


def waved_photograph(frames: Iterable[Frame], context: StressContext) -> Iterator[Frame]:
    """The first frame as a print in someone's hand: swung, turned and tilted."""
    room = round(_WAVE_ROOM * context.face_width)
    image = cv2.copyMakeBorder(
        next(iter(frames)).image, room, room, room, room, cv2.BORDER_CONSTANT, value=(110,) * 3
    )
    sway = _sway(_WAVE_HZ, context)
    for number in range(round(_WAVE_SECONDS * _WAVE_FPS)):
        x, y, turn, yaw, pitch = sway(number / _WAVE_FPS)
        shift = complex(x, y) * _WAVE * context.face_width
        tilt = complex(yaw, pitch) * _WAVE_TILT / context.face_width
        moved = _moved(image, shift, turn * _WAVE_DEGREES, tilt)
        yield Frame(number, number / _WAVE_FPS, as_picture(_noisy(moved, 1, _WAVE_NOISE, context)))


def _sway(band: tuple[float, float], context: StressContext) -> Callable[[float], np.ndarray]:
    """Five smooth signals of time, each with a deviation of 1, stronger at their low end."""
    rates = context.random.uniform(*band, (5, 4))
    phases = context.random.uniform(0, 2 * math.pi, rates.shape)
    sizes = math.sqrt(2) / rates / np.linalg.norm(1 / rates, axis=1, keepdims=True)
    return lambda time: (sizes * np.sin(2 * math.pi * rates * time + phases)).sum(axis=1)


def _moved(image: np.ndarray, shift: complex, degrees: float, tilt: complex = 0j) -> np.ndarray:
    height, width = image.shape[:2]
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    motion = [[cos, sin, shift.real], [-sin, cos, shift.imag], [tilt.real, tilt.imag, 1]]
    centre = np.array([[1, 0, width / 2], [0, 1, height / 2], [0, 0, 1]])
    matrix = centre @ np.array(motion) @ np.linalg.inv(centre)
    return cv2.warpPerspective(image, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)


STRESSES: dict[str, Stress] = {
    **{f"{fps} fps": partial(_at_rate, fps) for fps in (10, 15, 30, 60)},
    f"{_DROPPED_SHARE:.0%} of frames dropped": _dropped,
    f"{_SMALL_FACE}-pixel faces": _each(_small),
    "dim, noisy light": _each(_dim),
    "infrared-like grey": _each(_infrared),
    "camera shake": _shaken,
    "quick pans, with blur": _panned,
    f"{_ROLL_DEGREES} degrees of roll": _each(_rolled),
    f"JPEG quality {_JPEG_QUALITY}": _each(_jpeg),
}
