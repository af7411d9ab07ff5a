"""Choosing the recordings on which a model can fairly be measured."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from vvad_ros.core.tables import counted
from vvad_ros.datasets.clip import TRAIN, Clip
from vvad_ros.datasets.exposure import Exposure, exposure_of
from vvad_ros.errors import VvadError
from vvad_ros.offline.fingerprint import recording_fingerprint


class Selection(NamedTuple):
    clips: list[Clip]
    left_out: list[Clip]
    notes: list[str]  # what was left out, and whatever may still flatter the model


def select(
    wanted: Sequence[Clip], listed: Sequence[Clip], model: Path, include_trained: bool
) -> Selection:
    """A checkpoint names no one, so its people are those whom `listed` gives its recordings."""
    exposure, people = exposure_of(model), {clip.person for clip in wanted}
    theirs = [clip for clip in listed if clip.person in people] if exposure.trained else []
    prints = {clip.path: recording_fingerprint(clip.path) for clip in theirs}
    trained = {path for path in prints if prints[path] in exposure.trained}
    known = {clip.person for clip in theirs if clip.path in trained}
    seen = [clip for clip in wanted if clip.person in known]
    clips = [clip for clip in wanted if include_trained or clip.person not in known]

    own = sum(clip.path in trained for clip in seen)
    what = f"{counted(own, 'recording')} that the model trained on"
    if not own:
        what = f"{counted(len(seen), 'recording')} of people whom the model trained on"
    elif len(seen) > own:
        what += f", and {len(seen) - own} more of the same people"
    if not clips:
        raise VvadError(
            f"nothing is left to score after leaving out {what}: label recordings of other people "
            "and evaluate those, or add --include-trained for figures that flatter it"
        )
    notes = []
    if seen and include_trained:
        notes.append(f"these figures flatter the model, since they include {what}")
    elif seen:
        notes.append(f"left out {what}: --include-trained scores those too")
    strangers = [clip for clip in clips if clip.person not in known]
    if tuned := sum(prints.get(clip.path) in exposure.tuned for clip in strangers):
        notes.append(
            f"the model's epoch or parameters were chosen on {tuned} of the scored recordings, "
            "which flatters it a little"
        )
    notes += _doubts(strangers, listed, exposure)
    return Selection(clips, [] if include_trained else seen, notes)


def _doubts(clips: Sequence[Clip], listed: Sequence[Clip], exposure: Exposure) -> Iterator[str]:
    if clips and not exposure.complete:
        yield (
            "the model does not record all that it trained on, since it comes from an older "
            "release's checkpoint or crops: the figures flatter it if it trained on any of these "
            "recordings, so use new ones, or train it again from the labelled folders"
        )
    for_training = {clip.person for clip in listed if clip.split == TRAIN}
    if both := for_training & {clip.person for clip in clips if clip.split != TRAIN}:
        yield f"{min(both)} is in the {TRAIN} split too: a model trained there has seen them"
    if not exposure.trained and any(clip.split == TRAIN for clip in clips):
        yield f"the {TRAIN} split is scored: the figures flatter a model that was trained on it"
