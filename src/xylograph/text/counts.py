"""N-gram counts of what stands in the gaps between units, such as a mark or the end of a word.

A text is an array of 64-bit codes, one for each unit, and each gap has one of four outcomes. A context is
some units before a gap and some after it. Its counts take one slot, in the bucket that its hash names:

    table   [fold, bucket, 4]     each context has a range of buckets, which keep their commonest entries
    slot    12 bits of the hash, then 5 bits for each outcome's count, which is exact up to 8

A model must not learn from counts that hold its answer. So the text is divided into folds, and the table of
a fold counts all but that fold. The last table counts everything, and only that one is saved.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

CONTEXTS = ((1, 0), (0, 1), (2, 0), (0, 2), (1, 1), (3, 0), (0, 3), (2, 1), (1, 2), (2, 2))
REACH = 3
"""The most units that a context has on one side."""
OUTCOMES = 4
FEATURES = len(CONTEXTS) * (OUTCOMES + 1)
FOLDS = 5
UNCOUNTED = -1

# Saved tables depend on these, so they must never change.
_BASE = np.uint64(0x9E3779B97F4A7C15)
_LEVELS = np.append(np.arange(8), (8 * 1.3 ** np.arange(24)).round()).astype(np.float32)
_SLOTS, _LEVEL_BITS, _COUNT_BITS = 4, 5, 20

_LEVEL_OF = np.searchsorted((_LEVELS[1:] + _LEVELS[:-1]) / 2, np.arange(_LEVELS[-1] + 1)).astype(np.uint64)
_SHIFTS = _LEVEL_BITS * np.arange(OUTCOMES, dtype=np.uint32)
# The low bits of a hash give way to the fold and the outcome, so that one sort counts them.
_CELLS = 32
_LOAD = 0.6
_CHUNK = 1 << 17


def ngram_hashes(codes: np.ndarray, longest: int) -> list[np.ndarray]:
    """For each size from 1, the hash of the n-gram that ends at each place. The ends wrap around."""
    hashes = [codes * _BASE]
    for _ in range(longest - 1):
        hashes.append((np.roll(hashes[-1], 1) + codes) * _BASE)
    return hashes


def _buckets(hashes: np.ndarray, count: np.ndarray | int) -> np.ndarray:
    """They rise with the hash, so sorted hashes fill a table from one end to the other."""
    return (hashes >> 32) * np.asarray(count, np.uint64) >> 32


def _fingerprints(hashes: np.ndarray) -> np.ndarray:
    return hashes.astype(np.uint32) >> _COUNT_BITS


@dataclass
class GapCounts:
    table: np.ndarray
    edges: np.ndarray
    """Where each context's buckets begin."""
    prior: np.ndarray

    def without_folds(self) -> "GapCounts":
        return GapCounts(self.table[-1:].copy(), self.edges, self.prior)

    def features(self, codes: np.ndarray, folds: np.ndarray | None = None) -> np.ndarray:
        """[place, FEATURES], for the gap after each: how often each context occurs, and what it favours."""
        grams = ngram_hashes(codes, REACH + 1)
        hashes = np.stack([np.roll(grams[before + after - 1], -after) for before, after in CONTEXTS])
        buckets = _buckets(hashes, np.diff(self.edges)[:, None]).view(np.int64) + self.edges[:-1, None]
        buckets += self.edges[-1] * (len(self.table) - 1 if folds is None else folds.astype(int))
        slots, fingerprints = self.table.reshape(-1, _SLOTS).take(buckets, 0), _fingerprints(hashes)
        found = np.zeros_like(fingerprints)
        for slot in np.moveaxis(slots, 2, 0):
            found |= slot * (slot >> _COUNT_BITS == fingerprints)
        counts = _LEVELS.take((found >> _SHIFTS[:, None, None]) & (len(_LEVELS) - 1))
        total = np.log1p(counts.sum(0, keepdims=True))
        # As if each context had one more occurrence, spread like the prior.
        ratios = np.log1p(counts / self.prior[:, None, None]) - total
        return np.concatenate([total / 4, ratios / 2]).reshape(FEATURES, -1).T


def _sorted_keys(codes: np.ndarray, cells: np.ndarray, before: int, after: int) -> np.ndarray:
    keys, filled = np.empty(np.count_nonzero(cells >= 0), np.uint64), 0
    for start in range(0, len(codes), _CHUNK):
        own = cells[start : start + _CHUNK]
        around = codes.take(np.arange(start - REACH, start + len(own) + REACH), mode="wrap")
        hashes = ngram_hashes(around, before + after)[-1][REACH + after :][: len(own)]
        counted = (hashes - hashes % _CELLS + own.view(np.uint8))[own >= 0]
        keys[filled : filled + len(counted)] = counted
        filled += len(counted)
    keys.sort()
    return keys


