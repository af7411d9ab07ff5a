"""The GPU's self-check: it must give the CPU's answers on scenes of the demo clip's real face."""

import math
import statistics
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from vvad_ros.core.geometry import Pose, separation
from vvad_ros.core.pictures import YUYV, Packed, Picture, Planar, as_picture, open_image
from vvad_ros.core.tables import counted
from vvad_ros.errors import VvadError, first_line
from vvad_ros.faces.detection import views_of
from vvad_ros.faces.track import MouthReading
from vvad_ros.faces.tracker import FaceTracker
from vvad_ros.runtime import cache
from vvad_ros.runtime.base import Runtime
from vvad_ros.runtime.faults import NotFinite, check_finite, device_fault
from vvad_ros.settings import Settings

FPS = 30

_CLIP_FRAMES = 120
_FIRST_FRAME = 50  # the man listens until the 62nd, and then talks
_FRAMES_APART = 25  # neighbours show other moments of the clip


def _grey(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def _planes(image: np.ndarray) -> list[np.ndarray]:
    """YUV 4:2:0."""
    height, width = image.shape[:2]
    rows = cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420)
    return [rows[:height], *rows[height:].reshape(2, height // 2, width // 2)]


def _yuyv(image: np.ndarray) -> Picture:
    y, u, v = _planes(image)
    chroma = np.dstack([u, v]).reshape(len(u), -1).repeat(2, axis=0)
    return Packed(np.dstack([y, chroma]), YUYV)


#: From BGR to each class of picture that cameras and files give the detector.
FORMATS: dict[str, Callable[[np.ndarray], Picture]] = {
    "BGR": as_picture,
    "grey": lambda image: as_picture(_grey(image)),
    "16-bit": lambda image: as_picture(_grey(image).astype(np.uint16) << 4),
    "YUYV": _yuyv,
    "NV12": lambda image: Planar(*_planes(image)),
    "JPEG": lambda image: open_image(cv2.imencode(".jpg", image)[1].tobytes()),
}


class DemoScene(NamedTuple):
    format: str
    width: int
    height: int
    faces: int
    frames: int

    def __str__(self) -> str:
        return f"{self.format} {self.width}x{self.height}, {counted(self.faces, 'face')}"

    def pictures(self, clip: list[np.ndarray]) -> Iterator[Picture]:
        return (FORMATS[self.format](self._image(clip, n)) for n in range(self.frames))

    def _image(self, clip: list[np.ndarray], number: int) -> np.ndarray:
        clip_height, clip_width = clip[0].shape[:2]
        rows = max(1, round(math.sqrt(self.faces * self.height / self.width)))
        columns = math.ceil(self.faces / rows)
        wide, tall = self.width // columns, self.height // rows
        scale = min(wide / clip_width, tall / clip_height)
        size = int(clip_width * scale), int(clip_height * scale)
        image = np.full((self.height, self.width, 3), 110, np.uint8)
        for face in range(self.faces):
            moment = (_FIRST_FRAME + number + _FRAMES_APART * face) % (2 * len(clip))
            source = clip[min(moment, 2 * len(clip) - 1 - moment)]  # back from the end, with no cut
            top, left = face // columns * tall, face % columns * wide
            image[top : top + size[1], left : left + size[0]] = cv2.resize(source, size)
        return image


def read_demo_clip() -> list[np.ndarray]:
    """Through OpenCV, so that checking a GPU needs no PyAV."""
    path = cache.require(cache.DEMO_CLIP)
    capture, frames = cv2.VideoCapture(str(path)), []
    while (image := capture.read()[1]) is not None:
        frames.append(image)
    if len(frames) != _CLIP_FRAMES:
        raise cache.damaged(path, f"OpenCV reads {len(frames)} of its {_CLIP_FRAMES} frames")
    return frames


#: Between them they run every graph of the GPU, and decode a JPEG at a reduced size.
START_SCENES = (DemoScene("JPEG", 640, 480, 1, 30), DemoScene("BGR", 640, 240, 3, 20))


class SeenFace(NamedTuple):
    pose: Pose
    reading: MouthReading | None


class SceneResult(NamedTuple):
    frames: list[list[SeenFace]]
    ids: int  # how many were given out
    detections: list[np.ndarray]  # both detectors' raw outputs, for the first image


class Differences(NamedTuple):
    """Of one runtime's answers from another's. All but the first are means over the scene."""

    detections: float  # the largest of their errors, relative to the output's length
    position: float  # of a mouth, in face widths
    probability: float
    opening: float
    covered: float


#: Half precision on one side and eight bits on the other stay several times below these.
LIMITS = Differences(detections=0.05, position=0.01, probability=0.05, opening=0.005, covered=0.05)


class Agreement(NamedTuple):
    differences: Differences | None  # `None` if they did not even follow the same faces
    fault: str  # empty if they agree


def self_check(gpu: Runtime, checkpoint: Path) -> str:
    """Why the GPU cannot be trusted with this model, or nothing. A pass is remembered.

    It also leaves an engine recorded and warm, for the detector to take.
    """
    if gpu.device == "cpu" or gpu.fault:
        return gpu.fault
    gpu.cpu.load_model(checkpoint)  # a model that the CPU cannot load is no fault of the GPU's
    try:
        if (reader := gpu.load_model(checkpoint)) is gpu.proven:
            return ""
        clip = read_demo_clip()
        for scene in START_SCENES:
            if fault := compare_devices(gpu, scene, clip, checkpoint).fault:
                return f"in its self-check, {fault}"
    except Exception as error:  # whatever stopped the check, the GPU has not passed it
        name = "" if isinstance(error, VvadError) else f"{type(error).__name__}: "
        return device_fault(error) or f"its self-check could not run: {name}{first_line(error)}"
    gpu.proven = reader
    return ""


def compare_devices(
    runtime: Runtime, scene: DemoScene, clip: list[np.ndarray], checkpoint: Path
) -> Agreement:
    try:
        expected = play(runtime.cpu, scene, clip, checkpoint)
    except NotFinite as error:
        return Agreement(None, f"{error.cause} on the CPU, so there is nothing to compare")
    if not any(face.reading for faces in expected.frames for face in faces):
        return Agreement(None, f"the CPU read no mouth in {scene}, so there is nothing to compare")
    found = play(runtime, scene, clip, checkpoint)
    if found.ids != expected.ids:
        return Agreement(None, f"it gave {found.ids} ids in {scene}, and the CPU {expected.ids}")
    pairs = []
    for number, (ours, theirs) in enumerate(zip(found.frames, expected.frames, strict=True)):
        if len(ours) != len(theirs):
            counts = f"{len(ours)} faces in frame {number} of {scene}, and the CPU {len(theirs)}"
            return Agreement(None, f"it followed {counts}")
        pairs += [(min(ours, key=lambda f: separation(f.pose, face.pose)), face) for face in theirs]
    differences = _differences(found, expected, pairs)
    for name, difference, limit in zip(Differences._fields, differences, LIMITS, strict=True):
        if difference > limit:
            fault = f"{name} differed from the CPU's by {difference:.3f} in {scene}"
            return Agreement(differences, f"{fault}, where {limit} is allowed")
    return Agreement(differences, "")


def play(
    runtime: Runtime, scene: DemoScene, clip: list[np.ndarray], checkpoint: Path
) -> SceneResult:
    settings, frames = Settings(max_faces=scene.faces), []
    engine = runtime.engine(owner=settings)  # so it is free again when this returns
    tracker = FaceTracker(engine)
    engine.set_model(runtime.load_model(checkpoint))
    # Either detector finds most faces alone, so tracking would not show that one is wrong.
    engine.set_image(next(scene.pictures(clip)))
    views = views_of(scene.width, scene.height)[:2]
    detections = [
        a for v in views for a in engine.run_network(v.detector, [v.place], v.size, False)()[0]
    ]
    check_finite("detector", *detections)
    for number, picture in enumerate(scene.pictures(clip)):
        mouths = tracker.update(picture, number / FPS, settings) or []
        frames.append([SeenFace(m.track.pose, m.track.reading) for m in mouths])
    return SceneResult(frames, tracker.next_id - 1, detections)


def _differences(
    found: SceneResult, expected: SceneResult, pairs: list[tuple[SeenFace, SeenFace]]
) -> Differences:
    nothing = MouthReading(0, 0, 0)
    readings = np.array([[(face.reading or nothing)[:3] for face in pair] for pair in pairs])
    detections = max(
        float(np.linalg.norm(ours - theirs) / np.linalg.norm(theirs))
        for ours, theirs in zip(found.detections, expected.detections, strict=True)
    )
    position = statistics.fmean(separation(ours.pose, theirs.pose) for ours, theirs in pairs)
    return Differences(detections, position, *abs(readings[:, 0] - readings[:, 1]).mean(axis=0))
