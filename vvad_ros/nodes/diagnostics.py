"""A node's status on `/diagnostics`."""

from collections.abc import Mapping, Sequence

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node
from std_msgs.msg import Header

from vvad_ros.nodes.running import output


class Diagnostics:
    def __init__(self, node: Node, subject: str) -> None:
        self._node, self._name = node, f"{node.get_fully_qualified_name()[1:]}: {subject}"
        self._publisher = output(node, DiagnosticArray, "/diagnostics")

    def publish(
        self,
        source: str,
        values: Mapping[str, object],
        error: str = "",
        warnings: Sequence[str] = (),
        state: str = "running",
    ) -> None:
        """`error` means that the node cannot answer. An empty text is no fault."""
        warning = "; ".join(filter(None, warnings))
        level = DiagnosticStatus.WARN if warning else DiagnosticStatus.OK
        status = DiagnosticStatus(
            level=DiagnosticStatus.ERROR if error else level,
            name=self._name,
            message=error or warning or state,
            hardware_id=source,
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        header = Header(stamp=self._node.get_clock().now().to_msg())
        self._publisher.publish(DiagnosticArray(header=header, status=[status]))
