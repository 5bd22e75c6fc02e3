"""The best tag sequence of a linear chain (Viterbi), and how probable its parts are (forward-backward).

A sequence comes as emissions [unit, tag], and all share the transitions [tag, next tag]. Both are log scores.
Sequences are decoded together, the longest first, so that those still going are always the first few:

    scores  [unit, sequence, tag]   the emissions, with zeros after a sequence's end
    reach   [unit]                  how many sequences have that unit: lengths 3, 3, 1 give 3, 2, 2
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from xylograph.nn.batching import batches_by_length

FORBIDDEN = -1e9
# No tag is less likely than this against the best, so that products never reach zero.
_FLOOR = -200.0
_BATCH_NUMBERS = 400_000


class TagPath(NamedTuple):
    tags: np.ndarray
    alone: np.ndarray
    """The log probability of each tag."""
    after: np.ndarray
    """The same, given the tag before it."""

    @classmethod
    def empty(cls, length: int) -> "TagPath":
        return cls(np.zeros(length, np.int16), np.zeros(length, np.float32), np.zeros(length, np.float32))


def _batches(sequences: Sequence[np.ndarray]) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """The numbers of some sequences, their `scores` and their `reach`."""
    lengths, tags = np.array(list(map(len, sequences)), int), sequences[0].shape[1] if sequences else 1
    for numbers in batches_by_length(
        lengths, 5 * _BATCH_NUMBERS // tags, most=_BATCH_NUMBERS // tags**2 or 1
    ):
        padded = np.zeros((longest := lengths[numbers[0]], len(numbers), tags), np.float32)
        for place, number in enumerate(numbers):
            padded[: lengths[number], place] = sequences[number]
        yield numbers, padded, (lengths[numbers] > np.arange(longest)[:, None]).sum(1)


def _best_up_to(scores: np.ndarray, reach: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    """For each unit and tag, the score of the best sequence that ends there, but for a constant."""
    best = scores.copy()
    for unit in range(1, len(best)):
        earlier = best[unit - 1, : reach[unit]]
        earlier -= earlier.max(1, keepdims=True)  # a long sequence would outgrow the precision
        best[unit, : reach[unit]] += (earlier[:, :, None] + transitions).max(1)
    return best


def _viterbi(scores: np.ndarray, reach: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    best = _best_up_to(scores, reach, transitions)
    tags, into = best.argmax(2), np.ascontiguousarray(transitions.T)
    for unit in range(len(best) - 1, 0, -1):
        count = reach[unit]
        tags[unit - 1, :count] = (best[unit - 1, :count] + into[tags[unit, :count]]).argmax(1)
    return tags


def best_through(sequences: Sequence[np.ndarray], transitions: np.ndarray) -> list[np.ndarray]:
    """For each unit and tag, how far the best sequence through it lies below the best of all."""
    totals = [-sequence for sequence in sequences]
    for way, steps in ((1, transitions), (-1, transitions.T)):
        for numbers, scores, reach in _batches([sequence[::way] for sequence in sequences]):
            best = _best_up_to(scores, reach, np.ascontiguousarray(steps, np.float32))
            for place, number in enumerate(numbers):
                totals[number] += best[: len(sequences[number]), place][::way]
    return [total - total.max(1, keepdims=True) for total in totals]


def _forward(factors: np.ndarray, reach: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The forward probabilities, scaled to add up to one at each unit, and the scales."""
    forward, scales = np.ones_like(factors), np.ones((*factors.shape[:2], 1))
    for unit, count in enumerate(reach):
        here = factors[unit, :count] * (forward[unit - 1, :count] @ steps if unit else 1)
        scales[unit, :count] = here.sum(1, keepdims=True)
        forward[unit, :count] = here / scales[unit, :count]
    return forward, scales


def _backward(factors: np.ndarray, reach: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """From factors that are divided by the forward scales."""
    backward = np.ones_like(factors)
    for unit in range(len(reach) - 1, 0, -1):
        count = reach[unit]
        backward[unit - 1, :count] = (factors[unit, :count] * backward[unit, :count]) @ steps.T
    return backward


def _factors(scores: np.ndarray) -> np.ndarray:
    return np.exp(np.maximum(scores - scores.max(2, keepdims=True), _FLOOR), dtype=np.float64)


def _steps(transitions: np.ndarray) -> np.ndarray:
    return np.exp(np.maximum(transitions - transitions.max(), _FLOOR), dtype=np.float64)


def log_partition(sequences: Sequence[np.ndarray], transitions: np.ndarray) -> float:
    """The log of the summed weights of all tag sequences, added up over the sequences."""
    total = 0.0
    for _, scores, reach in _batches(sequences):
        scales = _forward(_factors(scores), reach, _steps(transitions))[1]
        total += np.log(scales).sum() + scores.max(2).sum(dtype=float) + transitions.max() * reach[1:].sum()
    return total


def expectations(
    sequences: Sequence[np.ndarray], transitions: np.ndarray
) -> tuple[list[np.ndarray], np.ndarray]:
    """Each sequence's probabilities as [unit, tag], and how often each transition is expected in them all."""
    marginals, steps, counts = list(sequences), _steps(transitions), np.zeros(transitions.shape)
    for numbers, scores, reach in _batches(sequences):
        factors = _factors(scores)
        forward, scales = _forward(factors, reach, steps)
        factors /= scales
        backward = _backward(factors, reach, steps)
        going = np.arange(len(numbers)) < reach[1:, None]
        counts += forward[:-1][going].T @ (factors * backward)[1:][going]
        both = forward * backward
        for place, number in enumerate(numbers):
            marginals[number] = both[: len(sequences[number]), place]
    return marginals, counts * steps


def best_paths(
    sequences: Sequence[np.ndarray], transitions: np.ndarray, bias: np.ndarray, probabilities: bool = True
) -> list[TagPath]:
    """`bias` favours some tags in the choice, and leaves the probabilities as they are."""
    paths = [TagPath.empty(0)] * len(sequences)
    steps = _steps(transitions)
    for numbers, scores, reach in _batches(sequences):
        tags = _viterbi(scores + bias.astype(np.float32), reach, transitions.astype(np.float32))
        alone = after = np.zeros(tags.shape)
        if probabilities:
            factors = _factors(scores)
            forward, scales = _forward(factors, reach, steps)
            factors /= scales
            backward = _backward(factors, reach, steps)
            ahead, behind, own = (
                np.log(np.take_along_axis(each, tags[..., None], 2)[..., 0] + 1e-300)
                for each in (forward, backward, factors)
            )
            alone, after = ahead + behind, own + behind
            after[1:] += np.log(steps[tags[:-1], tags[1:]]) - behind[:-1]
        for place, number in enumerate(numbers):
            paths[number] = TagPath(*(each[: len(sequences[number]), place] for each in (tags, alone, after)))
    return paths