def _chunks(keys: np.ndarray, buckets: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Whole buckets at a time: the keys, and which of them is the first of its entry."""
    cuts = np.unique(_buckets(keys[_CHUNK::_CHUNK], buckets))
    edges = np.searchsorted(keys, ((cuts << 32) + (buckets - 1)) // buckets << 32)
    for start, end in pairwise([0, *edges, len(keys)]):
        if len(part := keys[start:end]):
            yield part, np.append(True, (part[1:] ^ part[:-1]) >= _CELLS)


def _alone(first: np.ndarray) -> np.ndarray:
    return first & np.append(first[1:], True)


def _fill(table: np.ndarray, hashes: np.ndarray, counts: np.ndarray, least: int) -> None:
    """One fold's table, from counts as [outcome, entry]."""
    top = len(_LEVEL_OF) - 1
    totals = counts.sum(0)
    for entry in np.flatnonzero(totals > top).tolist():
        counts[:, entry] = np.ceil(counts[:, entry] * (top - OUTCOMES) / totals[entry])
    slots = np.bitwise_or.reduce(_LEVEL_OF[counts] << _SHIFTS[:, None]) | _fingerprints(hashes) << _COUNT_BITS
    rarity = len(_LEVELS) - 1 - _LEVEL_OF.take(totals, mode="clip")
    ranked = np.sort((_buckets(hashes, len(table)) << 37 | rarity << 32 | slots)[totals >= least])
    buckets, order = (ranked >> 37).view(np.int64), np.arange(len(ranked))
    ranks = order - np.maximum.accumulate(order * (np.diff(buckets, prepend=-1) > 0))
    table.reshape(-1)[(buckets * _SLOTS + ranks)[ranks < _SLOTS]] = ranked[ranks < _SLOTS]


def _count_context(keys: np.ndarray, tables: np.ndarray) -> int:
    """Fills as many of the buckets as it needs, and returns that number."""
    sizes = [(first.sum(), _alone(first).sum()) for _, first in _chunks(keys, 1 << 27)]
    entries, once = np.sum([(0, 0), *sizes], 0)
    # Where there is no room for all, a context that occurs once is not worth counting.
    least = 1 + (entries > 1.5 * _SLOTS * tables.shape[1])
    buckets = int(min((entries - once * (least - 1)) / _LOAD / _SLOTS + 1, tables.shape[1]))
    for part, first in _chunks(keys, buckets):
        if least > 1:
            part, first = part[~_alone(first)], first[~_alone(first)]
        hashes = part[first]
        places = (part % _CELLS).view(np.int64) * len(hashes) + first.cumsum() - 1
        shape = (FOLDS + 1, OUTCOMES, len(hashes))
        tally = np.bincount(places, minlength=np.prod(shape)).reshape(shape)
        total = tally.sum(0)
        for fold in range(len(tables) - 1):
            _fill(tables[fold, :buckets], hashes, total - tally[fold], least)
        _fill(tables[-1, :buckets], hashes, total, least)
    return buckets


def count_gaps(codes: np.ndarray, outcomes: np.ndarray, folds: np.ndarray, megabytes: float) -> GapCounts:
    """The outcome and the fold are those of the gap after each place. Text that is only counted has FOLDS."""
    cells = np.where(outcomes == UNCOUNTED, UNCOUNTED, folds * OUTCOMES + outcomes).astype(np.int8)
    enough = len(CONTEXTS) * (len(codes) / _LOAD / _SLOTS + 1)
    room = int(max(min(megabytes * 1e6 / _SLOTS / 4, enough), len(CONTEXTS)))
    tables = FOLDS + 1 if (folds < FOLDS).any() else 1
    table, edges = np.zeros((tables, room, _SLOTS), np.uint32), [0]
    # The short contexts come first, and leave what they do not need to the long ones.
    for number, context in enumerate(CONTEXTS):
        share = (room - edges[-1]) // (len(CONTEXTS) - number)
        used = _count_context(_sorted_keys(codes, cells, *context), table[:, edges[-1] : edges[-1] + share])
        edges.append(edges[-1] + used)
    prior = np.array([np.count_nonzero(outcomes == outcome) + 1 for outcome in range(OUTCOMES)], np.float32)
    return GapCounts(np.ascontiguousarray(table[:, : edges[-1]]), np.array(edges), prior / prior.sum())
