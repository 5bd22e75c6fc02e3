"""Finds a table's header, and which of its columns are the text, the label or the translation."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from xylograph.core.errors import UserError, suggest
from xylograph.core.foreign import script_share
from xylograph.core.progress import log
from xylograph.core.script import Script
from xylograph.core.tables import Row, Table, TableSettings

# Column names that need no flag, the surest first.
TEXT_NAMES = ["text", "sentence", "content", "body", "document", "title", "headline", "文本", "内容", "內容"]
LABEL_NAMES = [
    "label",
    "labels",
    "category",
    "class",
    "topic",
    "tag",
    "target",
    "标签",
    "標籤",
    "类别",
    "類別",
]
ORIGINAL_NAMES = ["source", "original", "classical", "text", "原文", "文言文", "古文", "zh"]
TRANSLATION_NAMES = [
    "target",
    "translation",
    "modern",
    "english",
    "译文",
    "譯文",
    "白话文",
    "白話文",
    "现代文",
    "en",
]
NAME_THEM = "Name the columns with --text-column and --label-column (a header name, or a number from 1)."


class NoLabels(UserError):
    """The table has texts alone."""


def tidy(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip(" \t\n\xa0\u3000\u200b\ufeff"))


def column_name(cell: str) -> str:
    return re.sub(r"[\s_-]+", " ", tidy(cell)).casefold()


def cell_at(row: Row, column: int) -> str:
    return row.cells[column] if column < len(row.cells) else ""


def named_cells(header: list[str] | None, row: Row) -> dict[str, str]:
    return dict(zip(map(column_name, header or []), row.cells, strict=False))


def filled_cells(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row.cells)


def _shape(row: Row) -> dict[int, bool]:
    return {column: cell.strip().isascii() for column, cell in enumerate(row.cells) if cell.strip()}


def named_header(
    table: Table, settings: TableSettings, usual: Sequence[str] = (*TEXT_NAMES, *LABEL_NAMES)
) -> tuple[list[str] | None, list[Row]]:
    """Split off a header that is known by its names, with any title above it."""
    if table.header is not None:
        return table.header, table.rows
    asked = [str(column) for column in (settings.text_column, settings.label_column) if column]
    known = {column_name(name) for name in [*asked, *usual] if not name.isdecimal()}
    for index, row in enumerate(table.rows[:20]):
        # A class may be called "topic" too, but then it comes again further down.
        names = [(column, cell) for column, cell in enumerate(row.cells) if column_name(cell) in known]
        if not names or filled_cells(row) < min(2, filled_cells(table.rows[-1])):
            continue
        # Below a row like the last, one name alone is a word of the data.
        if len(names) == 1 and _shape(table.rows[-1]) in map(_shape, table.rows[:index]):
            continue
        later = [other for other in table.rows[index + 1 :] if other.cells != row.cells]
        if any(all(cell_at(other, column) != cell for other in later) for column, cell in names):
            return row.cells, later
    return None, table.rows


def column_number(
    asked: str | int | None, usual: list[str], header: list[str] | None, table: Table
) -> int | None:
    names = [column_name(cell) for cell in header or []]
    if asked is None:
        found = next((name for name in usual if name in names), None)
    elif column_name(str(asked)) in names:
        found = column_name(str(asked))
    elif str(asked).isdecimal() and 0 < int(asked) <= max(len(row.cells) for row in table.rows):
        return int(asked) - 1
    else:
        advice = suggest(str(asked), header) if header else NAME_THEM
        raise UserError(f"{table.name} has no column {str(asked)!r}. {advice}")
    if found and names.count(found) > 1:
        raise UserError(f"{table.name} has two columns named {found!r}. {NAME_THEM}")
    return names.index(found) if found else None


def _filled_columns(rows: list[Row]) -> dict[int, list[str]]:
    sample = rows[:2000]
    width = max(len(row.cells) for row in sample)
    columns = {index: [cell_at(row, index).strip() for row in sample] for index in range(width)}
    return {index: cells for index, cells in columns.items() if sum(map(bool, cells)) >= len(cells) / 2}


def _longest(columns: dict[int, list[str]], script: Script | None) -> int:
    def weight(index: int) -> tuple[int, int]:
        distinct = "\n".join(set(columns[index]))
        return len(script.hashes(distinct)) if script else 0, len(distinct)

    return max(columns, key=weight, default=0)


def usual_width(header: list[str] | None, rows: list[Row]) -> int:
    return len(header) if header else Counter(len(row.cells) for row in rows).most_common(1)[0][0]


def guess_columns(
    rows: list[Row], text: int | None, label: int | None, script: Script | None, name: str
) -> tuple[int, int]:
    """The text is the longest column; the label is the one other column, or the one that repeats itself."""
    columns = _filled_columns(rows)
    if text is None:
        text = _longest({index: cells for index, cells in columns.items() if index != label}, script)
    if label is None:
        others = [index for index in columns if index != text]
        if not others:
            raise NoLabels(
                f"{name}, line {rows[0].line}: there is no label column. "
                "Write a label and a text on each row, with a tab or a comma between them."
            )
        repeating = [index for index in others if 1 < len(set(columns[index])) <= len(columns[index]) / 2]
        if len(others) > 1 and len(repeating) != 1:
            raise UserError(f"{name}, line {rows[0].line}: several columns could be the label. {NAME_THEM}")
        label = others[0] if len(others) == 1 else repeating[0]
    return text, label


def without_preamble(rows: list[Row], text: int, label: int, script: Script | None, name: str) -> list[Row]:
    """Drop a title, and a header in the user's own words. Neither has a class or reads like the texts."""
    if script is None:
        return rows
    labels = Counter(tidy(cell_at(row, label)) for row in rows)
    for index, row in enumerate(rows[:20]):
        in_script = len(script.hashes(cell_at(row, text))) > 0
        if in_script or (tidy(cell_at(row, label)) and labels[tidy(cell_at(row, label))] > 1):
            if index:
                log.info("%s: the examples start at line %d", name, row.line)
            return rows[index:]
    return rows


