"""The best tag sequence of a linear chain, and how probable its parts are."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

FORBIDDEN = -1e9
# No tag is less likely than this against the best, so that products never reach zero.
_FLOOR = -200.0
_BATCH_NUMBERS = 400_000


class Path(NamedTuple):
    tags: np.ndarray
    alone: np.ndarray
    """The log probability of each tag."""
    after: np.ndarray
    """The same, given the tag before it."""


def _batches(rows: Sequence[np.ndarray]) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Row numbers, longest first; the scores as [cell, row, tag]; and how many rows reach each cell."""
    lengths = np.array([len(row) for row in rows], int)
    order = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
    while len(order):
        longest, tags = rows[order[0]].shape
        count = max(min(_BATCH_NUMBERS // tags**2, 5 * _BATCH_NUMBERS // (longest * tags)), 1)
        numbers, order = order[:count], order[count:]
        padded = np.zeros((longest, len(numbers), tags), np.float32)
        for place, number in enumerate(numbers):
            padded[: lengths[number], place] = rows[number]
        yield numbers, padded, (lengths[numbers] > np.arange(longest)[:, None]).sum(1)


def _best_up_to(scores: np.ndarray, reach: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    """For each cell and tag, the score of the best sequence that ends there, but for a constant."""
    best = scores.copy()
    for cell in range(1, len(best)):
        earlier = best[cell - 1, : reach[cell]]
        earlier -= earlier.max(1, keepdims=True)  # a long row would outgrow the precision
        best[cell, : reach[cell]] += (earlier[:, :, None] + transitions).max(1)
    return best


def _viterbi(scores: np.ndarray, reach: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    best = _best_up_to(scores, reach, transitions)
    tags, into = best.argmax(2), np.ascontiguousarray(transitions.T)
    for cell in range(len(best) - 1, 0, -1):
        count = reach[cell]
        tags[cell - 1, :count] = (best[cell - 1, :count] + into[tags[cell, :count]]).argmax(1)
    return tags


def best_through(rows: Sequence[np.ndarray], transitions: np.ndarray) -> list[np.ndarray]:
    """For each cell and tag, how far the best sequence through it lies below the best of all."""
    totals = [-row for row in rows]
    for way, steps in ((1, transitions), (-1, transitions.T)):
        for numbers, scores, reach in _batches([row[::way] for row in rows]):
            best = _best_up_to(scores, reach, np.ascontiguousarray(steps, np.float32))
            for place, number in enumerate(numbers):
                totals[number] += best[: len(rows[number]), place][::way]
    return [total - total.max(1, keepdims=True) for total in totals]


def _forward(factors: np.ndarray, reach: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The forward probabilities, scaled to add up to one at each cell, and the scales."""
    forward, scales = np.ones_like(factors), np.ones((*factors.shape[:2], 1))
    for cell, count in enumerate(reach):
        here = factors[cell, :count] * (forward[cell - 1, :count] @ steps if cell else 1)
        scales[cell, :count] = here.sum(1, keepdims=True)
        forward[cell, :count] = here / scales[cell, :count]
    return forward, scales


def _factors(scores: np.ndarray) -> np.ndarray:
    return np.exp(np.maximum(scores - scores.max(2, keepdims=True), _FLOOR), dtype=np.float64)


def _steps(transitions: np.ndarray) -> np.ndarray:
    return np.exp(np.maximum(transitions - transitions.max(), _FLOOR), dtype=np.float64)


def log_partition(rows: Sequence[np.ndarray], transitions: np.ndarray) -> float:
    """The log of the summed weights of all tag sequences, added up over the rows."""
    total = 0.0
    for _, scores, reach in _batches(rows):
        scales = _forward(_factors(scores), reach, _steps(transitions))[1]
        total += np.log(scales).sum() + scores.max(2).sum(dtype=float) + transitions.max() * reach[1:].sum()
    return total


def best_paths(
    rows: Sequence[np.ndarray], transitions: np.ndarray, bias: np.ndarray, probabilities: bool = True
) -> list[Path]:
    """`bias` favours some tags in the choice, and leaves the probabilities as they are."""
    paths = [Path(np.zeros(0, int), np.zeros(0), np.zeros(0))] * len(rows)
    steps = _steps(transitions)
    for numbers, scores, reach in _batches(rows):
        tags = _viterbi(scores + bias.astype(np.float32), reach, transitions.astype(np.float32))
        alone = after = np.zeros(tags.shape)
        if probabilities:
            factors = _factors(scores)
            forward, scales = _forward(factors, reach, steps)
            factors /= scales
            backward = np.ones_like(forward)
            for cell in range(len(reach) - 1, 0, -1):
                count = reach[cell]
                backward[cell - 1, :count] = (factors[cell, :count] * backward[cell, :count]) @ steps.T
            ahead, behind, own = (
                np.log(np.take_along_axis(each, tags[..., None], 2)[..., 0] + 1e-300)
                for each in (forward, backward, factors)
            )
            alone, after = ahead + behind, own + behind
            after[1:] += np.log(steps[tags[:-1], tags[1:]]) - behind[:-1]
        for place, number in enumerate(numbers):
            paths[number] = Path(*(each[: len(rows[number]), place] for each in (tags, alone, after)))
    return paths
