"""The checkpoint format: safetensors weights, described by JSON in the header. No pickle."""

import hashlib
import json
import operator
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save

from vvad_ros.core.files import write_bytes
from vvad_ros.errors import VvadError, first_line
from vvad_ros.models.architectures import ARCHITECTURES, Architecture

FORMAT_VERSION = 1
MAX_BYTES = 256 * 2**20
DEFAULT_MODEL = Path(__file__).parent / "weights" / "default.safetensors"
DEFAULT_FUSION = DEFAULT_MODEL.with_name("fusion.safetensors")

_LARGEST_STATE = 2**20  # numbers, for each face
_KEY = "vvad_ros"
_CURE = "give a checkpoint that `vvad train` wrote, or `default`"


def model_path(model: str, default: Path = DEFAULT_MODEL) -> Path:
    return default if model == "default" else Path(model).expanduser()


def fingerprint(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16]


def write_checkpoint(
    path: Path,
    weights: Mapping[str, np.ndarray],
    architecture: Mapping[str, Any],
    preprocessing: Mapping[str, Any],
    training: Mapping[str, Any],
) -> None:
    description = {
        "format_version": FORMAT_VERSION,
        "architecture": architecture,
        "preprocessing": preprocessing,
        "training": training,
    }
    write_bytes(path, save(dict(weights), {_KEY: json.dumps(description)}))


def architecture_of(path: Path) -> Architecture:
    return ARCHITECTURES[describe_checkpoint(path)["architecture"]["name"]]


def check_weights(path: Path, expected: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """As `describe_checkpoint`, and all else that can be checked without torch."""
    description = describe_checkpoint(path, expected)
    try:
        finite = all(np.isfinite(weight).all() for weight in load_file(path).values())
    except (SafetensorError, TypeError, KeyError, AttributeError) as error:  # a type NumPy lacks
        raise VvadError(f"cannot read {path}'s weights ({first_line(error)}): {_CURE}") from error
    if not finite:
        raise VvadError(f"{path} holds weights that are not numbers: retrain")
    return description


def describe_checkpoint(path: Path, expected: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """The header of a checkpoint that this release can run. Reads no weights.

    Its inputs must be those `expected`, or else the crop that its architecture reads.
    """
    if not path.is_file():
        raise VvadError(f"model file {path} does not exist: {_CURE}")
    if path.stat().st_size > MAX_BYTES:
        raise VvadError(f"model file {path} is over the limit of {MAX_BYTES >> 20} MB: {_CURE}")
    try:
        with safe_open(path, "np") as file:
            description: dict[str, Any] = json.loads((file.metadata() or {})[_KEY])
        version, preprocessing = description["format_version"], description["preprocessing"]
        if version == FORMAT_VERSION:
            known = ARCHITECTURES.get(description["architecture"]["name"])
            expected = expected or (known.crop.preprocessing if known else {"unknown": True})
            if not 0 < operator.index(description["architecture"]["state_size"]) <= _LARGEST_STATE:
                raise ValueError("no state")
    except (SafetensorError, OSError) as error:
        message = f"cannot read {path} as safetensors ({first_line(error)}): {_CURE}"
        raise VvadError(message) from error
    except (KeyError, TypeError, ValueError) as error:
        raise VvadError(f"{path} is not a vvad_ros checkpoint: {_CURE}") from error
    if version != FORMAT_VERSION:
        raise VvadError(
            f"{path} has checkpoint format {version}, and this release reads {FORMAT_VERSION}: "
            "upgrade vvad_ros"
        )
    if preprocessing != expected:
        raise VvadError(
            f"{path} was trained on other inputs ({preprocessing}): "
            "check that it is the right kind of model for this option, or retrain"
        )
    return description
