"""A translation memory: the attested translations whose originals are in a text, or are closest to it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import cached_property
from itertools import pairwise

import numpy as np
import regex

from xylograph.retrieval.index import BORDER, NgramIndex
from xylograph.retrieval.matching import voted_starts
from xylograph.text.overlap import SHORTEST
from xylograph.text.sentences import STOP
from xylograph.translation.parallel import Pair

CANDIDATES = 30
# This many units in a row are the very passage. Fewer may be a stock phrase.
PASSAGE = 8
_OPENING = regex.compile(r"(?r)[\p{Ps}\p{Pi}]*")
Units = tuple[int, ...]


class Memory:
    def __init__(self, pairs: Sequence[Pair], index: NgramIndex) -> None:
        """The index is of the pairs' originals."""
        self.pairs, self.index = pairs, index
        self._borders = [-1, *np.flatnonzero(index.forms == BORDER).tolist()]

    def _original(self, number: int) -> Units:
        return tuple(
            self.index.units_at(slice(self._borders[number] + 1, self._borders[number + 1])).tolist()
        )

    def closest(self, sentence: str, most: int) -> list[tuple[Pair, float]]:
        """Each with the share of units that the two whole sentences have in common."""
        index, query = self.index, self.index.encode(sentence)
        matcher = SequenceMatcher(None, [], query.tolist(), autojunk=False)
        middles = (voted_starts(index, query, CANDIDATES) + len(query) // 2).clip(0, len(index) - 1)
        equal = self._equal.get(tuple(query.tolist()), [])[:most]
        found = []
        for number in dict.fromkeys([*equal, *map(index.number_at, middles)]):
            matcher.set_seq1(self._original(number))
            found.append((self.pairs[number], matcher.ratio()))
        return sorted(found, key=lambda each: -each[1])[:most]

    @cached_property
    def _equal(self) -> dict[Units, list[int]]:
        """The numbers of each original's pairs."""
        numbers = defaultdict(list)
        for number in range(len(self.pairs)):
            if original := self._original(number):
                numbers[original].append(number)
        return dict(numbers)

    @cached_property
    def _lengths(self) -> dict[Units, set[int]]:
        """Of the originals that open with these one or two units."""
        lengths = defaultdict(set)
        for original in self._equal:
            lengths[original[:2]].add(len(original))
        return dict(lengths)

    def agreed(self, sentence: str) -> Pair | None:
        """Its pair, if it is no stock phrase and the pairs have only one translation of it."""
        units = tuple(self.index.encode(sentence).tolist())
        found = [self.pairs[number] for number in self._equal.get(units, [])]
        translations = {"".join(filter(str.isalnum, pair.target)) for pair in found}
        stock = len(units) < SHORTEST * self.index.script.units_per_syllable
        return found[0] if not stock and len(translations) == 1 else None

    def _runs(self, units: Units) -> Iterator[tuple[list[int], int]]:
        """Pairs that follow each other here as they do in their book: their edges, and the first's number."""
        followed = set()
        for start in range(len(units)):
            lengths = {size for key in (1, 2) for size in self._lengths.get(units[start : start + key], ())}
            for first in (n for size in lengths for n in self._equal.get(units[start : start + size], ())):
                edges = [start]
                for number in range(first, len(self.pairs)):
                    at, original = edges[-1], self._original(number)
                    if (at, number) in followed or units[at : at + len(original)] != original:
                        break
                    followed.add((at, number))
                    edges.append(at + len(original))
                yield edges, first

    def within(self, text: str, anywhere: bool) -> list[tuple[int, int, Pair]]:
        """Where the text is a passage of the pairs. Unless `anywhere`, that starts and ends at a mark."""
        placed = self.index.searched.placed(text)
        units = tuple(self.index.numbers(form for form, _ in placed).tolist())
        cuts = [0, *(_OPENING.match(text, 0, start).start() for _, start in placed[1:]), len(text)]

        def may_cut(edge: int) -> bool:
            return (
                anywhere or not 0 < edge < len(units) or bool(STOP.search(text, cuts[edge - 1], cuts[edge]))
            )

        free, found = np.ones(len(units), bool), []
        for edges, first in sorted(self._runs(units), key=lambda run: run[0][0] - run[0][-1]):
            stretch = free[edges[0] : edges[-1]]
            if len(stretch) >= PASSAGE and stretch.all() and may_cut(edges[0]) and may_cut(edges[-1]):
                stretch[:] = False
                for number, (start, end) in enumerate(pairwise(edges), first):
                    found += [(cuts[start], cuts[end], self.pairs[number])] * (start < end)
        return sorted(found)
