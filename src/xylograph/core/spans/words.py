"""A user's word list: words to keep whole, entities to force, and entities to forbid."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from xylograph.core.errors import UserError
from xylograph.core.examples import Span
from xylograph.core.pinned import read_file
from xylograph.core.spans.cells import Cells, Cutter, Kind
from xylograph.core.tables import parse_table

FORBIDDEN = "-"
_HEADERS = {"word", "words", "name", "term", "text", "詞", "词"}


@dataclass(frozen=True)
class Entry:
    word: str
    label: str = ""


def read_word_list(source: str, encoding: str | None = None) -> list[Entry]:
    """A word on each row, and perhaps its type or tag. The index that `predict` writes is such a list."""
    name, data = read_file(source)
    entries = []
    for row in parse_table(data, name, encoding=encoding).rows:
        word, label = [*(cell.strip() for cell in row.cells), ""][:2]
        head, _, tail = word.rpartition(" ")
        if not label and head and tail.isascii() and not head.isascii():
            word, label = head.strip(), tail
        if word and not word.startswith("#") and word.casefold() not in _HEADERS:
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
