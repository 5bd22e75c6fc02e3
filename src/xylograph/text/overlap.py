"""Finds dev and test items inside other text, whatever its punctuation or variant characters."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import numpy as np

from xylograph.runtime.pool import batches
from xylograph.text.hashing import Hasher
from xylograph.text.profile import Profile
from xylograph.text.script import Script

# Items of fewer syllables are stock phrases and names: they count only where they stand alone on a line.
SHORTEST = 5
# A longer item counts wherever this many of its syllables stand in a row.
WINDOW = 12
_BASE = np.uint64(0x9E3779B97F4A7C15)
_BATCH_CHARACTERS = 500_000

# The hashes of some texts, and how many of them each line has.
Lines = tuple[np.ndarray, np.ndarray]


def ngrams(hashes: np.ndarray, size: int) -> np.ndarray:
    """One number for each run of `size` units."""
    count = max(len(hashes) - size + 1, 0)
    grams = np.zeros(count, np.uint64)
    for offset in range(size):
        grams *= _BASE
        grams += hashes[offset : offset + count]
    return grams


def distinct(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """In order. For millions of numbers, sorting is much sooner than `np.unique`."""
    values = np.sort(np.concatenate(arrays))
    return np.append(values[:1], values[1:][values[1:] != values[:-1]])


class _Sieve:
    """Lets through all of some numbers, and about one in sixteen others, at one look-up each."""

    def __init__(self, numbers: np.ndarray) -> None:
        bits = min(len(numbers).bit_length() + 4, 27)
        self.shift = np.uint64(64 - bits)
        self.holes = np.zeros(1 << bits, bool)
        self.holes[numbers >> self.shift] = True

    def passed(self, numbers: np.ndarray) -> np.ndarray:
        return np.flatnonzero(self.holes.take((numbers >> self.shift).view(np.int64)))


class Overlap:
    def __init__(self, items: Iterable[np.ndarray], script: Script) -> None:
        """Index items, each given as `Script.hashes`."""
        self.shortest, self.window = (size * script.units_per_syllable for size in (SHORTEST, WINDOW))
        self.short: set[bytes] = set()
        by_size, openings = defaultdict(list), [np.zeros(0, np.uint64)]
        for item in items:
            size = min(len(item), self.window)
            if size >= self.shortest:
                by_size[size].append(ngrams(item, size))
                openings.append(ngrams(item[: len(item) - size + self.shortest], self.shortest))
            elif size:
                self.short.add(item.tobytes())
        self.grams = {size: distinct(grams) for size, grams in by_size.items()}
        self._openings = _Sieve(np.concatenate(openings))
        self._sieves = {size: _Sieve(grams) for size, grams in self.grams.items()}

    def matches(self, hashes: np.ndarray) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """For each n-gram size: where in the text a known n-gram starts, and that n-gram."""
        if not self.grams:
            return
        # Few places open as an item does, and only those are followed further.
        grams = ngrams(hashes, self.shortest)
        starts = self._openings.passed(grams)
        grams = grams[starts]
        for size in range(self.shortest, max(self.grams) + 1):
            if size > self.shortest:
                starts = starts[: np.searchsorted(starts, len(hashes) - size, "right")]
                grams = grams[: len(starts)] * _BASE + hashes[starts + size - 1]
            if not len(starts):
                return
            if size in self.grams:
                maybe = self._sieves[size].passed(grams)
                found = maybe[find(self.grams[size], grams[maybe]) >= 0]
                yield size, starts[found], grams[found]

    def covered(self, hashes: np.ndarray) -> np.ndarray:
        """Which units of the text lie inside an item."""
        inside = np.zeros(len(hashes), bool)
        for size, starts, _ in self.matches(hashes):
            inside[starts[:, None] + np.arange(size)] = True
        return inside

    def short_lines(self, hashes: np.ndarray, sizes: np.ndarray) -> dict[int, bytes]:
        """The lines that are a short item, by their numbers."""
        if not self.short:
            return {}
        ends, numbers = np.cumsum(sizes), np.flatnonzero((sizes > 0) & (sizes < self.shortest)).tolist()
        lines = (
            (number, hashes[ends[number] - sizes[number] : ends[number]].tobytes()) for number in numbers
        )
        return {number: line for number, line in lines if line in self.short}


def text_batches(texts: Iterable[str]) -> Iterator[list[str]]:
    return batches(texts, lambda text: len(text) + 50, _BATCH_CHARACTERS)


def _hash_lines(hasher: Hasher, texts: list[str]) -> Lines:
    """After each text is a line of one unit that no item has, so that no match runs on into the next."""
    border = np.zeros(1, np.uint64), np.ones(1, int)
    parts = [part for text in texts for part in (hasher.by_line(text), border)]
    return np.concatenate([hashes for hashes, _ in parts]), np.concatenate([sizes for _, sizes in parts])


def line_hasher(profile: Profile) -> Callable[[list[str]], Lines]:
    return partial(_hash_lines, Hasher(Script(profile)))


def occur_in_lines(items: Sequence[str], texts: Iterable[Lines], script: Script) -> list[bool]:
    hashed = [script.hashes(item) for item in items]
    overlap = Overlap(hashed, script)
    found: set[int] = set()
    alone: set[bytes] = set()
    for hashes, sizes in texts:
        alone.update(overlap.short_lines(hashes, sizes).values())
        for _, _, grams in overlap.matches(hashes):
            found.update(grams.tolist())
    return [
        not found.isdisjoint(ngrams(item, min(len(item), overlap.window)).tolist())
        if len(item) >= overlap.shortest
        else len(item) > 0 and item.tobytes() in alone
        for item in hashed
    ]


def occur_in(items: Sequence[str], texts: Iterable[str], script: Script) -> list[bool]:
    """For each item, whether the texts hold it."""
    return occur_in_lines(items, map(partial(_hash_lines, Hasher(script)), text_batches(texts)), script)


def find(keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Where each wanted number stands in the sorted keys, or -1."""
    if not len(keys):
        return np.full(wanted.shape, -1)
    places = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return np.where(keys[places] == wanted, places, -1)
