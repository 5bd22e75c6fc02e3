"""A corpus's sections as a labelled set, which is how TNCC was made."""

from collections import Counter
from pathlib import Path
from typing import Literal

from xylograph.core.corpus import Corpus
from xylograph.core.errors import UserError
from xylograph.core.sheets import write_workbook
from xylograph.core.textfile import json_line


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
        write_workbook([list(rows[0]), *(list(row.values()) for row in rows)], target, ".jsonl")
    else:
        with target.open("w", encoding="utf-8") as file:
            file.writelines(json_line(row) + "\n" for row in rows)
    return sizes
