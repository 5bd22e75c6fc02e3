"""Finds the forms and the tags among the columns of a file that a spreadsheet saved."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from xylograph.core.spans.columns import POSITION_TAG, content_of, is_conllu_line, sample_of, unquoted

_TAG = re.compile(r"[A-Za-z_][^\s/]*(?: -)?", re.ASCII)


def _cells(line: str, separator: str) -> list[str]:
    """The csv module would take a form that is one quotation mark for the start of a cell."""
    end = re.escape(separator)
    return re.findall(rf'("(?:[^"]|"")*"|[^{end}]*){end}', line + separator)


def forms_and_tags(lines: list[str]) -> list[str]:
    """Lines of a form and then its tag. Those that are so already, or are no such table, stay as they are."""
    sample = sample_of(content_of(lines))

    def most(test: Callable[[str], Any], items: Sequence[str]) -> bool:
        return sum(map(bool, map(test, items))) > len(sample) / 2

    separator = next((sign for sign in "\t,;|" if sum(sign in line for line in sample) > len(sample) / 2), "")
    if not separator or most(lambda line: is_conllu_line(line) or line.lstrip().startswith("{"), sample):
        return lines
    rows = [_cells(line, separator) for line in sample]
    width = sorted(map(len, rows))[len(rows) // 2]
    columns = [[unquoted(row[n].strip()) for row in rows if len(row) > n] for n in range(width)]
    forms = [n for n, cells in enumerate(columns) if most(lambda cell: not cell.isascii(), cells)]
    positions = [
        n
        for n, cells in enumerate(columns)
        if most(POSITION_TAG.fullmatch, cells) and not all(map(str.isdecimal, cells))
    ]
    tags = positions[-1:] or [n for n, cells in enumerate(columns) if most(_TAG.fullmatch, cells)]
    form = next(iter(forms), None)
    tag = next((n for n in tags if n not in forms), None)
    if form is None or tag is None:
        return lines
    if (form, tag, width) == (0, 1, 2) and not most(lambda line: line.endswith('"'), sample):
        return lines

    def pair(line: str) -> str:
        cells = [unquoted(cell.strip(" ") or cell) * (cell != '""') for cell in _cells(line, separator)]
        if len(cells) <= max(form, tag):
            return line if any(cells) else ""
        return f"{cells[form]}\t{cells[tag]}"

    return [line if line.startswith("# ") else pair(line) for line in lines]
