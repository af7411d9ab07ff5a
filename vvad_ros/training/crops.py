"""Labelled mouth crops: all that training needs of a corpus."""

import dataclasses
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from vvad_ros.errors import VvadError, first_line
from vvad_ros.faces.patch import PREPROCESSING
from vvad_ros.files import replacing

STORED_SIDE = 64  # the live crop, with a margin for augmentation to move in

_KEY = "vvad_ros.crops"
_DESCRIPTION = {"format_version": 1, "preprocessing": PREPROCESSING}


@dataclass(frozen=True)
class CropSet:
    """One entry a frame. A run is an unbroken stretch of one mouth."""

    crops: np.ndarray  # uint8, STORED_SIDE square
    time: np.ndarray  # seconds
    speaking: np.ndarray
    lips: np.ndarray  # the mesh's measurements; NaN where it was unsure
    run: np.ndarray  # counts up from 0
    person: np.ndarray

    @classmethod
    def join(cls, runs: Sequence["CropSet"]) -> "CropSet":
        numbered = [
            dataclasses.replace(part, run=np.full(len(part.time), number, np.int32))
            for number, part in enumerate(runs)
        ]
        names = [field.name for field in dataclasses.fields(cls)]
        return cls(*(np.concatenate([getattr(part, name) for part in numbered]) for name in names))

    @classmethod
    def load(cls, path: Path) -> "CropSet":
        try:
            with safe_open(path, "np") as file:
                if json.loads((file.metadata() or {})[_KEY]) != _DESCRIPTION:
                    raise VvadError(f"{path} holds another release's crops: cut them again")
                return cls(*(file.get_tensor(field.name) for field in dataclasses.fields(cls)))
        except (SafetensorError, OSError, KeyError, ValueError) as error:
            raise VvadError(
                f"cannot read {path} as crops ({first_line(error)}): "
                "give a labelled folder, or a file that --save-crops wrote"
            ) from error

    def save(self, path: Path) -> None:
        with replacing(path) as draft:
            draft.write_bytes(save(vars(self), {_KEY: json.dumps(_DESCRIPTION)}))
