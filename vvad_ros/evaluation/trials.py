"""Running the detector over labelled recordings, as they are and under stress."""

import math
import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from tqdm import tqdm

from vvad_ros.detector import SpeakingDetector
from vvad_ros.errors import GpuError, VvadError
from vvad_ros.evaluation.metrics import Summary, summarise, summarise_by
from vvad_ros.evaluation.scoring import Answers, Scored, score
from vvad_ros.evaluation.stress import STRESSES, Shoot, waved_photograph
from vvad_ros.labels.clip import Clip
from vvad_ros.media.source import Frame
from vvad_ros.runtime.networks import runtime_for
from vvad_ros.settings import Settings

_USUAL_FACE = 100  # pixels; stands in where no face was found


@dataclass
class Evaluation:
    settings: Settings
    results: list[Scored]
    faults: list[str]  # one for each recording that could not be read, and is not scored
    stresses: dict[str, Summary] = field(default_factory=dict)
    photograph: float = math.nan  # the share of frames in which a waved one speaks
    gpu_fault: str = ""  # why the CPU took over, if it did

    def __post_init__(self) -> None:
        self.overall = summarise(self.results)
        self.people = summarise_by(self.results, lambda result: result.clip.person)
        groups = summarise_by(self.results, lambda result: result.clip.group or "no group")
        self.groups = groups if len(groups) > 1 else {}


def evaluate(
    clips: Sequence[Clip], settings: Settings, stress: bool, on_fault: Callable[[str], None]
) -> Evaluation:
    runtime = runtime_for(settings)
    SpeakingDetector(settings, runtime)  # a bad model is not each recording's fault

    def watch(frames: Iterable[Frame]) -> tuple[Answers, float]:
        detector, rows, widths = SpeakingDetector(settings, runtime), [], []
        for frame in frames:
            result = detector.update(frame.picture, frame.time)
            rows.append((frame.time, result.speaking, result.probability, result.observable))
            widths += sorted(face.box.width for face in result.faces)[-1:]
        return Answers.of(rows), statistics.median(widths or [_USUAL_FACE])

    results, faults, photographs = [], [], []
    stressed: dict[str, list[Scored]] = {name: [] for name in STRESSES if stress}
    for number, clip in enumerate(tqdm(clips, "Evaluating", unit="clip", disable=None)):
        try:
            answers, face_width = watch(clip.frames())
        except GpuError:
            raise
        except VvadError as error:
            faults.append(str(error))
            on_fault(str(error))
            continue
        results.append(score(clip, answers, answers.seconds))
        shoot = Shoot(face_width, np.random.default_rng(number))
        for name, scores in stressed.items():
            worse, _ = watch(STRESSES[name](clip.open(), shoot))
            scores.append(score(clip, worse, answers.seconds))
        if stress:
            photographs.append(watch(waved_photograph(clip.open(), shoot))[0].speaking.mean())
    if not any(result.counted.any() for result in results):
        raise VvadError("nothing could be scored: give readable recordings of a second or more")
    summaries = {name: summarise(scores) for name, scores in stressed.items()}
    photograph = statistics.fmean(photographs or [math.nan])
    return Evaluation(settings, results, faults, summaries, photograph, runtime.fault)
