"""Reads any file that `check` is given as items of text, and tells what kind of file it is."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from xylograph.core.corpus import Corpus
from xylograph.core.examples import Example, read_examples
from xylograph.core.headers import NoLabels, row_texts
from xylograph.core.pinned import is_address, locate, read_file
from xylograph.core.script import Script
from xylograph.core.spans.reading import has_spans, lines_of, read_annotated
from xylograph.core.tables import TABLE_SUFFIXES, TableSettings, parse_table


@dataclass
class Contents:
    kind: str
    item: str
    """What one of its items is called."""
    examples: Callable[[], Iterable[Example]]
    """A corpus is read anew each time, and never held whole."""
    notes: list[str] = field(default_factory=list)


def _table(source: str, settings: TableSettings, script: Script) -> Contents:
    try:
        examples = read_examples(source, settings, script, check_script=False)
        return Contents("labelled table", "row", lambda: examples)
    except NoLabels:
        name, data = read_file(source)
        _, rows = row_texts(
            parse_table(data, name, settings.sheet, settings.encoding), settings.text_column, script
        )
        return Contents(
            "table without labels", "row", lambda: (Example(text, "", row.line) for row, text in rows)
        )


def read_contents(source: str, settings: TableSettings, script: Script) -> Contents:
    if not is_address(source) and locate(source).is_dir():
        corpus = Corpus([source], None, settings.encoding)
        return Contents(
            "corpus", "document", lambda: (Example(each.text, "", piece=each.id) for each in corpus)
        )
    name, data = read_file(source)
    tabular = Path(name).suffix.lower() in TABLE_SUFFIXES
    lines = [] if settings.sheet else lines_of(name, data, settings.encoding)
    if lines and has_spans(lines):
        found = read_annotated(name, lines, script, words=False)
        return Contents("file of spans", "sentence", lambda: found.examples, found.notes())
    filled = [Example(line, "", number) for number, line in enumerate(lines, 1) if line.strip()]
    if tabular or sum("\t" in each.text.strip() for each in filled) > len(filled) / 2:
        return _table(source, settings, script)
    return Contents("plain text", "line", lambda: filled)
