"""Training the fusion network on scenes mixed at random."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional as F
from tqdm import tqdm

from vvad_ros.audio.vad import VoiceDetector
from vvad_ros.core.files import check_destinations, check_suffix
from vvad_ros.core.log import log
from vvad_ros.datasets.clip import TRAIN
from vvad_ros.datasets.corpus import of_split, read_folders
from vvad_ros.errors import VvadError
from vvad_ros.fusion.evidence import AudioFeatures, LipSync, update_evidence
from vvad_ros.models.checkpoint import model_path
from vvad_ros.models.fusion_network import FusionNetwork
from vvad_ros.results import Face
from vvad_ros.settings import FusionTrainingSettings, Settings
from vvad_ros.training.crnn.sampler import edge_weights
from vvad_ros.training.fusion import scenes
from vvad_ros.training.fusion.scenes import FaceSequence, Scene, WatchedClip

_LENGTH, _BATCH = 128, 64
_LONGEST = 6.0  # seconds of one recording in a scene
_KINDS = {
    "talking": 0.4,
    "silent": 0.05,
    "dubbed": 0.24,
    "turns": 0.12,
    "rivals": 0.14,
    "mouthing": 0.05,
}
_BARE_FLAG_SHARE = 0.15


def train_fusion(
    data: Sequence[Path], output: Path, settings: FusionTrainingSettings | None = None
) -> None:
    """`data` is labelled folders whose recordings have sound."""
    settings = settings or FusionTrainingSettings()
    check_suffix("--output", output, [".safetensors"])
    check_destinations([output], [model_path(settings.model)])
    watched = scenes.watch(of_split(read_folders(data), TRAIN), Settings(model=settings.model))
    facts = {**dataclasses.asdict(settings), "model": model_path(settings.model).name}
    fit_fusion(watched, settings).save(output, facts)
    log.info(f"Wrote {output}")


def fit_fusion(
    recordings: Sequence[WatchedClip], settings: FusionTrainingSettings
) -> FusionNetwork:
    mixer = _Mixer(recordings, np.random.default_rng(settings.seed))
    progress = tqdm(range(settings.scenes), "Mixing", unit="scene", disable=None)
    rows = [row for _ in progress for row in mixer.rows()]
    features, truth, known = (torch.from_numpy(np.array(part)) for part in zip(*rows, strict=True))
    weights = known * edge_weights(truth)

    torch.manual_seed(settings.seed)
    network = FusionNetwork()
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=settings.scenes)
    for _ in tqdm(range(settings.scenes), "Training", unit="step", disable=None):
        batch = torch.randint(len(truth), (_BATCH,))
        logits, _ = network.sequences(features[batch])
        optimiser.zero_grad()
        F.binary_cross_entropy_with_logits(logits, truth[batch], weights[batch]).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()
    return network.eval()


class _Mixer:
    def __init__(self, recordings: Sequence[WatchedClip], random: np.random.Generator) -> None:
        self._random, self._voices = random, VoiceDetector()
        self._talkers = [recording for recording in recordings if recording.clip.speech]
        self._listeners = [recording for recording in recordings if not recording.clip.speech]
        if len({talker.clip.person for talker in self._talkers}) < 2 or not self._listeners:
            raise VvadError(
                "fusion needs clips with sound of two talkers, and a silent clip: add them"
            )

    def rows(self) -> Iterator[tuple[np.ndarray, ...]]:
        """For each face of a new scene, `_LENGTH` frames of evidence, truth and presence."""
        random, talker = self._random, self._pick(self._talkers)
        others = [other for other in self._talkers if other.clip.person != talker.clip.person]
        kind = random.choice(list(_KINDS), p=list(_KINDS.values()))
        scene = self._scene(kind, talker, others)
        scene = dataclasses.replace(
            scene, sequences=[self._blurred(sequence) for sequence in scene.sequences]
        )
        background = scenes.hiss(scene.samples, random.uniform(20, 50), random)
        # In noise, mouthing looks and sounds like speech; teaching it would only teach doubt.
        snr, din = random.uniform(-8, 18), 1 if kind == "mouthing" else random.random()
        if din < 0.33:
            background += scenes.engine(scene.samples, snr, random)
        elif din < 0.66:
            background += scenes.babble(scene.samples, snr, random, [o.voice for o in others])
        self._voices.reset()
        voices = self._voices.update(
            scene.sound(background, random.uniform(-14, 8), random.normal(0, 0.05))
        )
        audio, bare = AudioFeatures(), random.random() < _BARE_FLAG_SHARE
        for voice in voices:
            audio.hear(
                voice._replace(probability=float(voice.active), level=math.nan) if bare else voice
            )

        seen, elapsed = scene.seen(), float(scene.times[1])
        lips, steps = [LipSync(face) for face in seen[0].faces], []
        for time, result in zip(scene.times.tolist(), seen, strict=True):
            audio.advance(time)
            steps.append(
                update_evidence(list(zip(result.faces, lips, strict=True)), audio, elapsed)
            )
        for sequence, own in zip(scene.sequences, np.array(steps).swapaxes(0, 1), strict=True):
            frames = np.flatnonzero([face.observable for face in sequence.faces])
            frames = frames[random.integers(max(len(frames) - _LENGTH, 0) + 1) :][:_LENGTH]
            if len(frames):
                padded = np.pad(frames, (0, _LENGTH - len(frames)), "edge")
                parts = (own[padded], sequence.truth[padded], np.arange(_LENGTH) < len(frames))
                yield tuple(part.astype(np.float32) for part in parts)

    def _pick(self, recordings: Sequence[WatchedClip]) -> WatchedClip:
        """An excerpt. Each person is as likely as the root of their number of clips."""
        _, person, counts = np.unique(
            [r.clip.person for r in recordings], return_inverse=True, return_counts=True
        )
        shares = counts[person] ** -0.5
        chosen = recordings[self._random.choice(len(recordings), p=shares / shares.sum())]
        return chosen.excerpt(self._random.uniform(0, max(chosen.duration - _LONGEST, 0)), _LONGEST)

    def _scene(self, kind: str, talker: WatchedClip, others: Sequence[WatchedClip]) -> Scene:
        random = self._random
        fps = float(random.choice([10, 15, 25, 25, 30, 30, 30, 60]))
        listeners = [self._pick(self._listeners), self._pick(self._listeners)]
        other = self._pick(others)
        match kind:
            case "talking":
                return scenes.alone(talker, fps)
            case "silent":
                return scenes.alone(listeners[0], fps)
            case "dubbed":
                return scenes.dubbed(listeners[0], talker.voice * random.uniform(0.3, 1.2), fps)
            case "rivals":
                return scenes.together([talker, other], fps, both_heard=random.random() < 0.3)
            case "turns":
                return scenes.taking_turns([talker, other], listeners, fps)
        return scenes.dubbed(talker, 0 * talker.voice, fps)

    def _blurred(self, sequence: FaceSequence) -> FaceSequence:
        """The CRNN has seen these people, and is surer of them than it will be of strangers."""
        random, count = self._random, len(sequence.faces)
        knots = random.normal(random.normal(0, 0.6), random.uniform(0, 1.3), count // 12 + 2)
        odds = np.exp(np.interp(np.arange(count) / 12, np.arange(len(knots)), knots)).tolist()

        def blur(face: Face, factor: float) -> Face:
            raised = face.probability * factor
            return dataclasses.replace(face, probability=raised / (raised + 1 - face.probability))

        return FaceSequence(list(map(blur, sequence.faces, odds)), sequence.truth)
