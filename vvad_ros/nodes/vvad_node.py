"""`vvad_node`: images in, `speaking` out."""

import time
from typing import Any

from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter
from std_msgs.msg import Bool, Header

import vvad_ros.msg as msg
from vvad_ros.detector import FROZEN, SpeakingDetector
from vvad_ros.errors import GpuError, VvadError, first_line
from vvad_ros.media.image_stream import CameraImage
from vvad_ros.messages.convert import header_time, messages
from vvad_ros.nodes.auto_subscription import SilenceWatch
from vvad_ros.nodes.crash_note import CrashNote
from vvad_ros.nodes.diagnostics import Diagnostics
from vvad_ros.nodes.health import Health
from vvad_ros.nodes.image_input import ImageInput
from vvad_ros.nodes.model_swap import ModelSwap
from vvad_ros.nodes.parameters import Parameters
from vvad_ros.nodes.running import (
    DISCOVERY,
    LOSSLESS_DEPTH,
    OnceLog,
    linger,
    now,
    output,
    richer_output,
    run,
    steady_timer,
)
from vvad_ros.results import Speaking
from vvad_ros.settings import NodeSettings, Settings


class VvadNode(LifecycleNode):
    """Configuring loads the models. Only an active node reads images or publishes."""

    def __init__(self, name: str = "vvad_node", **options: Any) -> None:
        super().__init__(name, **options)
        self._active_timers: list[Any] = []
        self._detector: SpeakingDetector | None = None
        self._note = CrashNote(self)  # while someone is speaking, it holds the next id
        self._next_id, self._gpu_fault = self._note.left or 1, ""
        self._notices = round(DISCOVERY) if self._note.left else 0  # that are owed, one a second
        self._swap, self._restoring = ModelSwap(), False
        self._settings = Parameters(self, Settings, lambda: bool(self._detector), self._adjust)
        self._node_settings = Parameters(self, NodeSettings)
        self._lossless = self._node_settings.value.lossless
        self._input = ImageInput(self, self._on_image, self._on_broken, every=self._lossless)
        depth = LOSSLESS_DEPTH if self._lossless else 10
        self._lips = richer_output(self, msg.SpeakingLips, "speaking", "lips", depth)
        self._speaking = output(self, msg.Speaking, "speaking", depth)
        self._anyone = output(self, Bool, "speaking/any", depth)
        self._diagnostics = Diagnostics(self, "speaking")
        self._log, self._health = OnceLog(self), Health()
        self._standing: Header | None = None  # of the last answer, until it is withdrawn
        self._result = Speaking()
        self._answered_at, self._silence = 0.0, SilenceWatch()
        if self._node_settings.value.autostart:
            self._load()  # here, where a fault ends the process with its cause
            self.trigger_configure()
            self.trigger_activate()

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        try:
            self._load()
        except Exception as error:  # rclpy would swallow it without a word
            self.get_logger().error(first_line(error))
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._log, self._health = OnceLog(self), Health()
        self._silence.heard()
        self._active_timers = [
            steady_timer(self, 0.1, self._watch),
            steady_timer(self, 1.0, self._report),
        ]
        self._input.poll()
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._stop()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._stop()
        self._swap.cancel()
        self._next_id = self._detector.next_id if self._detector else self._next_id
        self._detector = None
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_cleanup

    def destroy_node(self) -> None:
        self._swap.cancel()
        if self._active_timers:
            self._stop()
            linger()
        super().destroy_node()

    def _load(self) -> None:
        if not self._detector:
            self._detector = SpeakingDetector(self._settings.value, first_id=self._next_id)
            self._log_gpu_fault()
            self._announce()

    def _adjust(self, changes: dict[str, Any]) -> None:
        if not self._detector or self._restoring:
            return
        if (model := changes.pop("model", None)) is not None:
            if self._swap.begin(self._detector, model):
                self._announce()
            else:
                self.get_logger().info(f"converting model {model}; the old one runs meanwhile")
        self._detector.adjust(**changes)

    def _finish_swap(self) -> None:
        assert self._detector
        try:
            if self._swap.poll(self._detector):
                self._announce()
        except VvadError as error:
            kept = self._detector.settings.model
            self.get_logger().error(f"keeping model {kept}: {error}")
            self._restoring = True  # the parameter must name the model that runs
            self.set_parameters([Parameter("model", value=kept)])
            self._restoring = False

    def _announce(self) -> None:
        assert self._detector
        model = self._detector.settings.model
        self.get_logger().info(f"model {model} is ready on {self._detector.device}")

    def _stop(self) -> None:
        if not (self._active_timers and self._detector):
            return
        self._withdraw()
        self._input.stop()
        while self._active_timers:
            self.destroy_timer(self._active_timers.pop())
        self._detector.reset()

    def _on_image(self, image: CameraImage) -> None:
        if not (self._detector and self._active_timers):
            return
        arrival = time.monotonic()
        self._silence.heard()
        if image.time is None:  # the last one again
            if self._standing:
                self._publish(image.header, self._result)
            return
        self._health.arrived(image.time)
        try:
            # A JPEG that is decoded only as far as needed gives slightly other pixels.
            picture = image.decode().decoded() if self._lossless else image.decode()
            result = self._detector.update(picture, image.time)
        except GpuError:
            raise
        except VvadError as error:
            self._on_broken(error)
            return
        self._publish(image.header, result)
        self._standing, self._answered_at, self._notices = image.header, time.monotonic(), 0
        self._active_timers[0].reset()  # while images flow, `_report` does the watching
        stamp = header_time(image.header)
        latency = now(self) - stamp if stamp == image.time else None
        self._health.processed(result, self._answered_at - arrival, latency)

    def _on_broken(self, error: VvadError) -> None:
        self._health.broken(str(error))
        self._log.skipped(error)

    def _publish(self, header: Header, result: Speaking) -> None:
        self._result, speaking = result, result.speaking
        self._speaking.publish(answer := messages.speaking(header, result))
        if self._lips.get_subscription_count():
            self._lips.publish(messages.speaking_lips(answer, result))
        self._anyone.publish(messages.flag(speaking))
        self._note.keep(self._detector.next_id if speaking and self._detector else None)

    def _watch(self) -> None:
        self._input.poll()
        self._finish_swap()
        if self._stalled() and not self._lossless:  # or a slow replay would get more answers
            self._withdraw()
        self._log_gpu_fault()
        if self._silence.due():
            self.get_logger().warning(self._input.explain())

    def _log_gpu_fault(self) -> None:
        if self._detector and self._detector.gpu_fault not in ("", self._gpu_fault):
            self._gpu_fault = self._detector.gpu_fault
            self.get_logger().error(self._gpu_fault)

    def _stalled(self) -> bool:
        waited = time.monotonic() - self._answered_at
        return not self._standing or waited > self._node_settings.value.image_timeout

    def _withdraw(self) -> None:
        """Say can't tell, on the camera's clock, so that no old answer is left standing."""
        if self._standing:
            stamp = header_time(self._standing) + time.monotonic() - self._answered_at
            header = messages.header(stamp, self._standing.frame_id)
            self._standing = None
            self._publish(header, Speaking())

    def _report(self) -> None:
        assert self._detector
        self._watch()
        if self._notices:  # a predecessor crashed with its flag true, and no image has come since
            self._notices -= 1
            self._publish(messages.header(now(self)), Speaking())
        topic, stall, oddities = self._input.topic, "", self._input.faults
        if self._stalled():
            stall = self._input.obstacle or f"no images on {topic}"
        elif self._detector.frozen:
            oddities.append(FROZEN)
        self._log.warn(*oddities)
        self._health.report(self._diagnostics, topic, self._detector, stall, oddities)


def main() -> None:
    run("vvad_node", VvadNode)
