"""Training and scoring every system on one set, in a folder that keeps each finished result."""

import dataclasses
import fcntl
import json
import sys
import tempfile
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from vvad_ros.core.crops import Crop
from vvad_ros.core.files import write_text
from vvad_ros.core.log import log, say
from vvad_ros.core.processes import map_in_processes
from vvad_ros.datasets.clip import Clip
from vvad_ros.datasets.corpus import read_folders
from vvad_ros.datasets.crop_store import saved_crops, scratch_crops
from vvad_ros.datasets.cutting import CropCutter
from vvad_ros.datasets.exposure import Exposure
from vvad_ros.errors import GpuError, VvadError
from vvad_ros.evaluation.columns import as_json
from vvad_ros.evaluation.evaluate import collect_answers
from vvad_ros.evaluation.metrics import summarise, summarise_by
from vvad_ros.models.architectures import ARCHITECTURES, DEFAULT, STIP, optional
from vvad_ros.models.checkpoint import DEFAULT_MODEL, describe_checkpoint
from vvad_ros.models.crnn import StreamingCrnn
from vvad_ros.offline.fingerprint import recording_fingerprint
from vvad_ros.offline.pipeline import Pipeline
from vvad_ros.papers.protocol import BY_PERSON, Trial, TrialResult, divide, trials
from vvad_ros.papers.report import Report
from vvad_ros.papers.settings import ComparisonSettings, PaperSettings
from vvad_ros.papers.train import Frames, Parts, make_learner, spread_out
from vvad_ros.runtime.cpu import OnnxRuntime
from vvad_ros.runtime.device import resolve_device
from vvad_ros.runtime.faults import reporting_gpu_faults
from vvad_ros.runtime.setup.export import export_onnx
from vvad_ros.settings import Settings, Setup, TrainingSettings
from vvad_ros.training.loop import ResumeFile

_TIMED = 100  # frames


