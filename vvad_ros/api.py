"""The whole public API. docs/python.md describes it, and none of it needs ROS."""

import importlib
from typing import TYPE_CHECKING, Any

from vvad_ros.audio.sound import Sound, make_sound
from vvad_ros.audio.vad import VoiceDetector
from vvad_ros.datasets.label import label
from vvad_ros.detector import SpeakingDetector
from vvad_ros.errors import GpuError, VvadError
from vvad_ros.evaluation.evaluate import evaluate
from vvad_ros.fusion.fuser import Fuser
from vvad_ros.fusion.listening import Listener
from vvad_ros.media.drawing import annotate
from vvad_ros.media.encodings import decode, picture_of
from vvad_ros.media.image_stream import ImageStream
from vvad_ros.media.inputs import open_source
from vvad_ros.offline.checking.check import check
from vvad_ros.offline.pipeline import Pipeline
from vvad_ros.offline.run import Outputs, run
from vvad_ros.papers.settings import ComparisonSettings, PaperSettings
from vvad_ros.results import Box, Face, Fused, Speaking, Turn, Voice
from vvad_ros.settings import (
    AudioSettings,
    CheckSettings,
    FusionSettings,
    FusionTrainingSettings,
    InputSettings,
    Settings,
    Setup,
    TrainingSettings,
)
from vvad_ros.testing import assert_speaking

if TYPE_CHECKING:
    from vvad_ros.papers.compare import compare
    from vvad_ros.papers.train import train_paper
    from vvad_ros.training.crnn.train import train
    from vvad_ros.training.fusion.train import train_fusion

# fmt: off
__all__ = [  # noqa: RUF022
    # Images in, and who is speaking out.
    "SpeakingDetector", "Settings", "Speaking", "Face", "Box", "VvadError", "GpuError",
    # Sound, and its fusion with the faces.
    "Listener", "VoiceDetector", "Fuser", "AudioSettings", "FusionSettings",
    "Sound", "make_sound", "Voice", "Fused", "Turn",
    # Reading and drawing.
    "open_source", "InputSettings", "picture_of", "decode", "ImageStream", "annotate",
    "Pipeline", "Setup",
    # The commands, as functions.
    "run", "Outputs", "check", "CheckSettings", "assert_speaking", "label", "evaluate",
    "train", "TrainingSettings", "train_fusion", "FusionTrainingSettings",
    "train_paper", "PaperSettings", "compare", "ComparisonSettings",
]
# fmt: on

_NEED_TORCH = {
    "compare": "vvad_ros.papers.compare",
    "train": "vvad_ros.training.crnn.train",
    "train_fusion": "vvad_ros.training.fusion.train",
    "train_paper": "vvad_ros.papers.train",
}


def __getattr__(name: str) -> Any:
    """Training is loaded at its first use, so that inference on the CPU never imports torch."""
    if name not in _NEED_TORCH:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_NEED_TORCH[name]), name)
