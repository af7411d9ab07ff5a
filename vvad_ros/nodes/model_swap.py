"""Changing the model of a running detector without a gap in its answers."""

import os
import subprocess
import sys
import tempfile
from typing import IO, NamedTuple

from vvad_ros.detector import SpeakingDetector
from vvad_ros.errors import VvadError, first_line
from vvad_ros.models.checkpoint import architecture_of, check_weights, model_path
from vvad_ros.runtime.setup.conversion import converted_path


class _Conversion(NamedTuple):
    model: str
    process: subprocess.Popen[bytes]
    errors: IO[bytes]


class ModelSwap:
    """A checkpoint that is new to the cache takes seconds and torch to convert for the CPU, so
    another process does that while the old model goes on answering. A GPU needs that
    conversion too, to be checked against."""

    def __init__(self) -> None:
        self._conversion: _Conversion | None = None

    def begin(self, detector: SpeakingDetector, model: str) -> bool:
        """True if the model is now in use; if false, `poll` until it is."""
        path = model_path(model)
        try:
            check_weights(path)
            if not architecture_of(path).network or converted_path(path).is_file():
                detector.adjust(model=model)
                self.cancel()
                return True
            self.cancel()
            errors = tempfile.TemporaryFile()  # noqa: SIM115 - `cancel` closes it
            command = [
                sys.executable,
                "-m",
                "vvad_ros.runtime.setup.conversion",
                str(path.absolute()),
            ]
            ours = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
            process = subprocess.Popen(command, stderr=errors, env=ours)
        except OSError as error:
            raise VvadError(f"cannot load {path} ({first_line(error)}): check it") from error
        self._conversion = _Conversion(model, process, errors)
        return False

    def poll(self, detector: SpeakingDetector) -> bool:
        """True when a converted model has just come into use."""
        if not self._conversion or self._conversion.process.poll() is None:
            return False
        model, process, errors = self._conversion
        errors.seek(0)
        cause = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
        self.cancel()
        if process.returncode:
            raise VvadError(cause or f"converting {model} was cut short: set it again")
        return self.begin(detector, model)

    def cancel(self) -> None:
        if self._conversion:
            self._conversion.process.kill()
            self._conversion.process.wait()
            self._conversion.errors.close()
            self._conversion = None
