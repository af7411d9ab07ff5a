"""A dataclass of settings as described, validated ROS parameters."""

import dataclasses
import difflib
from collections.abc import Callable
from functools import partial
from typing import Any, Generic, TypeVar
from weakref import WeakKeyDictionary

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.node import Node
from rclpy.parameter import Parameter

from vvad_ros.core.options import Option, Options
from vvad_ros.errors import VvadError

T = TypeVar("T", bound=Options)

_groups: WeakKeyDictionary[Node, list["Parameters[Any]"]] = WeakKeyDictionary()


class Parameters(Generic[T]):
    """`value` always holds valid settings: a change that would break them is refused whole.

    `in_use` says whether settings that are not live have been acted on, and so are fixed.
    `on_change` gets the live values that are being set, new or not, and may refuse them. It is
    called once the whole change is known to be valid, in every group of the node.
    """

    def __init__(
        self,
        node: Node,
        kind: type[T],
        in_use: Callable[[], bool] = lambda: True,
        on_change: Callable[[dict[str, Any]], None] = lambda changes: None,
    ) -> None:
        self._options, self._in_use, self.on_change = kind.options(), in_use, on_change
        # Declared loosely at first, so that a wrong value meets our message and not a traceback.
        loose = {
            name: node.declare_parameter(name, o.default, ParameterDescriptor(dynamic_typing=True))
            for name, o in self._options.items()
        }
        self.value = kind(**self._values(list(loose.values())))
        for name, option in self._options.items():
            node.set_descriptor(name, describe(option))
        if node not in _groups:
            node.add_on_set_parameters_callback(partial(_set, _groups.setdefault(node, [])))
        _groups[node].append(self)

    def _values(self, parameters: list[Parameter]) -> dict[str, Any]:
        values = {p.name: p.value for p in parameters if p.name in self._options}
        for name, value in values.items():  # YAML reads `source:=0` as a number
            if isinstance(self._options[name].default, str) and type(value) is int:
                values[name] = str(value)
        return values

    def check(self, parameters: list[Parameter]) -> tuple[T, dict[str, Any]]:
        """The settings after a change, and the live values in it. Nothing is changed yet."""
        values = self._values(parameters)
        value = dataclasses.replace(self.value, **values)
        live = {name: new for name, new in values.items() if self._options[name].live}
        for name in values.keys() - live.keys():
            if self._in_use() and values[name] != getattr(self.value, name):
                raise VvadError(f"{name} cannot change while the node runs: set it at start")
        return value, live


def _set(groups: list[Parameters[Any]], parameters: list[Parameter]) -> SetParametersResult:
    """One callback serves a node, since rclpy does not undo those before one that refuses."""
    try:
        changes = [(group, *group.check(parameters)) for group in groups]
        for group, _, live in changes:
            if live:
                group.on_change(live)
    except VvadError as error:
        return SetParametersResult(successful=False, reason=str(error))
    for group, value, _ in changes:
        group.value = value
    return SetParametersResult(successful=True)


def warn_of_unknown(node: Node) -> None:
    """ROS ignores a misspelt parameter without a word. One file may serve all of our nodes."""
    ours = [name for kind in Options.__subclasses__() for name in kind.options()]
    for name in node._parameter_overrides:  # rclpy has no public way to list them
        if not (node.has_parameter(name) or name in ours or name.startswith("qos_overrides.")):
            close = difflib.get_close_matches(name, ours, n=1)
            cure = f"did you mean {close[0]}?" if close else "see `ros2 param list`"
            node.get_logger().warning(f"there is no parameter {name}, so it is ignored: {cure}")


def describe(option: Option, read_only: bool = False) -> ParameterDescriptor:
    descriptor = ParameterDescriptor(description=option.description, read_only=read_only)
    descriptor.additional_constraints = option.allowed
    descriptor.dynamic_typing = True  # so that `2` may stand for `2.0`; `Option.check` has the type
    if option.limits and isinstance(option.default, float):
        low, high = map(float, option.limits)
        descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    elif option.limits:
        low, high = map(int, option.limits)
        descriptor.integer_range = [IntegerRange(from_value=low, to_value=high, step=1)]
    return descriptor
