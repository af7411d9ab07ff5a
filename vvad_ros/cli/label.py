"""`vvad label`."""

import argparse
import itertools
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tqdm import tqdm

from vvad_ros.cli.arguments import settings_from
from vvad_ros.cli.destinations import check_destinations
from vvad_ros.cli.main import report, warn
from vvad_ros.detector import SpeakingDetector
from vvad_ros.errors import GpuError, VvadError
from vvad_ros.labels.clip import Clip, Span
from vvad_ros.labels.corpus import CLIPS, SPEECH, write_corpus
from vvad_ros.labels.listening import label_by_ear
from vvad_ros.labels.public_sets import read_public_set
from vvad_ros.media.inputs import recordings_in
from vvad_ros.process import tune_process
from vvad_ros.runtime.networks import runtime_for
from vvad_ros.settings import AudioSettings, InputSettings, Settings


def main(arguments: argparse.Namespace) -> int:
    folder, labeller = arguments.output, _Labeller(arguments)
    if any((folder / name).exists() for name in (CLIPS, SPEECH)):
        raise VvadError(
            f"{folder} already holds labels, which may have been corrected: write to another "
            "folder, and give `vvad train` both"
        )
    tune_process()
    folder.mkdir(parents=True, exist_ok=True)
    check_destinations([folder / CLIPS, folder / SPEECH], [])
    try:
        for path in arguments.inputs:
            labeller.add(path)
    finally:  # an interrupted run keeps the recordings that it finished
        if labeller.clips:
            write_corpus(folder, list(labeller.clips.values()), labeller.notes)
            print(f"Wrote {folder / CLIPS} and {folder / SPEECH}")
    return int(labeller.failed)


class _Labeller:
    """A recording that cannot be labelled costs only its own labels."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self._person, self._solo = arguments.person.strip(), arguments.no_off_screen
        self._inputs = settings_from(arguments, InputSettings)
        self._settings = settings_from(arguments, Settings)
        self._audio = settings_from(arguments, AudioSettings)
        self._runtime = runtime_for(self._settings)
        SpeakingDetector(self._settings, self._runtime)  # a bad model is no recording's fault
        self.clips: dict[Path, Clip] = {}
        self.notes: dict[tuple[Path, Span], str] = {}
        self.failed = False

    def add(self, path: Path) -> None:
        with self._surviving():
            if public := read_public_set(path, self._by_ear, warn):
                self.clips |= {clip.path.resolve(): clip for clip in public}
                print(f"{path}: {len(public)} recordings of {public[0].group}")
                return
            for recording in tqdm(recordings_in(path), "Labelling", leave=False, disable=None):
                if recording.resolve() not in self.clips:
                    with self._surviving():
                        clip = Clip(recording, self._person_in(recording), inputs=self._inputs)
                        self.clips[recording.resolve()] = self._by_ear(clip)

    @contextmanager
    def _surviving(self) -> Iterator[None]:
        try:
            yield
        except GpuError:
            raise
        except VvadError as error:
            self.failed = True
            report(error)

    def _person_in(self, recording: Path) -> str:
        """Faces are not recognised, so unless told, each recording is of someone new."""
        taken = {clip.person.casefold() for clip in self.clips.values()}
        stem = recording.resolve().stem
        names = (stem if n == 1 else f"{stem} ({n})" for n in itertools.count(1))
        return self._person or next(name for name in names if name.casefold() not in taken)

    def _by_ear(self, clip: Clip) -> Clip:
        clip, reasons, seconds = label_by_ear(
            clip, self._settings, self._audio, self._runtime, self._solo
        )
        self.notes |= {(clip.path, span): "model-labelled" for span in clip.speech}
        self.notes |= {(clip.path, span): reason for span, reason in reasons.items()}
        lost: dict[str, float] = defaultdict(float)
        for (start, end), reason in reasons.items():
            lost[reason] += end - start
        spoken = sum(end - start for start, end in clip.speech)
        parts = [f"{clip.path}: {spoken:.1f} of {seconds:.1f} s is speech"]
        parts += [f"{time:.1f} s left out ({reason})" for reason, time in lost.items()]
        tqdm.write(", ".join(parts))
        return clip
