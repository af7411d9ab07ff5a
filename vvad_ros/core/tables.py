"""Laying out a table. The first row is the header, and the first column names each row."""

import math
from collections.abc import Sequence
from html import escape

Rows = Sequence[Sequence[str]]


def format_number(value: float, decimals: int = 1) -> str:
    return "-" if math.isnan(value) else f"{value:,.{decimals}f}"


def text_table(rows: Rows) -> str:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = ("  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in rows)
    return "\n".join(line.rstrip() for line in lines)


def markdown_table(rows: Rows) -> str:
    header, *body = map(markdown_row, rows)
    return "\n".join([header, "|---|" + "--:|" * (len(rows[0]) - 1), *body])


def markdown_row(cells: Sequence[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def html_table(rows: Rows) -> str:
    def row(cells: Sequence[str], tag: str) -> str:
        others = "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells[1:])
        return f"<tr><th>{escape(cells[0])}</th>{others}</tr>\n"

    body = "".join(row(cells, "td") for cells in rows[1:])
    return f"<table><thead>{row(rows[0], 'th')}</thead>{body}</table>"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
