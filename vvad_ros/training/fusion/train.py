"""Training the fusion network on scenes mixed at random."""

import dataclasses
import math
import operator
import tempfile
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
from vvad_ros.fusion.evidence import OFFSET_KNOWN, AudioFeatures, LipSync, update_evidence
from vvad_ros.fusion.synchrony import Synchrony
from vvad_ros.models.architectures import LIP_FEATURES
from vvad_ros.models.checkpoint import model_path
from vvad_ros.models.fusion_network import FusionNetwork
from vvad_ros.results import Face, Voice
from vvad_ros.runtime.cpu import OnnxRuntime
from vvad_ros.runtime.fusion_model import CueModel
from vvad_ros.runtime.setup.export import export_onnx
from vvad_ros.settings import FusionTrainingSettings, Settings
from vvad_ros.training.crnn.sampler import edge_weights
from vvad_ros.training.fusion import scenes
from vvad_ros.training.fusion.scenes import FaceSequence, Scene, WatchedClip
from vvad_ros.training.fusion.synchrony import fit_cues

_STATE_SIZE = 24
_LENGTH, _BATCH = 128, 64
_LONGEST = 6.0  # seconds of one recording in a scene
_KINDS = {
    "talking": 0.29,
    "silent": 0.03,
    "dubbed": 0.15,
    "out of step": 0.1,
    "turns": 0.26,
    "rivals": 0.12,
    "mouthing": 0.05,
}
_BARE_FLAG_SHARE, _NO_CUES_SHARE = 0.12, 0.08
# Silencing a talker is the worse error, above all while no lips have yet matched the sound.
_SPEECH_WEIGHT, _UNMATCHED_WEIGHT = 1.5, 4.0
_TWITCH_SHARE = 0.1
_MISREAD = 0.2  # the most noise on the standardised lips
_KNOWN_OFFSET_SHARE = 0.5  # as it is once someone has spoken for a few seconds
_LARGE_OFFSET_SHARE = 0.3  # of the rest
_CUE_SHARE = 0.24  # steps of learning synchrony, for each scene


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
    talkers = [recording for recording in recordings if recording.clip.speech]
    listeners = [recording for recording in recordings if not recording.clip.speech]
    if len({talker.clip.person for talker in talkers}) < 2 or not listeners:
        raise VvadError("fusion needs clips with sound of two talkers, and a silent clip: add them")
    torch.manual_seed(settings.seed)
    network = FusionNetwork(_STATE_SIZE, synchrony=1)
    talkers = fit_cues(
        network.cues, talkers, math.ceil(settings.scenes * _CUE_SHARE), settings.seed
    )
    mixer = _Mixer(talkers, listeners, network, np.random.default_rng(settings.seed))
    progress = tqdm(range(settings.scenes), "Mixing", unit="scene", disable=None)
    rows = [row for _ in progress for row in mixer.rows()]
    fit_gru(network, rows, settings.scenes)
    return network.eval()


def fit_gru(network: FusionNetwork, rows: Sequence[tuple[np.ndarray, ...]], steps: int) -> None:
    features, truth, known = (torch.from_numpy(np.array(part)) for part in zip(*rows, strict=True))
    unmatched = features[..., OFFSET_KNOWN] < 0
    weights = known * edge_weights(truth)
    weights *= torch.where(unmatched, _UNMATCHED_WEIGHT, _SPEECH_WEIGHT) ** truth
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=steps)
    for _ in tqdm(range(steps), "Training", unit="step", disable=None):
        batch = torch.randint(len(truth), (_BATCH,))
        logits, _ = network.sequences(features[batch])
        optimiser.zero_grad()
        F.binary_cross_entropy_with_logits(logits, truth[batch], weights[batch]).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()


def _live_cues(network: FusionNetwork, part: str) -> CueModel:
    with tempfile.TemporaryDirectory() as folder:
        export_onnx(network.cues[part], path := Path(folder, "cues.onnx"))
        return CueModel(OnnxRuntime().open(path), "")


