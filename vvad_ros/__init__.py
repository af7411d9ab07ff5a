"""Who is speaking, from the camera alone. Start at `vvad_ros.detector.SpeakingDetector`."""

import pkgutil

# colcon generates `vvad_ros.msg` in another folder; this lets a source checkout import it.
__path__ = pkgutil.extend_path(__path__, __name__)
