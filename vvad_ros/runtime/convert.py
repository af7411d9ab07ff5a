"""`python -m vvad_ros.runtime.convert CHECKPOINT` puts its ONNX file in the cache."""

import sys
from pathlib import Path

from vvad_ros.errors import VvadError
from vvad_ros.runtime.onnx_runtime import converted_model

if __name__ == "__main__":
    try:
        converted_model(Path(sys.argv[1]))
    except VvadError as error:
        sys.exit(str(error))
