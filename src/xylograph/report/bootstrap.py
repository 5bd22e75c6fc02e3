"""A paired bootstrap of F1: every model is scored on the same draws of the items."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

DRAWS = 2000
# With fewer items, the draws say little about the spread.
MIN_ITEMS = 10


class Tally(NamedTuple):
    """One run's counts, as items by classes. With one class, the F1 is a micro mean."""

    right: Any
    guessed_and_gold: Any


def class_tally(gold: Sequence[str], guesses: Sequence[str]) -> Tally:
    classes, numbers = np.unique([*gold, *guesses], return_inverse=True)
    answers, guessed = (
        sparse.csr_array((np.ones(len(gold)), (np.arange(len(gold)), side)), (len(gold), len(classes)))
        for side in np.split(numbers, 2)
    )
    return Tally(answers * guessed, answers + guessed)


def _f1(weights: np.ndarray, tally: Tally) -> np.ndarray:
    right, both = weights @ tally.right, weights @ tally.guessed_and_gold
    return (2 * right / np.maximum(both, 1)).sum(1) / np.maximum((both > 0).sum(1), 1)


def _draws(items: int) -> Iterator[np.ndarray]:
    """How often each item is drawn, for some draws at a time."""
    random, at_once = np.random.default_rng(0), 50
    return (random.multinomial(items, np.full(items, 1 / items), at_once) for _ in range(DRAWS // at_once))


def _mean_f1(weights: np.ndarray, runs: Sequence[Tally]) -> np.ndarray:
    return np.mean([_f1(weights, each) for each in runs], 0)


def score_of(runs: Sequence[Tally]) -> float:
    """The runs' mean F1 on all items."""
    return float(_mean_f1(np.ones((1, runs[0].right.shape[0])), runs)[0])


def interval(runs: Sequence[Tally]) -> list[float] | None:
    """The 95% interval of the runs' mean F1."""
    if (items := runs[0].right.shape[0]) < MIN_ITEMS:
        return None
    return np.quantile([_mean_f1(weights, runs) for weights in _draws(items)], [0.025, 0.975]).tolist()


def paired_bootstrap(
    tallies: Mapping[str, Sequence[Tally]], pairs: Sequence[tuple[str, str]]
) -> list[dict[str, Any]]:
    """For each pair, the first model's lead in the mean F1 of its seeds, a 95% interval and a two-sided p."""
    items = next(iter(tallies.values()))[0].right.shape[0]
    if items < MIN_ITEMS:
        return []
    draws = [{name: _mean_f1(weights, runs) for name, runs in tallies.items()} for weights in _draws(items)]
    results = []
    for first, second in pairs:
        leads = np.concatenate([draw[first] - draw[second] for draw in draws])
        against = min((leads <= 0).sum(), (leads >= 0).sum())
        results.append(
            {
                "model": first,
                "against": second,
                "lead": score_of(tallies[first]) - score_of(tallies[second]),
                "interval": np.quantile(leads, [0.025, 0.975]).tolist(),
                "p": min(2 * (int(against) + 1) / (DRAWS + 1), 1),
            }
        )
    return results