class _Mixer:
    def __init__(
        self,
        talkers: Sequence[WatchedClip],
        listeners: Sequence[WatchedClip],
        network: FusionNetwork,
        random: np.random.Generator,
    ) -> None:
        self._talkers, self._listeners, self._random = talkers, listeners, random
        self._voices, self._lip_cues = VoiceDetector(), _live_cues(network, "lips")
        self._voices.cue_model = _live_cues(network, "voice")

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
        # In loud noise, lips that are not heard look and sound like speech. Teaching them would
        # only teach it to doubt every talker there.
        snr = (
            random.uniform(12, 25) if kind in ("out of step", "rivals") else random.uniform(-8, 18)
        )
        din = 1 if kind == "mouthing" else random.random()
        if din < 0.33:
            background += scenes.engine(scene.samples, snr, random)
        elif din < 0.66:
            background += scenes.babble(scene.samples, snr, random, [o.voice for o in others])
        self._voices.reset()
        delay = random.normal(0, 0.06)
        voices = self._voices.update(scene.sound(background, random.uniform(-14, 8), delay))
        steps = self._evidence(scene, voices, delay)
        for sequence, own in zip(scene.sequences, steps.swapaxes(0, 1), strict=True):
            frames = np.flatnonzero([face.observable for face in sequence.faces])
            frames = frames[random.integers(max(len(frames) - _LENGTH, 0) + 1) :][:_LENGTH]
            if len(frames):
                padded = np.pad(frames, (0, _LENGTH - len(frames)), "edge")
                parts = (own[padded], sequence.truth[padded], np.arange(_LENGTH) < len(frames))
                yield tuple(part.astype(np.float32) for part in parts)

    def _evidence(self, scene: Scene, voices: list[Voice], delay: float) -> np.ndarray:
        """Frames x faces x features, with our own VAD, or one that gives no cues or only a flag."""
        audio, synchrony, kind = AudioFeatures(), Synchrony(self._lip_cues), self._random.random()
        offset = 0.0
        if kind < _BARE_FLAG_SHARE:
            voices = [Voice(voice.time, voice.active, float(voice.active)) for voice in voices]
        elif kind < _BARE_FLAG_SHARE + _NO_CUES_SHARE:
            voices = [voice._replace(cues=None) for voice in voices]
        elif self._random.random() < _KNOWN_OFFSET_SHARE:
            synchrony.assume(-delay + self._random.normal(0, 0.04))
        elif self._random.random() < _LARGE_OFFSET_SHARE:
            offset = self._random.uniform(-1, 1)
        for voice in voices:
            audio.hear(voice)
            # Only the cues are moved, or it would learn to doubt every silence.
            synchrony.hear(voice._replace(time=voice.time - offset))
        seen, elapsed = scene.seen(), float(scene.times[1])
        lips, steps = [LipSync(face) for face in seen[0].faces], []
        for time, result in zip(scene.times.tolist(), seen, strict=True):
            synchrony.see(result.faces, time)
            audio.advance(time)
            mouths = list(zip(result.faces, lips, strict=True))
            steps.append(update_evidence(mouths, audio, synchrony, elapsed))
        return np.array(steps)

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
            case "out of step":
                return scenes.dubbed(talker, other.voice, fps)
            case "rivals":
                return scenes.together([talker, other], fps, both_heard=random.random() < 0.5)
            case "turns":  # in half of them, one of the two is off screen
                first = talker.excerpt(0, random.uniform(1, 3.5))
                other = other.excerpt(0, 3.5)
                scene = scenes.taking_turns([first, other], listeners, fps)
                shown = random.choice([slice(0, 2), slice(0, 2), slice(0, 1), slice(1, 2)])
                return dataclasses.replace(scene, sequences=scene.sequences[shown])
        return scenes.dubbed(talker, 0 * talker.voice, fps)

    def _blurred(self, sequence: FaceSequence) -> FaceSequence:
        """The CRNN has seen these people, and is surer of them than it will be of strangers. And
        listeners in a real conversation now and then smile, or mouth a word."""
        random, count = self._random, len(sequence.faces)
        knots = random.normal(random.normal(0, 0.6), random.uniform(0, 1.3), count // 12 + 2)
        twitches = random.uniform(2, 7, len(knots)) * (random.random(len(knots)) < _TWITCH_SHARE)
        places = np.arange(count) / 12, np.arange(len(knots))
        odds = np.exp(np.interp(*places, knots) + np.interp(*places, twitches) * ~sequence.truth)

        sureness = random.uniform(0.55, 1)

        errors = random.normal(0, random.uniform(0, _MISREAD), (count, LIP_FEATURES)).tolist()

        def blur(face: Face, factor: float, error: list[float]) -> Face:
            raised, rest = face.probability**sureness * factor, (1 - face.probability) ** sureness
            lips = tuple(map(operator.add, face.lips, error))
            return dataclasses.replace(face, probability=raised / (raised + rest), lips=lips)

        return FaceSequence(list(map(blur, sequence.faces, odds.tolist(), errors)), sequence.truth)
