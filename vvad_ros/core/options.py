"""Declaring a setting once. ROS parameters, command-line options and the docs read it from here."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from vvad_ros.errors import VvadError


@dataclass(frozen=True)
class Option:
    default: Any
    description: str
    unit: str = ""
    limits: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()
    live: bool = False  # may change while running

    @property
    def allowed(self) -> str:
        """The range or the choices, in words; empty if any value of the type will do."""
        if self.limits:
            return f"{self.limits[0]:.12g} to {self.limits[1]:.12g} {self.unit}".rstrip()
        return ", ".join(self.choices)

    def check(self, name: str, value: Any) -> None:
        kind = type(self.default)
        kinds = (int, float) if kind is float else (kind,)
        if not isinstance(value, kinds) or isinstance(value, bool) != (kind is bool):
            wanted = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
            raise VvadError(f"{name} must be {wanted[kind]}, not {value!r}")
        if self.limits and not self.limits[0] <= value <= self.limits[1]:
            raise VvadError(f"{name} must be from {self.allowed}, not {value!r}")
        if self.choices and value not in self.choices:
            raise VvadError(f"{name} must be one of {self.allowed}, not {value!r}")


def option(default: Any, description: str, **details: Any) -> Any:
    """A dataclass field that carries an `Option`."""
    metadata = {"option": Option(default, description, **details)}
    return dataclasses.field(default=default, metadata=metadata)


@dataclass(frozen=True)
class Options:
    """Base of the frozen dataclasses of settings. An instance that exists is valid."""

    @classmethod
    def options(cls) -> dict[str, Option]:
        return {field.name: field.metadata["option"] for field in dataclasses.fields(cls)}

    def __post_init__(self) -> None:
        for name, declared in self.options().items():
            declared.check(name, getattr(self, name))
