"""The settings of the detector, of inputs and of training. This module loads no heavy library."""

from dataclasses import dataclass, field

from vvad_ros.core.audio_format import parse_audio_format
from vvad_ros.core.geometry import parse_regions
from vvad_ros.core.options import Options, option
from vvad_ros.errors import VvadError
from vvad_ros.models.architectures import ARCHITECTURES, DEFAULT

DEVICES = ("auto", "cpu", "cuda")
FRESH_STEPS, ADAPTING_STEPS = 12000, 400
MOST_FACES = 32
MAX_AUDIO_OFFSET = 2  # seconds


def _audio_format() -> str:
    return option(
        "",
        "What the bytes of an AudioData topic are, in place of its audio_info: mp3, or the sample "
        "format, rate and channels, such as S16LE,16000,1.",
    )


@dataclass(frozen=True)
class Settings(Options):
    model: str = option("default", "The shipped model, or the path of a checkpoint.", live=True)
    device: str = option(
        "auto", "Where the networks run. auto takes CUDA if torch can use a GPU.", choices=DEVICES
    )
    threads: int = option(1, "ONNX Runtime's threads on the CPU.", limits=(1, 64))
    on_threshold: float = option(
        0.68,
        "A face starts speaking at this probability. Raising it gives fewer false alarms, but "
        "later starts.",
        limits=(0, 1),
        live=True,
    )
    off_threshold: float = option(
        0.25,
        "A face stops speaking below this probability, which is at most on_threshold. Raising it "
        "gives earlier ends, but more gaps.",
        limits=(0, 1),
        live=True,
    )
    min_silence: float = option(
        0.05,
        "How long the probability must stay low to end speech. Raising it gives fewer gaps, but "
        "later ends.",
        unit="s",
        limits=(0, 5),
        live=True,
    )
    min_face_width: int = option(
        28, "A narrower face is reported as can't tell.", unit="px", limits=(12, 2000), live=True
    )
    max_faces: int = option(
        8, "How many faces to follow. The largest are kept.", limits=(1, MOST_FACES), live=True
    )
    forget_after: float = option(
        1.5,
        "How long a face that is out of sight keeps its id, reported as can't tell.",
        unit="s",
        limits=(0, 30),
        live=True,
    )
    regions: str = option(
        "",
        "Named parts of the image, as `name=left,top,right,bottom; ...` in shares of its size. "
        "Each face is reported with the first that holds its centre.",
        live=True,
    )
    rotate: int = option(
        0,
        "For a camera on its side or upside down: 90, 180 or 270, the clockwise turn that would "
        "make its picture upright. Boxes and regions stay in the camera's own pixels.",
        unit="degrees",
        limits=(0, 270),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        parse_regions(self.regions)
        if self.rotate % 90:
            raise VvadError(f"rotate must be 0, 90, 180 or 270, not {self.rotate}")
        if self.off_threshold > self.on_threshold:
            raise VvadError(
                f"off_threshold ({self.off_threshold:g}) is above on_threshold "
                f"({self.on_threshold:g}): lower off_threshold too, or first"
            )


@dataclass(frozen=True)
class InputSettings(Options):
    topic: str = option("", "A bag's image topic, which is needed only if it has several.")
    fps: float = option(
        25.0,
        "The frame rate of an image folder, or of a bag whose times are all useless.",
        unit="Hz",
        limits=(1, 240),
    )
    audio_topic: str = option("", "A bag's audio topic, which is needed only if it has several.")
    audio_format: str = _audio_format()

    def __post_init__(self) -> None:
        super().__post_init__()
        parse_audio_format(self.audio_format)


@dataclass(frozen=True)
class RunSettings(Options):
    jobs: int = option(
        1, "How many inputs to work on at once, each in a process of its own.", limits=(1, 256)
    )


@dataclass(frozen=True)
class CheckSettings(Options):
    tolerance: float = option(
        0.3, "A disagreement that lasts no longer than this passes.", unit="s", limits=(0, 60)
    )
    expect_topic: str = option("", "The topic to expect, if that bag has several.")


@dataclass(frozen=True)
class TrainingSettings(Options):
    arch: str = option(
        DEFAULT, "Our own model, or one of the papers'.", choices=tuple(ARCHITECTURES)
    )
    steps: int = option(
        0,
        f"The number of optimiser steps. With 0, a new model gets {FRESH_STEPS} and an adapted one "
        f"{ADAPTING_STEPS}. The papers' networks then train for --epochs.",
        limits=(0, 10_000_000),
    )
    batch: int = option(
        0,
        "The sequences in each step, for each process. With 0, our model takes 12, and the papers' "
        "systems take their paper's number.",
        limits=(0, 4096),
    )
    holdout: float = option(
        0.15, "The share of the footage to keep out, by person, and measure on.", limits=(0, 0.5)
    )
    seed: int = option(
        0, "Seeds the weights, the split, the sampling and the augmentation.", limits=(0, 2**31)
    )
    device: str = option("auto", "Where to train.", choices=DEVICES)
    notice: str = option("", "Text to store in the checkpoint, such as its data's terms.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.batch == 1:
            raise VvadError("batch must be at least 2: batch norms need that")


@dataclass(frozen=True)
class NodeSettings(Options):
    autostart: bool = option(
        True, "Configure and activate at start. Set false to leave that to a lifecycle manager."
    )
    image_timeout: float = option(
        0.5,
        "After this long without a usable image, the node says can't tell.",
        unit="s",
        limits=(0.1, 60),
        live=True,
    )
    lossless: bool = option(
        False,
        "Queue every image, however late, and answer exactly as `vvad run` does. It is for tests.",
    )


@dataclass(frozen=True)
class ReplaySettings(Options):
    source: str = option("", "A video, bag, image folder or camera (0, /dev/video0).")
    loop: bool = option(False, "Start again at the end. Stamps keep rising.")
    rate: float = option(1.0, "How many times as fast as recorded to play.", limits=(0.01, 1000))
    lossless: bool = option(
        False, "Keep the recording's own stamps and pixels, and wait for each image's answer."
    )
    hold: float = option(
        0.0,
        "How long to go on sending the last picture, as a frozen camera would.",
        unit="s",
        limits=(0, 3600),
    )
    audio: bool = option(False, "Publish the source's sound too; for a webcam, the microphone's.")
    frame_id: str = option("camera", "The images' frame_id.")


@dataclass(frozen=True)
class AudioSettings(Options):
    voice_threshold: float = option(
        0.5,
        "A voice starts at this probability. Raising it lets in less noise, but loses more quiet "
        "speech.",
        limits=(0, 1),
        live=True,
    )
    channel: int = option(
        -1, "The channel to listen to, from 0; -1 mixes them all.", limits=(-1, 63)
    )


@dataclass(frozen=True)
class AudioNodeSettings(Options):
    microphone: str = option(
        "", "Record from this device, not the audio topic: default, a number, or part of a name."
    )
    audio_format: str = _audio_format()
    fusion_model: str = option(
        "default", "The fusion node's model, which also turns the voice into cues."
    )


@dataclass(frozen=True)
class FusionSettings(Options):
    fusion_model: str = option("default", "The shipped fusion model, or the path of a checkpoint.")
    audio_offset: float = option(
        0.0,
        "This is added to the audio's stamps. Make it negative if they lag the camera's. With 0, "
        "the fusion finds it.",
        unit="s",
        limits=(-MAX_AUDIO_OFFSET, MAX_AUDIO_OFFSET),
        live=True,
    )
    find_offset: bool = option(
        True, "Set false to take an audio_offset of 0 as it stands.", live=True
    )
    min_turn: float = option(
        0.15,
        "This much speech makes a turn. Raising it gives fewer false turns, but misses short "
        "answers.",
        unit="s",
        limits=(0, 5),
        live=True,
    )
    turn_pause: float = option(
        0.8,
        "A pause this long ends a turn. Raising it splits fewer sentences, but slows the reply.",
        unit="s",
        limits=(0.1, 10),
        live=True,
    )
    turn_margin: float = option(
        0.3,
        "This is added before and after each turn, so that no word is clipped.",
        unit="s",
        limits=(0, 2),
        live=True,
    )


@dataclass(frozen=True)
class FusionNodeSettings(Options):
    max_wait: float = option(
        0.1,
        "How long an image's answer may wait for the audio to reach its stamp.",
        unit="s",
        limits=(0, 2),
        live=True,
    )


@dataclass(frozen=True)
class BridgeSettings(Options):
    voice_id: str = option("anonymous_speaker", "The voice to match faces to if none is tracked.")


@dataclass(frozen=True)
class FusionTrainingSettings(Options):
    model: str = option("default", "The CRNN whose answers the fusion learns to weigh.")
    scenes: int = option(
        5000, "How many scenes to mix and optimiser steps to take.", limits=(10, 1_000_000)
    )
    seed: int = option(0, "Seeds the weights and the scenes.", limits=(0, 2**31))
    notice: str = option("", "Text to store in the checkpoint, such as its data's terms.")


@dataclass(frozen=True)
class Setup:
    """All that decides a recording's answers."""

    detector: Settings = field(default_factory=Settings)
    inputs: InputSettings = field(default_factory=InputSettings)
    audio: bool = False  # fuse the recording's sound
    voice: AudioSettings = field(default_factory=AudioSettings)
    fusion: FusionSettings = field(default_factory=FusionSettings)
