"""Whether a video file was cut off, by the sizes that its container declares.

FFmpeg ends such a file as it ends a whole one. Durations cannot tell them apart: a whole file may
start late, hold its last picture, or declare none.
"""

import struct
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

_SEGMENT, _CLUSTER = 0x18538067, 0x1F43B675
_MP4_MEDIA = (b"moov", b"moof", b"mdat")
_UNWRITTEN = (0, 0xFFFFFFFF)  # a RIFF size that the writer could not go back to
_START_CODE = b"\0\0\1"
_TS_PACKET, _TS_SYNC = 188, b"G"
_TS_STRIDES = (188, 192, 204)  # plain, after a time code, and before error correction


def ends_early(path: Path, container: str) -> bool | None:
    """`container` is FFmpeg's name for the format. `None` for a format that we do not know."""
    check = _CHECKS.get(container.partition(",")[0])
    if not check or not path.is_file():
        return None
    with path.open("rb") as file:
        return check(file, path.stat().st_size)


def _read(file: BinaryIO, position: int, length: int) -> bytes:
    file.seek(position)
    return file.read(length)


def _matroska(file: BinaryIO, size: int) -> bool:
    """A streamed file declares no size for its segment, and perhaps none for its clusters."""
    position, end, declared = 0, size, False
    while position < end:
        head = _read(file, position, 12).ljust(12, b"\x80")
        id_width = 9 - head[0].bit_length()
        if id_width > 4 or not head[id_width]:  # no element: zeros stand for what was not copied
            return declared and not any(_read(file, end - 16, 16))
        width = 9 - head[id_width].bit_length()
        unknown = 2 ** (7 * width) - 1
        element = int.from_bytes(head[:id_width], "big")
        length = int.from_bytes(head[id_width : id_width + width], "big") & unknown
        position += id_width + width
        if length == unknown and element in (_SEGMENT, _CLUSTER):
            continue
        if position + length > size:
            return True
        if element == _SEGMENT and length:
            end, declared = position + length, True
        else:
            position += length
    return position > size


def _mp4(file: BinaryIO, size: int) -> bool:
    """Phones append data of their own that is no box, so only the boxes of media count."""
    position, kind, indexed = 0, b"", 0
    while position + 8 <= size:
        length, kind, long = struct.unpack(">I4sQ", _read(file, position, 16).ljust(16, b"\xff"))
        length = long if length == 1 else length
        if length < 8:  # it runs to the end of the file, or zeros stand for what was not copied
            return not any(kind) and position < indexed
        if kind == b"sidx":
            indexed = position + length + _indexed_length(_read(file, position, min(length, 2**20)))
        position += length
    return kind == b"moof" or (position > size and kind in _MP4_MEDIA) or indexed > size


def _indexed_length(box: bytes) -> int:
    """The bytes of fragments that follow an MP4's segment index."""
    entries = box[40 if any(box[8:9]) else 32 :]  # its version says how wide its fields are
    sizes = (int.from_bytes(entries[at : at + 4], "big") for at in range(0, len(entries), 12))
    return sum(size % 2**31 for size in sizes)


def _avi(file: BinaryIO, size: int) -> bool:
    """Some writers miscount the outermost chunk, so the chunks in it decide."""
    position, end = 0, 0
    while position + 8 <= size:
        kind, length = struct.unpack("<4sI", _read(file, position, 8))
        if kind == b"RIFF" or (kind == b"LIST" and length in _UNWRITTEN):
            end = max(end, 0 if length in _UNWRITTEN else position + length)
            position += 12
        elif not kind.replace(b" ", b"").isalnum():  # no chunk: padding, or what was not copied
            return position < end
        elif position + 8 + length > size:
            return kind != b"JUNK"
        else:
            position += 8 + length + length % 2
    return end > size or (not end and position < size)


def _asf(file: BinaryIO, size: int) -> bool:
    header = int.from_bytes(_read(file, 16, 8), "little")
    return header > size or header + int.from_bytes(_read(file, header + 16, 8), "little") > size


def _flv(file: BinaryIO, size: int) -> bool:
    position = int.from_bytes(_read(file, 5, 4), "big") + 4
    while position < size:
        tag = _read(file, position, 4)
        if tag[0] & 0x1F not in (8, 9, 18):  # sound, video, script
            return False
        position += 11 + int.from_bytes(tag[1:], "big") + 4
    return position > size + 4  # some writers leave out the length that follows the last tag


def _transport_stream(file: BinaryIO, size: int) -> bool:
    """It declares no length, so only a cut inside a packet shows."""
    tail = _read(file, max(0, size - 1024), 1024)
    if not any(tail[-_TS_PACKET:]):  # padding
        return False
    for stride in _TS_STRIDES:
        last = stride if stride == max(_TS_STRIDES) else _TS_PACKET
        if tail[-last::-stride][:3] == _TS_SYNC * 3:
            return False
    return True


def _program_stream(file: BinaryIO, size: int) -> bool:
    """As a transport stream. Its packets are walked from the start of the last pack."""
    tail = _read(file, max(0, size - 2**18), 2**18)
    pack = tail.rfind(_START_CODE + b"\xba")
    position = tail.find(_START_CODE, pack + 4)
    if pack < 0 or position < 0:
        return pack >= 0
    while tail.startswith(_START_CODE, position) and tail[position + 3 : position + 4] > b"\xba":
        position += 6 + int.from_bytes(tail[position + 4 : position + 6], "big")
    return position > len(tail)


def _ogg(file: BinaryIO, size: int) -> bool:
    position = 0
    while position < size and b"OggS".startswith((page := _read(file, position, 27))[:4]):
        position += 27 + page[-1] + sum(file.read(page[-1]))
    return position > size


_CHECKS: dict[str, Callable[[BinaryIO, int], bool]] = {
    "matroska": _matroska,
    "mov": _mp4,
    "avi": _avi,
    "asf": _asf,
    "flv": _flv,
    "mpegts": _transport_stream,
    "mpeg": _program_stream,
    "ogg": _ogg,
}
