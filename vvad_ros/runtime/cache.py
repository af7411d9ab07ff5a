"""Where `vvad setup` keeps third-party models and converted networks."""

import os
from pathlib import Path

from vvad_ros.errors import VvadError, first_line

SILERO = "silero_vad_16k_op15.onnx"
DEMO_CLIP = "carphone_pristine.mp4"

_LAYOUT = "v1"
# Raise this when a face network's definition changes, so that older conversions are not picked up.
_FACE_CONVERSION = 3


def folder() -> Path:
    """`$VVAD_CACHE`, or `vvad_ros` in the user's cache folder."""
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    return Path(os.environ.get("VVAD_CACHE") or user_cache / "vvad_ros").expanduser() / _LAYOUT


def require(name: str | Path) -> Path:
    """The path of a file that `vvad setup` makes."""
    path = folder() / name
    if not path.is_file():
        raise VvadError(
            f"{path} is missing: run `vvad setup`, or set VVAD_CACHE to the folder that it filled"
        )
    return path


def face_network(name: str, suffix: str) -> Path:
    """Where a face network's conversion belongs: `.onnx` for the CPU, `.safetensors` for torch."""
    return folder() / f"{name}-{_FACE_CONVERSION}{suffix}"


def damaged(path: Path, cause: str) -> VvadError:
    return VvadError(f"cannot load {path} ({cause}): delete it and run `vvad setup`")


def unwritable(error: OSError) -> VvadError:
    return VvadError(
        f"cannot write to {folder()} ({first_line(error)}): set VVAD_CACHE to a writable folder"
    )