@dataclass(frozen=True)
class Study:
    clips: Sequence[Clip]
    work: Path
    settings: ComparisonSettings
    paper: PaperSettings

    def begin(self) -> None:
        """Results are reused only for the same labels and options."""
        labels = repr(
            [(c.path.name, c.person, c.group, c.split, c.speech, c.unsure) for c in self.clips]
        )
        job = vars(self.settings) | vars(self.paper) | {"labels": zlib.crc32(labels.encode())}
        path, job = self.work / "job.json", job | {"folds": None, "device": None}
        if not path.exists():
            if self.work.exists() and any(self.work.iterdir()):
                raise VvadError(f"{self.work} holds other files: name a new folder")
            self.work.mkdir(parents=True, exist_ok=True)
            write_text(path, json.dumps(job, indent=1))
        earlier = json.loads(path.read_text())
        if others := [key for key in job if earlier.get(key) != job[key]]:
            raise VvadError(f"{self.work} was begun with other {', '.join(others)}: name a new one")

    def result(self, trial: Trial) -> TrialResult | None:
        path = self.work / f"{trial.name}.json"
        return json.loads(path.read_text()) if path.exists() else None

    def cut(self, crop: Crop) -> None:
        """Each clip is stored as a person of its own, so that a frame's clip is known."""
        if not (path := self._crops(crop)).exists():
            numbered = [dataclasses.replace(c, person=f"{n:09}") for n, c in enumerate(self.clips)]
            with scratch_crops(self.work, crop) as store:
                CropCutter(OnnxRuntime(), self.work).cut(numbered, store)
                store.save(path)

    def run_trial(self, trial: Trial) -> None:
        crop = crop_for(trial)
        with saved_crops(self._crops(crop), crop) as store:
            frames = Frames(store)
            division = divide(self.clips, trial.split, trial.fold, self.settings.seed)
            *parts, test = (np.flatnonzero(np.isin(frames.person, part)) for part in division)
            if not (len(parts[0]) and len(test := self._sample(frames, test))):
                raise VvadError(
                    f"too few mouths were followed to split by {trial.split}: add clips"
                )
            if trial.arch == DEFAULT:
                result, probabilities = self._ours(frames, test)
            else:
                result, probabilities = self._train(trial, frames, Parts(*parts), test)
            scored = frames.scored(test, probabilities, self.clips.__getitem__)
            groups = summarise_by(scored, lambda result: result.clip.group)
            result["all"] = as_json(summarise(scored))
            result["groups"] = {name: as_json(summary) for name, summary in groups.items()}
            if trial.usual and trial.split == BY_PERSON:
                result["milliseconds"] = self._time(trial, frames, test)
        write_text(self.work / f"{trial.name}.json", json.dumps(result, indent=1))
        self._checkpoint(trial).with_suffix(".resume").unlink(missing_ok=True)

    def _crops(self, crop: Crop) -> Path:
        return self.work / f"{crop.preprocessing['anchor']}.crops"

    def _checkpoint(self, trial: Trial) -> Path:
        return DEFAULT_MODEL if trial.arch == DEFAULT else self.work / f"{trial.name}.safetensors"

    def _sample(self, frames: Frames, test: np.ndarray) -> np.ndarray:
        groups = defaultdict(list)
        for frame in frames.scorable(test):
            groups[self.clips[frames.person[frame]].group].append(frame)
        most = self.settings.scored or len(test)
        return np.sort([f for group in groups.values() for f in spread_out(np.array(group), most)])

    def _train(
        self, trial: Trial, frames: Frames, parts: Parts, test: np.ndarray
    ) -> tuple[TrialResult, np.ndarray]:
        chosen = self.settings
        settings = TrainingSettings(
            trial.arch,
            chosen.steps,
            ARCHITECTURES[trial.arch].batch,
            seed=chosen.seed + trial.fold,
            device=chosen.device,
        )
        length = chosen.stip_window if trial.arch == STIP else trial.length
        learner = make_learner(settings, dataclasses.replace(self.paper, length=length))
        with (self.work / f".{trial.arch.partition('-encoder')[0]}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # or two jobs would work out the same embeddings
            learner.prepare(frames, self.work)
        facts = learner.fit(parts, ResumeFile(self._checkpoint(trial).with_suffix(".resume"), {}))
        if trial.usual:
            trained, tuned = (
                [recording_fingerprint(self.clips[n].path) for n in np.unique(frames.person[part])]
                for part in parts
            )
            exposure = Exposure().adding(trained, tuned)
            learner.model.save(self._checkpoint(trial), facts | exposure.facts())
        sizes = {"parameters": learner.model.count_parameters(), "frames": len(parts.training)}
        return facts | sizes, learner.predict(test)

    def _ours(self, frames: Frames, test: np.ndarray) -> tuple[TrialResult, np.ndarray]:
        """The shipped model, live, at the same frames."""
        pipeline, probabilities = Pipeline(Setup(Settings(device="cpu"))), np.zeros(len(test))
        for number in np.unique(frames.person[test]):
            answers, _ = collect_answers(self.clips[number].play(pipeline))
            rows = frames.person[test] == number
            times = frames.time[test[rows]]
            probabilities[rows] = np.interp(times, answers.time, answers.probability)
        weights = StreamingCrnn.load(DEFAULT_MODEL).state_dict().values()
        return {"parameters": sum(w.numel() for w in weights if w.ndim)}, probabilities

    def _time(self, trial: Trial, frames: Frames, test: np.ndarray) -> float:
        """The CPU milliseconds of the live step, for one face that is speaking."""
        architecture, checkpoint = ARCHITECTURES[trial.arch], self._checkpoint(trial)
        step = architecture.load(checkpoint)
        if architecture.network:
            with tempfile.TemporaryDirectory(dir=self.work) as folder:
                export_onnx(step, Path(folder, "step.onnx"))
                step = OnnxRuntime().open(Path(folder, "step.onnx"))
        size = describe_checkpoint(checkpoint)["architecture"]["state_size"]
        state, interval = np.zeros((1, size), np.float32), np.full((1, 1), 0.04, np.float32)
        first, (width, height) = test[frames.speaking[test].argmax()], architecture.crop.size
        crops = frames.crops(np.arange(first, first + _TIMED + 1) % frames.store.frames)
        crops = crops[:, :height, :width]  # ours has no store, and costs the same on any picture
        start = time.process_time()
        for number in range(_TIMED):
            _, state = step(np.ascontiguousarray(crops[None, number : number + 2]), interval, state)
        return 1000 * (time.process_time() - start) / _TIMED


def crop_for(trial: Trial) -> Crop:
    """Our own model runs on the clips, and needs a store only to be scored at the same frames."""
    return ARCHITECTURES["cnn3" if trial.arch == DEFAULT else trial.arch].crop


class ComparisonResult(NamedTuple):
    tables: str  # in Markdown; empty if no trial is finished
    finished: int
    trials: int
    errors: list[str]


def compare(
    data: Sequence[Path],
    work: Path,
    settings: ComparisonSettings | None = None,
    paper: PaperSettings | None = None,
    only: Sequence[str] = (),
    group: str = "studio",
    jobs: int = 1,
) -> ComparisonResult:
    """The folder `work` keeps the crops and each result, and the same call resumes there."""
    settings = settings or ComparisonSettings()
    settings = dataclasses.replace(settings, device=resolve_device(settings.device))
    optional("threadpoolctl")
    clips, every = read_folders(data), list(trials(settings.folds))
    for split in {trial.split for trial in every}:
        divide(clips, split, 0, settings.seed)  # it raises for a set that cannot be split
    study = Study(clips, work, settings, paper or PaperSettings())
    study.begin()

    wanted = [t for t in every if (t.arch in only or not only) and not study.result(t)]
    crops = list({crop.size: crop for crop in map(crop_for, wanted)}.values())
    errors = _work_through(study, crops, jobs) or _work_through(study, wanted, jobs)

    results, tables = {trial: result for trial in every if (result := study.result(trial))}, ""
    if results:
        report = Report(results, group)
        write_text(work / "tables.md", tables := report.text())
        report.plot(work / "error-and-cost.png")
    return ComparisonResult(tables, len(results), len(every), errors)


def _work_through(study: Study, tasks: Sequence[Crop | Trial], jobs: int) -> list[str]:
    errors = []
    with closing(map_in_processes(partial(_make_job, study), tasks, jobs)) as outcomes:
        for error in filter(None, outcomes):
            errors.append(error)
            log.error(error)
    return errors


def _make_job(study: Study) -> Callable[[Crop | Trial], str]:
    """On one thread, so that a budget of CPU time is not spent waiting for others."""
    torch.set_num_threads(1)
    optional("threadpoolctl:threadpool_limits")(1)

    def job(task: Crop | Trial) -> str:
        name = task.name if isinstance(task, Trial) else task.preprocessing["anchor"]
        say(f"Working on {name}", sys.stderr)
        try:
            with reporting_gpu_faults():
                if isinstance(task, Trial):
                    study.run_trial(task)
                else:
                    study.cut(task)
        except GpuError:
            raise
        except VvadError as error:
            return f"{name}: {error}"
        return ""

    return job
