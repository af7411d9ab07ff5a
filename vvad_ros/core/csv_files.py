"""CSV files, as people and spreadsheets save them."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from vvad_ros.core.files import replacing
from vvad_ros.errors import VvadError, first_line

MAX_BYTES = 64 * 2**20

_LATEST = 2.0**32  # seconds; no stamp is later


class Row(NamedTuple):
    line: str  # with its file, for messages
    cells: dict[str, str]

    def span(self, signed: bool = False) -> tuple[float, float]:
        limits, wanted = (-_LATEST if signed else 0, _LATEST), "seconds, such as 1.25"
        start, end = (self._number(column, *limits, wanted) for column in ("start", "end"))
        if end <= start:
            raise self.error(f"the span ends at {end:g} s and starts at {start:g} s: swap them")
        return start, end

    def place(self) -> tuple[float, float] | None:
        if not (self.cells.get("x") or self.cells.get("y")):
            return None
        wanted = "a share of the image, from 0 to 1"
        return self._number("x", 0, 1, wanted), self._number("y", 0, 1, wanted)

    def label(self) -> str:
        label = self.cells.get("label", "speech")
        if label.lower() not in ("speech", "silent", "unsure"):
            raise self.error(f"label is {label!r}: write speech, silent or unsure")
        return label.lower()

    def _number(self, column: str, least: float, most: float, wanted: str) -> float:
        text = self.cells.get(column, "")
        try:
            value = float(text.replace(",", "."))
        except ValueError:
            value = math.nan
        if not least <= value <= most:
            raise self.error(f"{column} is {text!r}: write {wanted}")
        return value

    def error(self, message: str) -> VvadError:
        return VvadError(f"{self.line}: {message}")


def read_table(path: Path, required: Sequence[str]) -> list[Row]:
    """The rows under the first line that names the `required` columns, in any case or order."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise VvadError(f"{path} is over the limit of {MAX_BYTES >> 20} MB: give a CSV file")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise VvadError(f"cannot read {path} ({first_line(error)}): check the path") from error
    except UnicodeDecodeError as error:
        raise VvadError(f"{path} is not UTF-8: save it as CSV UTF-8") from error
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        try:
            lines = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
        except csv.Error as error:
            raise VvadError(f"{path}, line {reader.line_num}: {error}: check its quotes") from error
        for index, (_, cells) in enumerate(lines):
            header = [cell.lower() for cell in cells]
            if set(required) <= set(header):
                return _rows(path, header, lines[index + 1 :])
    raise VvadError(f"{path} has no header line with the columns {', '.join(required)}: add one")


def write_table(path: Path, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """The byte-order mark tells Excel that it is UTF-8."""
    with replacing(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(
            map(as_text, row) for row in [header, *rows]
        )


def _rows(path: Path, header: list[str], lines: list[tuple[int, list[str]]]) -> list[Row]:
    if twice := {name for name in header if name and header.count(name) > 1}:
        raise VvadError(f"{path} has two columns named {min(twice)}: rename one")
    rows = []
    for number, cells in lines:
        if not any(cells) or cells[0].startswith("#") or [c.lower() for c in cells] == header:
            continue
        row = Row(
            f"{path}, line {number}", dict(zip(header, cells + [""] * len(header), strict=False))
        )
        if any(cells[len(header) :]):
            raise row.error("it has more cells than the header: quote cells that hold a comma")
        rows.append(row)
    return rows


def as_text(name: str) -> str:
    """The same path, in a form that a spreadsheet takes for no formula, and we for no comment."""
    return re.sub(r"^(?=[-=+@#\s])", "./", name)


def comparable_path(name: str) -> PurePosixPath:
    """The same however it was typed: Windows has other slashes, and macOS spells accents apart."""
    return PurePosixPath(unicodedata.normalize("NFC", name).replace("\\", "/"))
