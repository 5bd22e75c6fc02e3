"""Exact and near copies. Of each group, the most complete document is the original.

MinHash only proposes pairs, and their likeness is then counted exactly: among the many pairs of records that
share a formula, an estimate would call some alike by chance.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, islice
from operator import itemgetter

import numpy as np
from rensa import RMinHash
from xxhash import xxh3_128_digest

from xylograph.text.overlap import ngrams
from xylograph.text.script import Script

# In syllables.
SHINGLE = 3
BANDS, BAND_SIZE = 24, 5
PERMUTATIONS = BANDS * BAND_SIZE
# Shorter texts are compared only exactly: one unit more or less makes another sentence of them.
MIN_UNITS = 20
# A document is set beside this many of those that share a band with it, and counted against this many in all.
# So the cost is linear even where thousands share a band, as records with one opening do.
BAND_RIVALS, COUNTED_RIVALS = 8, 3
# An estimate may fall this far below the truth, which is nearly three times its standard error.
MARGIN = 0.12

FINGERPRINT = np.dtype(
    [
        ("key", "S16"),  # of the text, white space aside
        ("units", np.int64),
        ("signs", np.int64),  # all that is not white space
        ("sketch", np.uint8, PERMUTATIONS),  # the last byte of each minimum tells as much as all four
    ]
)


def shingles(hashes: np.ndarray, script: Script) -> np.ndarray:
    """Each repeat of a shingle counts as a new one, or two texts of the same formulae would look alike."""
    grams = np.sort(ngrams(hashes, SHINGLE * script.units_per_syllable))
    places = np.arange(len(grams), dtype=np.uint64)
    firsts = places.copy()
    firsts[1:][grams[1:] == grams[:-1]] = 0
    return grams + (places - np.maximum.accumulate(firsts))


def likeness(one: np.ndarray, other: np.ndarray, script: Script) -> float:
    """The share of two texts' shingles that both have."""
    both = np.sort(np.concatenate([shingles(one, script), shingles(other, script)]))
    shared = np.count_nonzero(both[1:] == both[:-1])
    return float(shared / (len(both) - shared))


def fingerprints(texts: Sequence[str], hashes: Sequence[np.ndarray], script: Script) -> np.ndarray:
    prints = np.zeros(len(texts), FINGERPRINT)
    if not texts:
        return prints
    words = [text.split() for text in texts]
    prints["key"] = [xxh3_128_digest(" ".join(each).encode()) for each in words]
    prints["signs"] = [sum(map(len, each)) for each in words]
    prints["units"] = list(map(len, hashes))
    if len(long := np.flatnonzero(prints["units"] >= MIN_UNITS)):
        sets = [shingles(hashes[number], script) for number in long.tolist()]
        edges = np.cumsum([0, *map(len, sets)], dtype=np.uint64)
        minima = RMinHash.digest_matrix_from_flat_token_hashes(np.concatenate(sets), edges, PERMUTATIONS, 0)
        prints["sketch"][long] = np.array(minima.to_rows(), np.uint32).astype(np.uint8)
    return prints


def _agreement(sketches: np.ndarray, later: np.ndarray, earlier: np.ndarray) -> np.ndarray:
    """The estimated likeness of each pair."""
    estimates = np.zeros(len(later))
    for start in range(0, len(later), 10_000):
        part = slice(start, start + 10_000)
        estimates[part] = np.count_nonzero(sketches[later[part]] == sketches[earlier[part]], axis=1)
    return estimates / PERMUTATIONS


def _proposals(sketches: np.ndarray, least: float) -> Iterator[tuple[int, Iterator[int]]]:
    """Each row that may be a copy, in order, with its possible originals, the likeliest first."""
    size = len(sketches)
    pairs = np.zeros(0, np.int64)
    for start in range(0, PERMUTATIONS, BAND_SIZE):
        keys = sketches[:, start : start + BAND_SIZE] @ (256 ** np.arange(BAND_SIZE, dtype=np.int64))
        rows = np.argsort(keys, kind="stable")
        firsts = np.searchsorted(keys[rows], keys[rows])
        found = [pairs]
        for rival in range(BAND_RIVALS):
            places = np.flatnonzero(np.arange(size) > firsts + rival)
            later, earlier = rows[places], rows[firsts[places] + rival]
            found.append((later * size + earlier)[_agreement(sketches, later, earlier) >= least])
        pairs = np.unique(np.concatenate(found))
    later, earlier = np.divmod(pairs, size)
    order = np.lexsort((-_agreement(sketches, later, earlier), later))
    for row, group in groupby(zip(later[order], earlier[order], strict=True), itemgetter(0)):
        yield row, map(itemgetter(1), group)


def find_copies(
    prints: np.ndarray,
    favoured: np.ndarray,
    similarity: float,
    hashes_of: Callable[[int], np.ndarray],
    script: Script,
) -> dict[int, int]:
    """The original of each document that is a copy, both by their numbers.

    A favoured document is the original of any other. Then the one with more units is, then the one with more
    punctuation, and then the earlier.
    """
    ranked = np.lexsort((-prints["signs"], -prints["units"], ~favoured))
    _, firsts, groups = np.unique(prints["key"][ranked], return_index=True, return_inverse=True)
    originals = ranked[firsts[groups]]
    distinct = originals == ranked
    copies = dict(zip(ranked[~distinct].tolist(), originals[~distinct].tolist(), strict=True))
    numbers = ranked[distinct & (prints["units"][ranked] >= MIN_UNITS)].tolist()
    if similarity == 1 or not numbers:
        return copies
    for row, rivals in _proposals(prints["sketch"][numbers], similarity - MARGIN):
        kept = (numbers[rival] for rival in rivals if numbers[rival] not in copies)
        for original in islice(kept, COUNTED_RIVALS):
            if likeness(hashes_of(numbers[row]), hashes_of(original), script) >= similarity:
                copies[numbers[row]] = original
                break
    return copies
