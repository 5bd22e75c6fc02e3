"""Labelled examples, and how they are read from a table."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from xylograph.core.errors import UserError
from xylograph.core.foreign import require_text_column
from xylograph.core.headers import (
    LABEL_NAMES,
    NAME_THEM,
    TEXT_NAMES,
    cell_at,
    column_name,
    column_number,
    filled_cells,
    guess_columns,
    named_header,
    tidy,
    usual_width,
    whole_text,
    without_preamble,
)
from xylograph.core.pinned import read_file
from xylograph.core.script import Script
from xylograph.core.spellings import Spellings
from xylograph.core.tables import Table, TableSettings, parse_table


class Span(NamedTuple):
    start: int
    end: int
    label: str
    confidence: float = 1.0


@dataclass(frozen=True)
class Example:
    text: str
    label: str
    line: int = 0
    spans: tuple[Span, ...] = ()
    """In order, and not overlapping."""
    piece: str = ""
    """The book, paragraph or author that it belongs to, which is never split between train and dev."""
    hints: tuple[str, ...] = ()
    """The tags that the spans had, where the task is only to find them."""


def _respelled(examples: list[Example], spellings: Spellings) -> list[Example]:
    return [replace(each, label=spellings(each.label)) for each in examples]


def table_examples(
    table: Table, settings: TableSettings, script: Script | None, group_column: str | int | None = None
) -> list[Example]:
    header, rows = named_header(table, settings)
    if not rows:
        raise UserError(f"{table.name} has no examples. Write a label and a text on each row.")
    text = column_number(settings.text_column, TEXT_NAMES, header, table)
    label = column_number(settings.label_column, LABEL_NAMES, header, table)
    numbered = rf"({'|'.join(LABEL_NAMES)}) ?\d+"
    second = next((cell for cell in header or [] if re.fullmatch(numbered, column_name(cell))), None)
    if second and label is not None and not settings.label_column:
        raise UserError(
            f"{table.name}: the column {second!r} gives rows a second label, and a classifier learns one. "
            "Name the one to learn with --label-column."
        )
    if text is None or label is None:
        text, label = guess_columns(rows, text, label, script, table.name)
    if text == label:
        raise UserError(f"{table.name}: the text and the label are the same column. {NAME_THEM}")
    if header is None:
        rows = without_preamble(rows, text, label, script, table.name)
    width, group = usual_width(header, rows), column_number(group_column, [], header, table)
    examples = []
    for row in rows:
        piece = "" if group is None else column_name(cell_at(row, group))
        example = Example(
            whole_text(row, text, width, table), tidy(cell_at(row, label)), row.line, piece=piece
        )
        place = f"{table.name}, line {row.line}"
        if filled_cells(row) < 2 or not example.label or not example.text.strip():
            lacking = (
                "a label" if not example.label else "a text" if len(row.cells) > 1 else "a label or a text"
            )
            raise UserError(f"{place}: this row lacks {lacking}. Fill it in, or delete the row.")
        if table.header and example.label.startswith(("['", "[]", "{'")):
            raise UserError(f"{place}: the label is a list or an object. Give each row one label.")
        examples.append(example)
    spellings = Spellings()
    spellings.learn((example.label for example in examples), table.name)
    return _respelled(examples, spellings)


def read_examples(
    source: str | Path,
    settings: TableSettings,
    script: Script | None = None,
    *,
    check_script: bool = True,
    group_column: str | int | None = None,
) -> list[Example]:
    """Read a labelled file, given by path or pinned address."""
    name, data = read_file(str(source))
    table = parse_table(data, name, settings.sheet, settings.encoding)
    examples = table_examples(table, settings, script, group_column)
    if script and check_script:
        require_text_column([(example.line, example.text) for example in examples], name, script)
    return examples


def respell_labels(examples: list[Example], classes: list[str]) -> list[Example]:
    return _respelled(examples, Spellings(classes))
