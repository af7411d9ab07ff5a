"""Counting what the node does, for `/diagnostics`."""

import statistics
import time
from collections import deque
from collections.abc import Sequence

from vvad_ros.core.clock import Clock, Tick
from vvad_ros.detector import SpeakingDetector
from vvad_ros.nodes.diagnostics import Diagnostics
from vvad_ros.results import Speaking

_LOWEST_RATE = 8  # Hz; the model is trained down to about this
_MOST_DROPPED = 0.2


class Health:
    """Rates and times cover the span since the last `report`; counts, the whole activation."""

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

    def report(
        self,
        diagnostics: Diagnostics,
        topic: str,
        detector: SpeakingDetector,
        stall: str,
        oddities: Sequence[str],
    ) -> None:
        """`stall` says why there are no answers, if there are none."""
        rate = len(self._costs) / (time.monotonic() - self._since)
        dropped, most = self._dropped - self._dropped_before, detector.settings.max_faces
        faces, left_out = ((), 0) if stall else (self._result.faces, detector.faces_left_out)
        warnings = [self._fault, detector.gpu_fault, *oddities]
        if left_out:
            warnings.append(f"more faces than max_faces: following the {most} largest")
        if dropped > _MOST_DROPPED * (dropped + len(self._costs)):
            warnings.append("images are being dropped")
        elif self._intervals and statistics.median(self._intervals) > 1 / _LOWEST_RATE:
            warnings.append("too few images a second to read lips")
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
        state = "running, at max_faces" if len(faces) >= most else "running"
        diagnostics.publish(topic, values, stall and (self._fault or stall), warnings, state)
        self._begin_span()


def _median_ms(seconds: list[float]) -> str:
    return f"{1000 * statistics.median(seconds):.1f}" if seconds else ""
