"""Takes passages that overlap dev and test files out of a corpus."""

from typing import NamedTuple

import numpy as np

from xylograph.text.hashing import Hasher, as_array
from xylograph.text.overlap import Overlap

# A passage is a line, or a sentence of a longer line than this: canons repeat a test set's formulae on every
# page, and must not be lost with them. Text without marks is cut by length.
LINE_UNITS = 200
SENTENCE_UNITS = 50


class Cut(NamedTuple):
    text: str
    removed: list[str]
    units: int
    """How many are left."""


def _without(text: str, begins: list[int], ends: list[int]) -> str:
    """A line ends where a passage was cut out, and a line that is all cut out leaves no blank one."""
    gaps = (text[end:begin] for end, begin in zip([0, *ends], [*begins, len(text)], strict=True))
    parts = (gap.removeprefix("\n").removesuffix("\n") for gap in gaps if gap not in ("", "\n"))
    return "\n".join(parts).strip("\n")


class Exclusion:
    def __init__(self, overlap: Overlap, hasher: Hasher) -> None:
        self.overlap, self.hasher = overlap, hasher
        self.sentence_marks = as_array(hasher.script.profile.sentence_marks)

    def __bool__(self) -> bool:
        return bool(self.overlap.grams or self.overlap.short)

    def _openings(self, points: np.ndarray, starts: np.ndarray, line_of: np.ndarray) -> np.ndarray:
        """Which pre-tokens open a passage, from where they start and which line they are on."""
        numbers = np.arange(len(starts))
        in_long_line = (np.bincount(line_of) > LINE_UNITS)[line_of]
        after_mark = np.zeros(len(starts) + 1, bool)
        marks = np.flatnonzero(np.isin(points, self.sentence_marks, kind="sort"))
        after_mark[np.searchsorted(starts, marks, "right")] = True
        opens = (np.diff(line_of, prepend=-1) > 0) | (in_long_line & after_mark[:-1])
        since = numbers - np.maximum.accumulate(numbers * opens)
        return opens | (in_long_line & (since % SENTENCE_UNITS == 0))

    def apply(self, text: str, hashes: np.ndarray) -> Cut:
        """The text without its overlapping passages, and those."""
        whole = Cut(text, [], len(hashes))
        covered = self.overlap.covered(hashes)
        longest = 20 * self.overlap.shortest
        may_be_short = self.overlap.short and any(0 < len(line) < longest for line in text.split("\n"))
        if not len(hashes) or not (may_be_short or covered.any()):
            return whole
        points = as_array(text)
        line_ends = np.append(np.flatnonzero(points == ord("\n")), len(text))
        _, starts, counts = self.hasher.placed(text)
        line_of = np.searchsorted(line_ends, starts)
        owners = np.repeat(np.arange(len(starts)), counts)  # the pre-token of each unit
        is_short_item = np.zeros(len(line_ends), bool)
        is_short_item[list(self.overlap.short_lines(hashes, np.bincount(line_of[owners])))] = True
        overlaps = is_short_item[line_of]
        overlaps[owners[covered]] = True
        if not overlaps.any():
            return whole
        opens = np.flatnonzero(self._openings(points, starts, line_of))
        lines, going = line_of[opens], np.logical_or.reduceat(overlaps, opens)
        opens_line = np.diff(lines, prepend=-1) > 0
        edges = np.where(opens_line, np.append(0, line_ends + 1)[lines], starts[opens])
        begins = edges[going].tolist()
        ends = np.minimum(np.append(edges[1:], len(text)), line_ends[lines])[going].tolist()
        removed = [text[begin:end] for begin, end in zip(begins, ends, strict=True)]
        return Cut(_without(text, begins, ends), removed, int(np.add.reduceat(counts, opens)[~going].sum()))
