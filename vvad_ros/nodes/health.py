"""Counting what the node does, for `/diagnostics`."""

import statistics
import time
from collections import deque

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

from vvad_ros.core.clock import Clock, Tick
from vvad_ros.detector import SpeakingDetector
from vvad_ros.results import Speaking

_LOWEST_RATE = 8  # Hz; the model is trained down to about this
_MOST_DROPPED = 0.2


class Health:
    """Rates and times cover the span since the last `status`; counts, the whole activation."""

    def __init__(self) -> None:
        self._processed = self._dropped = self._broken = 0
        self._intervals: deque[float] = deque(maxlen=31)
        self._clock = Clock()
        self._result = Speaking()
        self._begin_span()

    def _begin_span(self) -> None:
        self._since, self._dropped_before = time.monotonic(), self._dropped
        self._costs: list[float] = []
        self._latencies: list[float] = []
        self._fault = ""

    def arrived(self, stamp: float) -> None:
        """ROS 2 images carry no sequence number, so drops are read from gaps in the stamps."""
        if self._clock.advance(stamp) is Tick.ADVANCE:
            interval = self._clock.interval
            self._intervals.append(interval)
            self._dropped += max(0, round(interval / statistics.median(self._intervals)) - 1)

    def broken(self, cause: str) -> None:
        self._broken += 1
        self._fault = cause

    def processed(self, result: Speaking, cost: float, latency: float | None) -> None:
        self._processed += 1
        self._result = result
        self._costs.append(cost)
        if latency is not None:
            self._latencies.append(latency)

    def status(
        self, name: str, topic: str, detector: SpeakingDetector, stalled: bool
    ) -> DiagnosticStatus:
        rate = len(self._costs) / (time.monotonic() - self._since)
        dropped = self._dropped - self._dropped_before
        faces, left_out = ((), 0) if stalled else (self._result.faces, detector.faces_left_out)
        if stalled:
            level, message = DiagnosticStatus.ERROR, self._fault or f"no images on {topic}"
        elif self._fault:
            level, message = DiagnosticStatus.WARN, self._fault
        elif detector.gpu_fault:
            level, message = DiagnosticStatus.WARN, detector.gpu_fault
        elif left_out:
            level = DiagnosticStatus.WARN
            message = (
                f"more faces than max_faces: following the {detector.settings.max_faces} largest"
            )
        elif dropped > _MOST_DROPPED * (dropped + len(self._costs)):
            level, message = DiagnosticStatus.WARN, "images are being dropped"
        elif self._intervals and statistics.median(self._intervals) > 1 / _LOWEST_RATE:
            level, message = DiagnosticStatus.WARN, "too few images a second to read lips"
        else:
            full = len(faces) >= detector.settings.max_faces
            level, message = DiagnosticStatus.OK, "running, at max_faces" if full else "running"
        values = {
            "device": detector.device,
            "model": detector.settings.model,
            "rate_hz": f"{rate:.1f}",
            "processing_ms": _median_ms(self._costs),
            "latency_ms": _median_ms(self._latencies),
            "processed": self._processed,
            "dropped": self._dropped,
            "broken": self._broken,
            "faces": len(faces),
            "observable_faces": sum(face.observable for face in faces),
            "faces_left_out": left_out,
        }
        self._begin_span()
        return DiagnosticStatus(
            level=level,
            name=name,
            message=message,
            hardware_id=topic,
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )


def _median_ms(seconds: list[float]) -> str:
    return f"{1000 * statistics.median(seconds):.1f}" if seconds else ""