def whole_text(row: Row, text: int, width: int, table: Table) -> str:
    """The text cell. Where it is the last column, separators left unquoted inside it are text."""
    if not "".join(row.cells[width:]).strip():
        return cell_at(row, text)
    if table.separator and text == width - 1:
        return table.separator.join(row.cells[text:])
    if not table.separator:
        return cell_at(row, text)
    raise UserError(
        f"{table.name}, line {row.line}: this row has {len(row.cells)} cells and the others have {width}. "
        f"Put quotes around a text that holds {table.separator!r}."
    )


def row_texts(
    table: Table, column: str | int | None, script: Script | None
) -> tuple[list[str] | None, list[tuple[Row, str]]]:
    """The header, and each row below it with its text, of a table that needs no labels."""
    header, rows = named_header(table, TableSettings(text_column=column))
    if not rows:
        return header, []
    text = column_number(column, TEXT_NAMES, header, table)
    if text is None:
        text = _longest(_filled_columns(rows), script)
    width = usual_width(header, rows)
    return header, [(row, whole_text(row, text, width, table)) for row in rows]


def paired_columns(
    table: Table, source: str | int | None, target: str | int | None, script: Script
) -> tuple[list[str] | None, list[tuple[Row, str, str]]]:
    """The header, and each row below it with its original and its translation."""
    asked = TableSettings(text_column=source, label_column=target)
    header, rows = named_header(table, asked, [*ORIGINAL_NAMES, *TRANSLATION_NAMES])
    if not rows:
        return header, []
    named = [
        column_number(source, ORIGINAL_NAMES, header, table),
        column_number(target, TRANSLATION_NAMES, header, table),
    ]
    columns = _filled_columns(rows)
    others = [
        number for number, cells in columns.items() if number not in named and not "".join(cells).isdecimal()
    ]
    if None in named and len(others) != named.count(None):
        raise UserError(
            f"{table.name}, line {rows[0].line}: "
            "which columns are the original and the translation is unclear. "
            "Name them with --source-column and --target-column (a header name, or a number from 1)."
        )
    # Of two columns in the script, the first is the original.
    others.sort(key=lambda number: script_share("".join(columns[number][:50]), script) < 0.5)
    first, second = (others.pop(0) if number is None else number for number in named)
    if header is None:
        rows = without_preamble(rows, first, second, script, table.name)
    width = usual_width(header, rows)
    return header, [(row, cell_at(row, first), whole_text(row, second, width, table)) for row in rows]
