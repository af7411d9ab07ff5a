"""CSV files, as people and spreadsheets save them."""

import csv
import io
import math
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from vvad_ros.errors import VvadError, first_line
from vvad_ros.files import replacing
from vvad_ros.media.reports import as_text


class Row(NamedTuple):
    place: str  # file and line, for messages
    cells: dict[str, str]

    def seconds(self, column: str) -> float:
        return self._number(column, sys.float_info.max, "seconds, such as 1.25")

    def share(self, column: str) -> float:
        return self._number(column, 1, "a share of the image, from 0 to 1")

    def _number(self, column: str, most: float, wanted: str) -> float:
        text = self.cells.get(column, "")
        try:
            value = float(text.replace(",", "."))
        except ValueError:
            value = math.nan
        if not 0 <= value <= most:
            raise self.error(f"{column} is {text!r}: write {wanted}")
        return value

    def error(self, message: str) -> VvadError:
        return VvadError(f"{self.place}: {message}")


def read_table(path: Path, required: Sequence[str]) -> list[Row]:
    """The rows under the first line that names the `required` columns, in any case or order."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise VvadError(f"cannot read {path} ({first_line(error)}): see docs/labels.md") from error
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
