"""Fits a linear-chain CRF over sparse features to its likelihood, by AdaGrad on a few sequences at a step."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from xylograph.labelling import decoding
from xylograph.labelling.sequences import ranges
from xylograph.nn.batching import even_batches

LEARNING_RATE = 0.2
# Units in a step, if that leaves a pass so many steps.
STEP_UNITS, LEAST_STEPS = 1000, 50
# In training, the right tag has to win by this much (Gimpel and Smith's softmax-margin).
MARGIN = 4.0
_FIRST_SQUARES = 0.1


def indicators(features: np.ndarray, count: int) -> sparse.csr_array:
    """As [unit, feature], from the numbers of features as [unit, template], with -1 for none."""
    ends = np.append(0, (features >= 0).sum(1).cumsum())
    return sparse.csr_array(
        (np.ones(ends[-1], np.float32), features[features >= 0], ends), (len(features), count)
    )


class CrfTraining:
    """A feature has weights only for the tags that it occurs with, which keeps the model small."""

    def __init__(
        self, features: Sequence[np.ndarray], gold: Sequence[np.ndarray], allowed: np.ndarray
    ) -> None:
        """For each sequence, its features and its tags. `allowed` says which tag may follow which."""
        self.features, self.gold, self.allowed = features, gold, allowed
        self.random, tags = np.random.default_rng(0), np.concatenate(gold)
        columns = (np.concatenate([each[:, n] for each in features]) for n in range(features[0].shape[1]))
        pairs = [np.unique((column.astype(int) * len(allowed) + tags)[column >= 0]) for column in columns]
        rows, own_tags = np.divmod(np.unique(np.concatenate(pairs)), len(allowed))
        self.weights = sparse.csr_array(
            (np.zeros(len(rows), np.float32), (rows, own_tags)), (rows[-1] + 1, len(allowed))
        )
        self.transitions = np.zeros(allowed.shape, np.float32)
        self._squares = np.full(len(rows), _FIRST_SQUARES, np.float32)
        self._transition_squares = np.full(allowed.shape, _FIRST_SQUARES, np.float32)

    def _step(self, numbers: np.ndarray) -> None:
        features, gold = (np.concatenate([part[n] for n in numbers]) for part in (self.features, self.gold))
        starts = np.cumsum([len(self.gold[number]) for number in numbers])[:-1]
        # The step works on a dense table of only the features that it has.
        active, features[features >= 0] = np.unique(features[features >= 0], return_inverse=True)
        present, firsts = indicators(features, len(active)), self.weights.indptr[active]
        sizes = self.weights.indptr[active + 1] - firsts
        stored = ranges(firsts, sizes)
        cells = np.arange(len(active)).repeat(sizes) * len(self.allowed) + self.weights.indices[stored]
        table = np.zeros((len(active), len(self.allowed)), np.float32)
        table.reshape(-1)[cells] = self.weights.data[stored]

        transitions = np.where(self.allowed, self.transitions, decoding.FORBIDDEN)
        scores = present @ table
        scores[np.arange(len(gold)), gold] -= MARGIN
        by_sequence, steps = decoding.expectations(np.split(scores, starts), transitions)
        errors = np.concatenate(by_sequence, dtype=np.float32)
        errors[np.arange(len(gold)), gold] -= 1
        np.subtract.at(steps, (np.delete(gold[:-1], starts - 1), np.delete(gold[1:], starts - 1)), 1)

        gradient = (present.T @ errors).reshape(-1)[cells]
        self._squares[stored] = squares = self._squares[stored] + gradient**2
        self.weights.data[stored] -= LEARNING_RATE * gradient / np.sqrt(squares)
        self._transition_squares += steps**2
        self.transitions -= LEARNING_RATE * steps / np.sqrt(self._transition_squares)

    def fit(self, epochs: int) -> None:
        lengths = np.array(list(map(len, self.gold)))
        size = max(int(min(STEP_UNITS / lengths.mean(), len(lengths) / LEAST_STEPS)), 1)
        for _ in range(epochs):
            for numbers in even_batches(lengths, size, self.random):
                self._step(numbers)
