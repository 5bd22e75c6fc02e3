"""Cuts a text into cells: the stretches that a labeller gives one tag each."""

import re
import unicodedata
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import pairwise
from typing import Literal

import numpy as np
import regex

from xylograph.core.examples import Example, Span
from xylograph.core.script import Memo, Script, members
from xylograph.core.spans.lost import lost_pattern, stated_size
from xylograph.core.spans.view import UNSPACED, Layout, View

LOST_KEY = "\ufffc"
LONGEST_CELL = 40
# Rarer boundaries inside a unit are taken for slips of the annotators.
_RAREST_INNER = 0.001
_CLOSERS = regex.compile(r"[\p{Pe}--\p{Quotation_Mark}]*", regex.V1)


class Kind(IntEnum):
    LETTER = 0
    INNER = 1
    """A later part of the unit that the cell before began."""
    MARK = 2
    LOST = 3
    FOREIGN = 4


@dataclass
class Cells:
    view: View
    starts: np.ndarray
    ends: np.ndarray
    """Both are offsets into the view."""
    kinds: np.ndarray
    keys: list[str]
    """Each cell in its normal spelling."""

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, part: slice) -> "Cells":
        return Cells(self.view, self.starts[part], self.ends[part], self.kinds[part], self.keys[part])

    def covered_by(self, spans: Sequence[Span]) -> list[Span]:
        """Spans of the original text as spans of cells. A cell belongs to the span that it starts in."""
        edges = np.searchsorted(self.view.offsets(self.starts), [span[:2] for span in spans]).tolist()
        return [
            Span(first, end, span.label)
            for (first, end), span in zip(edges, spans, strict=True)
            if first < end
        ]

    def gaps(self) -> Iterator[tuple[int, str]]:
        """The cells after which the text has something that is no cell, with that text."""
        following = np.append(self.starts[1:], len(self.view.text))
        for number in np.flatnonzero(following > self.ends).tolist() if len(self) else []:
            yield number, self.view.text[self.ends[number] : following[number]]


@dataclass
class Habits:
    """How a model's training data is cut. It is the same for every text, and knows no gold boundary."""

    marks: Literal["skipped", "apart", "free"] = "apart"
    """Whether punctuation is no cell, a word of its own, or may be part of a word."""
    inner: list[str] = field(default_factory=list)
    """Endings of a unit that may begin a word, such as the Tibetan genitive."""
    keeps_separator: bool = True
    """Whether a span takes in the separator after it."""


class Cutter:
    def __init__(self, script: Script | None, habits: Habits) -> None:
        """Without a script, cells are the words of scripts with spaces, and the characters of others."""
        self.script, self.habits = script, habits
        self.joiner = script.joiner if script else " "
        self._lost = lost_pattern(script.profile.lost if script else [])
        separators = script.profile.separators if script else ""
        self._separators = re.compile(f"[{re.escape(separators)}]*" if separators else "")
        letter, other = (script.letter, script.other) if script else ("(?!)", r"\S")
        ignored = f"[{members(script.profile.ignored)}]" if script and script.profile.ignored else "(?!)"
        tail, longest = (letter, LONGEST_CELL - 1) if script and script.syllabic else (r"\p{M}", 8)
        unit = f"{letter}(?:{tail}|{ignored}){{0,{longest}}}"
        alphabetic = rf"(?!{letter}|{UNSPACED})[\p{{L}}\p{{M}}\p{{N}}]"
        word = rf"(?:{alphabetic}|[０-９Ａ-Ｚａ-ｚ]|(?<=\d)[.,:](?=\d)){{1,{LONGEST_CELL}}}"
        self._pieces = regex.compile(rf"{self._lost.pattern}|{unit}|{word}|{other}\p{{M}}{{0,8}}")
        self._inner = set(habits.inner)
        self._parts = Memo(self._split)

    def normal(self, piece: str) -> str:
        return (self.script and self.script.normalizer.normalize_str(piece)) or piece

    def _split(self, piece: str) -> list[tuple[int, int, Kind, str]]:
        if self._lost.fullmatch(piece):
            return [(0, len(piece), Kind.LOST, LOST_KEY)]
        if unicodedata.category(piece[0]).startswith("P"):
            return [] if self.habits.marks == "skipped" else [(0, len(piece), Kind.MARK, self.normal(piece))]
        if not self.script or not self.script.is_word(piece):
            return [(0, len(piece), Kind.FOREIGN, self.normal(piece))]
        cuts = [cut for cut in range(1, len(piece)) if self.normal(piece[cut:]) in self._inner]
        return [
            (start, end, Kind.INNER if start else Kind.LETTER, self.normal(piece[start:end]))
            for start, end in pairwise([0, *cuts, len(piece)])
        ]

    def cut(self, text: str, layout: Layout | None = None) -> Cells:
        view = View(text, layout, self.joiner)
        starts, ends, kinds, keys = array("i"), array("i"), array("b"), []
        for piece in self._pieces.finditer(view.text):
            offset = piece.start()
            for start, end, kind, key in self._parts[piece[0]]:
                starts.append(offset + start)
                ends.append(offset + end)
                kinds.append(kind)
                keys.append(key)
        return Cells(view, np.array(starts), np.array(ends), np.array(kinds), keys)

    def place(self, cells: Cells, first: int, end: int, clause: bool = False) -> tuple[int, int]:
        """Cells as offsets into the original. A clause ends where its mark belongs."""
        stop = int(cells.ends[end - 1])
        if self.habits.keeps_separator and (separators := self._separators.match(cells.view.text, stop)):
            stop = separators.end()
        if clause:
            stop = _CLOSERS.match(cells.view.text, stop).end()
        return cells.view.place(int(cells.starts[first]), stop)

    def lost_runs(self, text: str) -> Iterator[tuple[int, int, int]]:
        """The start, the end and the number of characters of each run of lost characters."""
        start = end = size = 0
        for lost in self._lost.finditer(text):
            if lost.start() != end:
                if size:
                    yield start, end, size
                start, size = lost.start(), 0
            size += stated_size(lost) or 1
            end = lost.end()
        if size:
            yield start, end, size


def habits_of(examples: Iterable[Example], script: Script, words: bool) -> Habits:
    """What the spans of a labelled set do. `words` says that they are words, not entities."""
    cutter = Cutter(script, Habits())
    inner: Counter[str] = Counter()
    separator_kept: Counter[bool] = Counter()
    marks_joined: Counter[bool] = Counter()
    separators = tuple(script.profile.separators)
    for example in examples:
        text, cells = example.text, cutter.cut(example.text)
        starts, ends = cells.view.offsets(cells.starts), cells.view.offsets(cells.ends - 1) + 1
        edges = np.unique(np.array([span[:2] for span in example.spans], int))
        for edge, cell in zip(edges, np.searchsorted(starts, edges) - 1, strict=True):
            if cell >= 0 and edge < ends[cell] and cells.kinds[cell] == Kind.LETTER:
                inner[cutter.normal(text[edge : ends[cell]])] += 1
        for span in example.spans:
            if (kept := text.endswith(separators, 0, span.end)) or text.startswith(separators, span.end):
                separator_kept[kept] += 1
        for first, end, *_ in cells.covered_by(example.spans):
            if count := int((cells.kinds[first:end] == Kind.MARK).sum()):
                marks_joined[count < end - first] += 1
    free = not words or marks_joined[True] > 0.01 * marks_joined.total()
    return Habits(
        "free" if free else "apart" if marks_joined else "skipped",
        sorted(ending for ending, count in inner.items() if count >= _RAREST_INNER * inner.total()),
        separator_kept[True] >= separator_kept[False],
    )
