"""CSV files, as people and spreadsheets save them."""

import codecs
import csv
import io
import itertools
import math
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from vvad_ros.core.names import path_from_cell
from vvad_ros.errors import VvadError, first_line

MAX_BYTES = 64 * 2**20
CLIPS, SPEECH = "clips.csv", "speech.csv"  # the tables of a labelled folder

_LATEST = 2.0**32  # seconds; no stamp is later
_EARLIEST_LABEL = -0.5  # a frame that comes out of order can be this far before the first
_TIME = re.compile(r"[-+./]*\d[\d.,:]*")
_FILE = re.compile(r"\S+\.\w{2,4}")


class Row(NamedTuple):
    line: str  # with its file, for messages
    cells: dict[str, str]

    def span(self, signed: bool = False) -> tuple[float, float]:
        limits, wanted = (-_LATEST if signed else _EARLIEST_LABEL, _LATEST), "seconds, such as 1.25"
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
        try:  # releases up to 0.4.0 wrote -0.1 as ./-0.1
            value = float(text.removeprefix("./").replace(",", "."))
        except ValueError:
            value = math.nan
        if not least <= value <= most:
            raise self.error(f"{column} is {text!r}: write {wanted}")
        return value

    def error(self, message: str) -> VvadError:
        return VvadError(f"{self.line}: {message}")


class _Record(NamedTuple):
    """A row as the file has it. Only a quoted cell can take it over several lines."""

    number: int  # of its first line
    cells: list[str]
    lines: list[str]
    closed: bool  # each quote that spans lines ends, and ends its cell

    def lines_alone(self, separator: str) -> Iterator[list[list[str]]]:
        """What each line's cells would be if a quote were stray, with and without its others."""
        for line in self.lines:
            texts = line[: csv.field_size_limit()], line[: csv.field_size_limit()].replace('"', "")
            yield [[cell.strip() for cell in next(_reader([t], separator), [])] for t in texts]

    def quote_error(self, path: Path) -> VvadError:
        breaks = [cell.count("\n") for cell in self.cells if "\n" in cell]
        return VvadError(
            f'{path}, line {self.number + sum(breaks[:-1])}: a quote (") opens here and takes in '
            "the lines after it: close it where its cell ends, or remove it"
        )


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
    # The last, empty line is for a quote in the last row to take in, if it is not closed.
    lines, broken = io.StringIO(text + "\n\n").readlines(), None
    for separator in ",;\t|":
        records = _records(lines, separator)
        for record in records:
            if _is_header(record.cells, required):
                return _rows(path, record, records, separator, required)
            if not broken and _hides_header(record, separator, required):
                broken = record
    if broken:
        raise broken.quote_error(path)
    raise VvadError(f"{path} has no header line with the columns {', '.join(required)}: add one")


def table_bytes(rows: Iterable[Sequence[str]], start: bytes = b"") -> bytes:
    """A table, or `start` with more rows. Users' text must have been through `as_text`."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    # The byte-order mark tells Excel that it is UTF-8.
    before = start.removesuffix(b"\n") + b"\n" if start else codecs.BOM_UTF8
    return before + text.getvalue().encode()


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _records(lines: list[str], separator: str) -> Iterator[_Record]:
    reader = _reader(lines, separator)
    while (first := reader.line_num) < len(lines):
        cells, closed = [], True
        try:
            cells = next(reader)
            if reader.line_num > first + 1:
                next(_reader(lines[first : reader.line_num], separator, strict=True))
        except csv.Error:  # also when a cell outgrows the library's limit
            closed = False
        yield _Record(first + 1, cells, lines[first : reader.line_num], closed)


def _is_header(cells: list[str], required: Sequence[str]) -> bool:
    return set(required) <= {cell.strip().lower() for cell in cells}


def _hides_header(record: _Record, separator: str, required: Sequence[str]) -> bool:
    lines = record.lines_alone(separator) if len(record.lines) > 1 else ()
    return any(_is_header(cells, required) for readings in lines for cells in readings)


def _rows(
    path: Path, top: _Record, records: Iterable[_Record], separator: str, required: Sequence[str]
) -> list[Row]:
    header, rows = [cell.strip().lower() for cell in top.cells], []

    def named(cells: list[str]) -> dict[str, str]:
        return dict(zip(header, cells + [""] * len(header), strict=False))

    def count_rows(record: _Record) -> int:
        return sum(
            any(_looks_like_row(named(cells), required, path.parent) for cells in readings)
            for readings in record.lines_alone(separator)
        )

    for record in itertools.chain([top], records):
        cells = [cell.strip() for cell in record.cells]
        is_row = any(cells) and cells[0][:1] != "#" and [c.lower() for c in cells] != header
        if not record.closed or (len(record.lines) > 1 and count_rows(record) > int(is_row)):
            raise record.quote_error(path)
        if is_row:
            rows.append(Row(f"{path}, line {record.number}", named(cells)))
            if any(cells[len(header) :]):
                raise rows[-1].error(
                    "it has more cells than the header: quote cells that hold a comma"
                )
    if twice := {name for name in header if name and header.count(name) > 1}:
        raise VvadError(f"{path} has two columns named {min(twice)}: rename one")
    return rows


def _looks_like_row(cells: dict[str, str], required: Sequence[str], folder: Path) -> bool:
    """This tells a row that stray quotes have taken in from a further line of a note."""
    if "start" in required:
        return all(_TIME.fullmatch(cells[column]) for column in ("start", "end"))
    name = cells["file"]
    is_file = bool(_FILE.fullmatch(name)) or os.path.lexists(folder / path_from_cell(name))
    return is_file and all(cells[column] for column in required)
