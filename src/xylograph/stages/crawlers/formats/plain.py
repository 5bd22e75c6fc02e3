"""Text files, saved web pages, and tables with a document on each row."""

from collections.abc import Iterator, Mapping
from typing import Any

from xylograph.core.archives import Member
from xylograph.core.corpus import Document
from xylograph.core.errors import UserError, suggest
from xylograph.core.headers import named_cells, row_texts
from xylograph.core.script import Script
from xylograph.core.tables import parse_table
from xylograph.core.textfile import decode, split_lines
from xylograph.stages.crawlers.config import Source
from xylograph.stages.crawlers.formats import html
from xylograph.stages.crawlers.ledger import Entry

HUB = "hf://datasets/"


def member_lines(member: Member, source: Source) -> list[str]:
    return split_lines(decode(member.read(), member.name, source.encoding))


def read_plain(member: Member, source: Source) -> Iterator[Entry]:
    yield Document(member.name, "\n".join(member_lines(member, source)).strip("\n"))


def read_html(member: Member, source: Source) -> Iterator[Entry]:
    data = member.read()
    if html.is_damaged(data, "", source.encoding):
        raise UserError(
            f"{member.name}: the bytes are damaged, or it names the wrong encoding. Give --encoding."
        )
    tree = html.parse_page(data, "", source.encoding)
    if html.is_cut_short(tree):
        raise UserError(f"{member.name}: {html.TOO_DEEP}")
    yield Document(member.name, html.main_text(tree), html.find_title(tree), date=html.find_date(tree))


def record_document(id: str, text: str, fields: Mapping[str, Any]) -> Document:
    """A row as a document, with those of its other columns that a document has too."""
    known = {name.lower().replace("license", "licence"): str(value or "") for name, value in fields.items()}
    kept = ("title", "commentary", "url", "licence", "date", "section")
    return Document(id, text, **{name: known[name] for name in kept if known.get(name, text) != text})


def read_table(member: Member, source: Source, script: Script) -> Iterator[Entry]:
    table = parse_table(member.read(), member.name, source.sheet, source.encoding)
    header, rows = row_texts(table, source.text_column, script)
    for row, text in rows:
        yield record_document(f"{member.name}:{row.line}", text, named_cells(header, row))


def read_hub(source: Source) -> Iterator[Entry]:
    import datasets

    # Either would call a host that the user did not name.
    datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = datasets.config.USE_PARQUET_EXPORT = False
    name, _, revision = source.path.removeprefix(HUB).partition("@")
    column = str(source.text_column or "text")
    try:
        rows = datasets.load_dataset(
            name, source.subset, split=source.split, revision=revision or None, streaming=True
        )
        for number, row in enumerate(rows, 1):
            if column not in row:
                raise UserError(
                    f"{source.path} has no column {column!r}. {suggest(column, row)} Set text_column."
                )
            yield record_document(str(number), str(row[column] or ""), row)
    except (OSError, ValueError, datasets.exceptions.DatasetsError) as error:
        cause = str(error).strip().splitlines()[0]
        raise UserError(
            f"{source.path}: {cause} Check the name, `subset` and `split`, and your access."
        ) from None
