"""Rewrites the settings tables in docs/ from their dataclasses. `--check` only compares."""

import re
import sys
from pathlib import Path

from vvad_ros import settings
from vvad_ros.papers import settings as paper_settings

TABLE = re.compile(r"(<!-- table of (\w+) -->\n)(?:\|.*\n)*")


def table(match: re.Match[str]) -> str:
    lines = ["| Name | Type | Default | Range | Live | Meaning |", "|---|---|---|---|---|---|"]
    options = (vars(settings) | vars(paper_settings))[match[2]].options()
    for name, option in options.items():
        kind, default = type(option.default).__name__, str(option.default)
        default = f"`{default.lower() if kind == 'bool' else default}`" if default else ""
        cells = [
            f"`{name}`",
            kind,
            default,
            option.allowed,
            "yes" if option.live else "",
            option.description,
        ]
        lines.append(f"| {' | '.join(cells)} |")
    if not any(option.live for option in options.values()):
        lines = [re.sub(r"^((?:\|[^|]*){4})\|[^|]*", r"\1", line) for line in lines]
    return match[1] + "\n".join(lines) + "\n"


def main() -> int:
    stale = False
    for page in sorted(Path(__file__).parent.parent.glob("docs/*.md")):
        old = page.read_text(encoding="utf-8")
        if (new := TABLE.sub(table, old)) != old:
            if "--check" in sys.argv:
                print(f"{page.name} is out of date: run scripts/update_tables.py")
                stale = True
            else:
                page.write_text(new, encoding="utf-8")
    return int(stale)


if __name__ == "__main__":
    sys.exit(main())
