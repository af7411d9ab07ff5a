"""Our own checkpoints as ONNX files in the cache. Run as a module, it converts one checkpoint."""

import sys
from pathlib import Path

from vvad_ros.errors import VvadError
from vvad_ros.models.architectures import optional
from vvad_ros.models.checkpoint import architecture_of, fingerprint
from vvad_ros.runtime import cache

_EXPORT = 4  # raise it when the inputs or outputs of our own networks change
#: Of a fusion checkpoint: the network itself, and the two that make cues.
FUSION_PARTS = ("", "lips", "voice")


def converted_path(checkpoint: Path, part: str = "") -> Path:
    return cache.folder() / f"{fingerprint(checkpoint)}-{_EXPORT}{part}.onnx"


def converted_model(checkpoint: Path) -> Path:
    return _converted(checkpoint, architecture_of(checkpoint).live_class)


def converted_fusion(checkpoint: Path, part: str = "") -> Path:
    return _converted(checkpoint, "vvad_ros.models.fusion_network:FusionNetwork", part)


def _converted(checkpoint: Path, network_class: str, part: str = "") -> Path:
    """The checkpoint's ONNX file. Only its first use pays for torch and the conversion."""
    path = converted_path(checkpoint, part)
    if not path.is_file():
        from vvad_ros.runtime.setup.export import export_onnx

        network = optional(network_class).load(checkpoint)
        try:
            export_onnx(network.cues[part] if part else network, path)
        except OSError as error:
            raise cache.unwritable(error) from error
    return path


if __name__ == "__main__":
    try:
        converted_model(Path(sys.argv[1]))
    except VvadError as error:
        sys.exit(str(error))
