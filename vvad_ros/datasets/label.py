"""Labelling recordings from their own sound, into a labelled folder."""

import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from vvad_ros.core.csv_files import CLIPS, SPEECH
from vvad_ros.core.files import DiskFullError, check_destinations
from vvad_ros.core.log import log
from vvad_ros.core.names import printable
from vvad_ros.core.spans import Span
from vvad_ros.datasets.by_ear import label_by_ear
from vvad_ros.datasets.clip import Clip
from vvad_ros.datasets.corpus import plain_name, write_corpus
from vvad_ros.datasets.public_sets import read_public_set
from vvad_ros.errors import GpuError, VvadError, first_line
from vvad_ros.media.inputs import recordings_in
from vvad_ros.offline.pipeline import Pipeline
from vvad_ros.settings import Setup


class LabelResult(NamedTuple):
    clips: list[Clip]
    errors: list[VvadError]  # a recording that cannot be labelled costs only its own labels


def label(
    recordings: Sequence[Path],
    output: Path,
    setup: Setup | None = None,
    person: str = "",
    no_off_screen: bool = False,
) -> LabelResult:
    """Write `clips.csv` and `speech.csv` in the folder `output`. No recording is copied."""
    labeller = _Labeller(setup or Setup(), output, person.strip(), no_off_screen)
    if any((output / name).exists() for name in (CLIPS, SPEECH)):
        raise VvadError(
            f"{output} already holds labels, which may have been corrected: write to another "
            "folder, and give `vvad train` both"
        )
    output.mkdir(parents=True, exist_ok=True)
    check_destinations([output / CLIPS, output / SPEECH], [])
    try:
        for path in recordings:
            labeller.add(path)
    finally:
        if labeller.clips:
            log.info(f"Wrote {output / CLIPS} and {output / SPEECH}")
    return LabelResult(list(labeller.clips.values()), labeller.errors)


class _Labeller:
    """Each recording's labels are written as it is finished, so that nothing can lose them."""

    def __init__(self, setup: Setup, output: Path, person: str, solo: bool) -> None:
        self._pipeline = Pipeline(dataclasses.replace(setup, audio=True))
        self._inputs, self._output, self._person, self._solo = setup.inputs, output, person, solo
        self.clips: dict[Path, Clip] = {}
        self.errors: list[VvadError] = []

    def add(self, path: Path) -> None:
        with self._surviving(path):
            if public := read_public_set(path, self._by_ear):
                self._keep(public, {})
                log.info(f"{path}: {len(public)} recordings of {public[0].group}")
                return
            for recording in tqdm(recordings_in(path), "Labelling", leave=False, disable=None):
                with self._surviving(recording):
                    if recording.resolve() not in self.clips:
                        person = self._person_in(recording)
                        self._by_ear(Clip(recording, person, inputs=self._inputs))

    def _keep(self, clips: Sequence[Clip], notes: dict[tuple[Path, Span], str]) -> None:
        new = {path: clip for clip in clips if (path := clip.path.resolve()) not in self.clips}
        write_corpus(self._output, list(new.values()), notes, add=True)
        self.clips |= new

    @contextmanager
    def _surviving(self, path: Path) -> Iterator[None]:
        try:
            yield
        except (GpuError, DiskFullError):
            raise
        except Exception as error:  # a damaged recording can fail in any library
            cause = f"{type(error).__name__}: {first_line(error)}"
            unforeseen = VvadError(f"{path}: cannot label it ({cause}): check it with `vvad run`")
            self.errors.append(error if isinstance(error, VvadError) else unforeseen)
            log.error(self.errors[-1])

    def _person_in(self, recording: Path) -> str:
        """Faces are not recognised, so unless told, each recording is of someone new."""
        taken = {plain_name(clip.person) for clip in self.clips.values()}
        stem = printable(recording.resolve().stem).strip() or "unnamed"
        names = (stem if n == 1 else f"{stem} ({n})" for n in itertools.count(1))
        return self._person or next(name for name in names if plain_name(name) not in taken)

    def _by_ear(self, clip: Clip) -> Clip:
        clip, reasons, seconds = label_by_ear(clip, self._pipeline, self._solo)
        notes = dict.fromkeys(clip.speech, "model-labelled") | reasons
        self._keep([clip], {(clip.path, span): note for span, note in notes.items()})
        lost: dict[str, float] = defaultdict(float)
        for (start, end), reason in reasons.items():
            lost[reason] += end - start
        spoken = sum(end - start for start, end in clip.speech)
        parts = [f"{clip.path}: {spoken:.1f} of {seconds:.1f} s is speech"]
        parts += [f"{time:.1f} s left out ({reason})" for reason, time in lost.items()]
        log.info(", ".join(parts))
        return clip
