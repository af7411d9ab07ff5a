"""Turning a channel's bytes into messages, by the bag's definition of their type or by ours."""

import functools
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from vvad_ros.errors import VvadError, first_line
from vvad_ros.media.storage.part import ZSTD_MAGIC, Channel, decompress
from vvad_ros.messages.bag_types import known_types

ENCODINGS = ("cdr", "ros1")

_HEADER = "std_msgs/msg/Header"
_IDL_SECTION = re.compile(r"^=+\r?\nIDL: .*$", re.MULTILINE)
_IDL_MODULE = re.compile(r"^\s*module\s+\w+\s*\{", re.MULTILINE)


def type_name(channel: Channel) -> str:
    """As ROS 2 spells it. That of a channel that we cannot decode matches no ROS type."""
    if channel.encoding not in ENCODINGS:
        return f"{channel.type} ({channel.encoding})"
    return channel.type.replace("/", "/msg/") if channel.type.count("/") == 1 else channel.type


def decoder(channel: Channel) -> Callable[[bytes], Any]:
    """It raises `ValueError` for a corrupt message."""
    kind, ros1 = type_name(channel), channel.encoding == "ros1"
    own, ours = _store(kind, channel.definition, ros1), functools.partial(_store, kind, b"", ros1)
    if not (store := own or ours()):
        raise VvadError(
            f"the bag holds no usable definition of {kind}, the type of {channel.topic}: "
            "record it as mcap, with the type's package sourced"
        )

    def deserialize(data: bytes, types: Typestore) -> Any:
        try:
            return types.deserialize_ros1(data, kind) if ros1 else types.deserialize_cdr(data, kind)
        except Exception as error:  # rosbags' generated code fails in many ways
            raise ValueError(first_line(error)) from error

    def decode(data: bytes) -> Any:
        if not ros1 and data.startswith(ZSTD_MAGIC):  # no CDR message starts so
            data = decompress(data, "zstd")
        try:
            return deserialize(data, store)
        except ValueError:
            if not (other := ours()) or other is store:
                raise
            return deserialize(data, other)  # the bag's definition may not fit its own messages

    return decode


@functools.lru_cache(64)
def _store(kind: str, definition: bytes, ros1: bool) -> Typestore | None:
    """Only that type and those in it, so that no other can conflict. Ours fill any gaps."""
    with suppress(Exception):  # a definition may be anything
        own, types, needed = _parse(kind, definition.decode(errors="replace")), {}, [kind]
        while needed:
            if (name := needed.pop()) not in types:
                types[name] = own.get(name) or _known(name, ros1)
                for _, (node, detail) in types[name][1]:
                    if node in (Nodetype.ARRAY, Nodetype.SEQUENCE):
                        node, detail = detail[0]
                    if node == Nodetype.NAME:
                        needed.append(detail)
        store = get_typestore(Stores.EMPTY)
        store.register(types)
        store.get_msgdef(kind)
        return store
    return None


def _parse(kind: str, text: str) -> dict[str, Any]:
    if not text.strip():
        return {}
    if not _IDL_MODULE.search(text):
        return get_types_from_msg(text, kind)
    sections = filter(str.strip, _IDL_SECTION.split(text))
    return {name: fields for idl in sections for name, fields in get_types_from_idl(idl).items()}


def _known(name: str, ros1: bool) -> Any:
    if ros1 and name == _HEADER:  # it has a sequence number
        return get_typestore(Stores.ROS1_NOETIC).fielddefs[name]
    return known_types().fielddefs[name]
