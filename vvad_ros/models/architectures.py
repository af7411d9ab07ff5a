"""Every kind of model that reads a face. This module loads no heavy library."""

import pkgutil
from pathlib import Path
from typing import Any, NamedTuple

from vvad_ros.core.crops import MOUTH, MOUTH_BOX, WHOLE_FACE, Crop
from vvad_ros.errors import VvadError, first_line

DEFAULT, STIP = "crnn", "stip-kelm"
FUSION_FEATURES = 17
LIP_FEATURES, BANDS = 8, 24  # what cues are made from, for each step of the audio VAD
#: The numbers in a step's cue, the steps that are made at once, and the earlier steps they need.
CUE_SIZE, CUE_STEPS, CUE_CONTEXT = 16, 4, 19
#: What a fusion checkpoint must have been trained on. Raise the version when a feature changes.
FUSION_INPUTS = {"evidence": 1}


class Architecture(NamedTuple):
    """Its live network takes a batch of faces: each one's last two crops, the seconds between
    them, and its state. It returns each one's three readings, then its lips if it
    measures them, and its next state."""

    crop: Crop
    #: The live network's class, which has `load(checkpoint)`. It is named, and not imported, since
    #: the papers' systems plug in here from a higher layer and need an extra.
    live_class: str
    batch: int = 0  # to train with
    length: int = 0  # frames in a window; 0 for a model that keeps a state instead
    network: bool = True  # a torch module; otherwise it takes NumPy arrays, on the CPU

    def load(self, checkpoint: Path) -> Any:
        return optional(self.live_class).load(checkpoint)


_NEURAL = MOUTH_BOX, "vvad_ros.papers.recogniser:Recogniser"
ARCHITECTURES = {
    DEFAULT: Architecture(MOUTH, "vvad_ros.models.crnn:LiveCrnn", 12),
    STIP: Architecture(WHOLE_FACE, "vvad_ros.papers.bag_of_words:BagOfWords", 0, 7, network=False),
    "cnn3": Architecture(*_NEURAL, 64, 1),
    "vgg9": Architecture(*_NEURAL, 64, 1),
    "crnn-encoder": Architecture(*_NEURAL, 32, 5),
    "crnn-encoder-stride2": Architecture(*_NEURAL, 32, 5),
    "crnn-encoder-decoder": Architecture(*_NEURAL, 32, 10),
    "cnn-rnn-encoder": Architecture(*_NEURAL, 64, 10),
    "cnn-rnn-encoder-decoder": Architecture(*_NEURAL, 64, 10),
}


def optional(name: str) -> Any:
    """A module, or `module:member`, that needs the `papers` extra."""
    try:
        return pkgutil.resolve_name(name if ":" in name else f"{name}:")
    except ModuleNotFoundError as error:
        cure = "run `pip install '.[papers]'` in vvad_ros's folder"
        raise VvadError(f"this system needs {error.name}: {cure}") from error
    except (ImportError, RuntimeError) as error:
        cure = "install a torchvision that was built for your torch, and the `papers` extra"
        raise VvadError(f"cannot import {name} ({first_line(error)}): {cure}") from error
