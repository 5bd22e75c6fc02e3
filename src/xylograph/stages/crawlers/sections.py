"""A corpus's sections as a labelled set, which is how TNCC was made."""

import re
from collections import Counter
from pathlib import Path
from typing import Literal

from xylograph.core.corpus import Corpus
from xylograph.core.errors import UserError
from xylograph.core.textfile import json_line

MAX_CELL = 32_767
MAX_ROWS = 1_048_575


def _write_workbook(rows: list[dict[str, str]], out: Path) -> None:
    from openpyxl import Workbook

    book = Workbook()
    sheet = book.worksheets[0]
    for line, cells in enumerate([list(rows[0]), *(list(row.values()) for row in rows)], 1):
        for column, value in enumerate(cells, 1):
            if len(value) > MAX_CELL or line > MAX_ROWS:
                raise UserError(f"{cells[-1]} does not fit in a spreadsheet. Write a .jsonl file instead.")
            escaped = re.sub(
                r"[\x00-\x08\x0b-\x1f]|_(?=x[0-9A-Fa-f]{4}_)", lambda sign: f"_x{ord(sign[0]):04X}_", value
            )
            sheet.cell(line, column, escaped).data_type = "s"  # or a leading = would make a formula
    book.save(out)


def export_sections(corpus: str, out: str, text: Literal["text", "title"], min_size: int) -> dict[str, int]:
    """Returns the size of each class."""
    target = Path(out)
    if target.suffix.lower() not in {".jsonl", ".xlsx"}:
        raise UserError(
            f"{out}: end the name in .jsonl or .xlsx. Spreadsheets may run a CSV's text as formulas."
        )
    if target.exists():
        raise UserError(f"{out} exists, and may hold your corrections. Remove it, or choose another name.")
    rows = [
        {"label": document.section, "text": getattr(document, text), "id": document.id}
        for document in Corpus([corpus])
        if document.section and getattr(document, text).strip()
    ]
    sizes = {
        label: size for label, size in Counter(row["label"] for row in rows).most_common() if size >= min_size
    }
    if len(sizes) < 2:
        raise UserError(
            f"{corpus} has fewer than two sections of {min_size} documents with a {text}. "
            "Lower --min-size, or give the site's recipe a `section`."
        )
    rows = [row for row in rows if row["label"] in sizes]
    target.parent.mkdir(parents=True, exist_ok=True)
    if target.suffix.lower() == ".xlsx":
        _write_workbook(rows, target)
    else:
        with target.open("w", encoding="utf-8") as file:
            file.writelines(json_line(row) + "\n" for row in rows)
    return sizes
