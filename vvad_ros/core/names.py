"""Files' names, which can hold any byte, as text to show and as the cells of a table."""

import os
import re
import unicodedata
from pathlib import PurePosixPath
from urllib.parse import quote, unquote_to_bytes

_URI = "file:"
# Control characters, and bytes that are not UTF-8, which Python holds as surrogates.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\udc80-\udcff]")


def printable(text: str) -> str:
    r"""On one line, and valid UTF-8: a byte that is no character is shown as `\xe9`."""
    return _UNPRINTABLE.sub(lambda found: f"\\x{ord(found[0]) & 0xFF:02x}", text)


def as_text(name: str) -> str:
    """The same path, in a form that a spreadsheet takes for no formula, and we for no comment."""
    return re.sub(r"^(?=[-=+@#\s])", "./", name)


def path_to_cell(path: str) -> str:
    """A path that would not read back as plain text is written as a `file:` URI."""
    octets = os.fsencode(path)
    text = octets.decode("utf-8", "surrogateescape")
    if text != printable(text).rstrip() or "\\" in text or text.startswith(_URI):
        return _URI + quote(octets)
    return as_text(text)


def path_from_cell(cell: str) -> PurePosixPath:
    """Plain text may have Windows's slashes."""
    if cell.startswith(_URI):
        return PurePosixPath(os.fsdecode(unquote_to_bytes(cell.removeprefix(_URI))))
    return PurePosixPath(os.fsdecode(cell.replace("\\", "/").encode()))


def composed(name: str | PurePosixPath) -> str:
    """The same however its accents were typed: macOS spells them apart from their letters."""
    return unicodedata.normalize("NFC", str(name))
