"""`hri_bridge_node`: our answers, under the ids and topics of ROS4HRI."""

import re
import time
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from std_msgs.msg import Bool

from vvad_ros.errors import VvadError
from vvad_ros.faces.matching import Corners, match_faces
from vvad_ros.messages.convert import result_from
from vvad_ros.nodes.auto_subscription import AutoSubscription
from vvad_ros.nodes.parameters import Parameters
from vvad_ros.nodes.running import OnceLog, output, run, steady_timer
from vvad_ros.results import Face
from vvad_ros.settings import BridgeSettings

MAX_IDS = 32

_ANSWERS = ["vvad_ros/msg/FusedSpeaking", "vvad_ros/msg/Speaking"]
_UNANSWERED = 1.0  # seconds without an answer, after which no flag stays true
_VALID_ID = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,99}")


class _Human:
    """The topics of one face or voice."""

    def __init__(self, node: Node, kind: type, topic: str) -> None:
        self._node = node
        self.last: Any = None
        self._subscription = node.create_subscription(
            kind, topic, self._store, qos_profile_sensor_data
        )

    def _store(self, message: Any) -> None:
        self.last = message

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)


class _Face(_Human):
    def __init__(self, node: Node, roi_type: type, name: str) -> None:
        super().__init__(node, roi_type, f"/humans/faces/{name}/roi")
        self.flag = node.create_publisher(Bool, f"/humans/faces/{name}/is_speaking", 10)

    @property
    def corners(self) -> Corners:
        return self.last.xmin, self.last.ymin, self.last.xmax, self.last.ymax

    def close(self) -> None:
        self.flag.publish(Bool(data=False))
        self._node.destroy_publisher(self.flag)
        super().close()


T = TypeVar("T", bound=_Human)


class _Roster(Generic[T]):
    """Opens topics for each id in a `tracked` list, and frees them when it leaves."""

    def __init__(self, node: Node, topic: str, open_topics: Callable[[str], T]) -> None:
        self.humans: dict[str, T] = {}
        self._open, self._log = open_topics, OnceLog(node, "an id")
        self._list = AutoSubscription(
            node, [topic], ["hri_msgs/msg/IdsList"], lambda m: self._update(m.ids), latched=True
        )

    def poll(self) -> None:
        self._list.poll()
        if not self._list.is_published:
            self._update([])

    def _update(self, names: Sequence[str]) -> None:
        for name in self.humans.keys() - set(names):
            self.humans.pop(name).close()
        for name in dict.fromkeys(name for name in names if name not in self.humans):
            if not _VALID_ID.fullmatch(name):
                self._log.skipped(
                    VvadError(f"{name!r} cannot be in a topic: start ids with a letter")
                )
            elif len(self.humans) >= MAX_IDS:
                self._log.skipped(VvadError(f"more than {MAX_IDS} are tracked: track fewer"))
            else:
                self.humans[name] = self._open(name)


class HriBridgeNode(Node):
    """Everything runs on one thread, because rclpy cannot safely free topics on several."""

    def __init__(self, name: str = "hri_bridge_node", **options: Any) -> None:
        super().__init__(name, **options)
        try:
            from hri_msgs.msg import IdsMatch, NormalizedRegionOfInterest2D
        except ImportError as error:
            cure = "install ROS4HRI's hri_msgs 2, and source its workspace"
            raise VvadError(f"the bridge needs hri_msgs ({error}): {cure}") from error
        self._settings = Parameters(self, BridgeSettings).value
        self._match_type = IdsMatch
        self._matches = output(self, IdsMatch, "/humans/candidate_matches")
        self._faces = _Roster(
            self,
            "/humans/faces/tracked",
            lambda key: _Face(self, NormalizedRegionOfInterest2D, key),
        )
        self._voices = _Roster(
            self,
            "/humans/voices/tracked",
            lambda key: _Human(self, Bool, f"/humans/voices/{key}/is_speaking"),
        )
        self._answers = AutoSubscription(
            self, ["speaking/fused", "speaking"], _ANSWERS, self._on_answer, 10, streams=True
        )
        self._owners: dict[str, str] = {}  # the face that each voice was last matched to
        self._published_at = time.monotonic()
        steady_timer(self, 0.2, self._poll)

    def _poll(self) -> None:
        for source in (self._faces, self._voices, self._answers):
            source.poll()
        if time.monotonic() - self._published_at > _UNANSWERED:
            self._publish({})
        for voice, face in list(self._owners.items()):
            if face not in self._faces.humans or voice not in self._voice_ids():
                self._disown(voice)

    def _on_answer(self, message: Any) -> None:
        boxes = {key: face.corners for key, face in self._faces.humans.items() if face.last}
        matched = match_faces(result_from(message), boxes)
        self._publish(matched)
        if not (voice := self._active_voice()):
            return
        speakers = [key for key, face in matched.items() if face.speaking]
        alone = sum(face.speaking for face in message.faces) == 1
        if getattr(message, "off_screen", False):
            self._disown(voice)
        elif alone and speakers and self._owners.get(voice) != speakers[0]:
            self._disown(voice)
            self._owners[voice] = speakers[0]
            self._match(speakers[0], voice, matched[speakers[0]].probability)

    def _publish(self, matched: dict[str, Face]) -> None:
        self._published_at = time.monotonic()
        for key, face in self._faces.humans.items():
            face.flag.publish(Bool(data=key in matched and matched[key].speaking))

    def _voice_ids(self) -> list[str]:
        return list(self._voices.humans) or [self._settings.voice_id]

    def _active_voice(self) -> str:
        """The only voice, or the only one that says it is speaking."""
        voices = self._voice_ids()
        if len(voices) > 1:
            voices = [key for key, v in self._voices.humans.items() if v.last and v.last.data]
        return voices[0] if len(voices) == 1 else ""

    def _disown(self, voice: str) -> None:
        if face := self._owners.pop(voice, None):
            self._match(face, voice, 0.0)  # which means "not the same person"

    def _match(self, face: str, voice: str, confidence: float) -> None:
        kind = self._match_type
        self._matches.publish(
            kind(
                id1=face, id1_type=kind.FACE, id2=voice, id2_type=kind.VOICE, confidence=confidence
            )
        )


def main() -> None:
    run("hri_bridge_node", HriBridgeNode)
