"""A user's word list: words to keep whole, entities to force, and entities to forbid."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from xylograph.core.errors import UserError
from xylograph.core.examples import Span
from xylograph.core.headers import LABEL_NAMES, column_name, named_header
from xylograph.core.pinned import read_file
from xylograph.core.spans.cells import Cells, Cutter, Kind
from xylograph.core.tables import Table, TableSettings, parse_table

FORBIDDEN = "-"
_WORD_NAMES = ["word", "words", "name", "term", "text", "詞", "词"]
_LABEL_NAMES = {"type", "pos", *LABEL_NAMES}


@dataclass(frozen=True)
class Entry:
    word: str
    label: str = ""


def _pairs(table: Table) -> Iterator[tuple[str, str]]:
    """Each row's word and label: in the columns that a header names, or else by their content."""
    header, below = named_header(table, TableSettings(), _WORD_NAMES)
    rows, names = [row.cells for row in below], list(map(column_name, header or []))
    filled = sorted({number for row in rows for number, cell in enumerate(row) if cell.strip()})
    word, label = [*filled, -1, -1][:2]
    if label >= 0 and all(row[word].isascii() for row in rows if len(row) > word):
        later = (n for n in filled if any(not row[n].isascii() for row in rows if len(row) > n))
        if (found := next(later, None)) is not None:
            word, label = found, next((n for n in filled if n > found), word)
    if named := [n for n, name in enumerate(names) if name in _WORD_NAMES]:
        word = named[0]
        label = next((n for n, name in enumerate(names) if name in _LABEL_NAMES), word + 1)
    for row in rows:
        cells = dict(enumerate(row))
        yield cells.get(word, "").strip(), cells.get(label, "").strip()


def read_word_list(source: str, encoding: str | None = None) -> list[Entry]:
    """A word on each row, and perhaps its type or tag. The index that `predict` writes is such a list."""
    name, data = read_file(source)
    entries = []
    for word, label in _pairs(parse_table(data, name, encoding=encoding)):
        head, _, tail = word.rpartition(" ")
        if not label and head and tail.isascii() and not head.isascii():
            word, label = head.strip(), tail
        if word and not word.startswith("#"):
            entries.append(Entry(word, FORBIDDEN if label == "O" else "" if label.isdecimal() else label))
    if not entries:
        raise UserError(f"{name} has no words. Write one on each line.")
    return entries


class Matcher:
    """Finds listed words in cells, whatever their spelling, separators or variant characters."""

    def __init__(self, entries: Sequence[Entry], cutter: Cutter) -> None:
        self._fold = cutter.script.folded if cutter.script else str
        self.labels = {key: each.label for each in entries if (key := self._keys(cutter.cut(each.word)))}
        self._prefixes = {key[:end] for key in self.labels for end in range(1, len(key) + 1)}

    def _keys(self, cells: Cells) -> tuple[str, ...]:
        """A part of a unit must not match a whole one."""
        kinds = cells.kinds.tolist()
        return tuple(
            "-" * (kind == Kind.INNER) + self._fold(key) for key, kind in zip(cells.keys, kinds, strict=True)
        )

    def label_of(self, cells: Cells) -> str | None:
        return self.labels.get(self._keys(cells))

    def matches(self, cells: Cells, barriers: set[int]) -> Iterator[Span]:
        """From the left, the longest each time. No word runs on past a cell in `barriers`."""
        keys, start = self._keys(cells), 0
        while start < len(keys):
            found, end = None, start + 1
            while end <= len(keys) and keys[start:end] in self._prefixes:
                if (label := self.labels.get(keys[start:end])) is not None:
                    found = Span(start, end, label)
                if end - 1 in barriers:
                    break
                end += 1
            if found:
                yield found
            start = found.end if found else start + 1
