"""Running the detector over labelled recordings, as they are and under stress."""

import json
import math
import statistics
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from vvad_ros.core.files import check_destinations, check_suffix, write_text
from vvad_ros.core.log import log
from vvad_ros.datasets.clip import Clip
from vvad_ros.datasets.corpus import files_of, of_split, read_folders
from vvad_ros.errors import GpuError, VvadError
from vvad_ros.evaluation.columns import evaluation_json
from vvad_ros.evaluation.metrics import Evaluation, summarise
from vvad_ros.evaluation.scoring import Answers, Scored, score
from vvad_ros.evaluation.selection import select
from vvad_ros.evaluation.stress import STRESSES, Stress, StressContext, waved_photograph
from vvad_ros.models.checkpoint import model_path
from vvad_ros.offline.pipeline import Pipeline, Playback, model_files
from vvad_ros.settings import Settings, Setup

_USUAL_FACE = 100  # pixels; stands in where no face was found


def evaluate(
    data: Sequence[Path],
    settings: Settings | None = None,
    split: str = "",
    stress: bool = False,
    json_file: Path | None = None,
    html_file: Path | None = None,
    include_trained: bool = False,
) -> Evaluation:
    """Measure a model on labelled folders. No `split` means every clip that is not for training.

    The recordings and the people that the model trained on are left out, unless `include_trained`.
    """
    setup, listed = Setup(settings or Settings()), read_folders(data)
    clips = of_split(listed, split)
    check_suffix("--report", html_file, (".html", ".htm"))
    check_destinations([html_file, json_file], [*files_of(data, listed), *model_files(setup)])
    pipeline = Pipeline(setup)
    selection = select(clips, listed, model_path(setup.detector.model), include_trained)
    for note in selection.notes:
        log.warning(note)

    evaluation = _measure(selection.clips, pipeline, stress)
    evaluation.left_out, evaluation.notes = selection.left_out, selection.notes
    if json_file:
        write_text(json_file, json.dumps(evaluation_json(evaluation), indent=1) + "\n")
    if html_file:
        from vvad_ros.evaluation.report import html_report  # matplotlib is slow to load

        names = ", ".join(folder.resolve().name for folder in data)
        write_text(html_file, html_report(evaluation, f"vvad eval: {names}"))
    return evaluation


def _measure(clips: Sequence[Clip], pipeline: Pipeline, stress: bool) -> Evaluation:
    def under(change: Stress, clip: Clip, context: StressContext) -> Answers:
        return collect_answers(pipeline.play(clip.open(), lambda f: change(f, context)))[0]

    results, faults, photographs = [], [], []
    stressed: dict[str, list[Scored]] = {name: [] for name in STRESSES if stress}
    for number, clip in enumerate(tqdm(clips, "Evaluating", unit="clip", disable=None)):
        try:
            answers, face_width = collect_answers(playback := clip.play(pipeline))
        except GpuError:
            raise
        except VvadError as error:
            faults.append(str(error))
            log.error(error)
            continue
        for note in playback.source.notes:
            log.warning(f"{clip.path}: {note}")
        results.append(score(clip, answers, answers.seconds))
        context = StressContext(face_width, np.random.default_rng(number))
        for name, scores in stressed.items():
            worse = under(STRESSES[name], clip, context)
            scores.append(score(clip, worse, answers.seconds))
        if stress:
            photographs.append(under(waved_photograph, clip, context).speaking.mean())
    if not any(result.counted.any() for result in results):
        raise VvadError("nothing could be scored: give readable recordings of a second or more")
    summaries = {name: summarise(scores) for name, scores in stressed.items()}
    photograph, settings = statistics.fmean(photographs or [math.nan]), pipeline.setup.detector
    return Evaluation(settings, results, faults, summaries, photograph, pipeline.gpu_fault)


def collect_answers(playback: Playback) -> tuple[Answers, float]:
    """Also returns the usual width of the largest face."""
    rows, widths = [], []
    for frame, *_, result in playback:
        rows.append((frame.time, result.speaking, result.probability, result.observable))
        if result.faces:
            widths.append(max(face.box.width for face in result.faces))
    return Answers.of(rows), statistics.median(widths or [_USUAL_FACE])
