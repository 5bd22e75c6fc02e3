"""Fits a linear-chain CRF over sparse features to its likelihood, by AdaGrad on a few sequences at a step."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from xylograph.labelling import decoding
from xylograph.labelling.sequences import ranges
from xylograph.nn.batching import even_batches
from xylograph.text.overlap import distinct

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


class CrfExample(NamedTuple):
    features: np.ndarray
    tags: np.ndarray
    unsure: np.ndarray
    """From `TagSet.unsure`. Where the gold is one of these tags, any of them is right."""


class CrfTraining:
    """A feature has weights only for the tags that it occurs with, which keeps the model small."""

    def __init__(self, examples: Sequence[CrfExample], allowed: np.ndarray) -> None:
        """`allowed` says which tag may follow which."""
        self.examples, self.allowed = examples, allowed
        tags, templates = np.concatenate([each.tags for each in examples]), examples[0].features.shape[1]
        columns = (np.concatenate([each.features[:, n] for each in examples]) for n in range(templates))
        pairs = [distinct([(column.astype(int) * len(allowed) + tags)[column >= 0]]) for column in columns]
        rows, own_tags = np.divmod(distinct(pairs), len(allowed))
        self.weights = sparse.csr_array(
            (np.zeros(len(rows), np.float32), (rows, own_tags)), (rows[-1] + 1, len(allowed))
        )
        self.transitions = np.zeros(allowed.shape, np.float32)
        self._squares = np.full(len(rows), _FIRST_SQUARES, np.float32)
        self._transition_squares = np.full(allowed.shape, _FIRST_SQUARES, np.float32)

    def _errors(self, scores: np.ndarray, batch: Sequence[CrfExample]) -> tuple[np.ndarray, np.ndarray]:
        """The gradients of the scores and the transitions: what the model expects, less what is right."""
        gold, lengths = np.concatenate([each.tags for each in batch]), [len(each.tags) for each in batch]
        units, starts = np.arange(len(gold)), np.cumsum(lengths)[:-1]
        right = np.repeat([each.unsure for each in batch], lengths, 0)
        right &= right[units, gold, None]
        right[units, gold] = True
        transitions = np.where(self.allowed, self.transitions, decoding.FORBIDDEN)

        def expected(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            marginals, steps = decoding.expectations(np.split(scores, starts), transitions)
            return np.concatenate(marginals, dtype=np.float32), steps

        tags, steps = expected(scores - np.float32(MARGIN) * right)
        if np.count_nonzero(right) > len(gold):
            right_tags, right_steps = expected(np.where(right, scores, decoding.FORBIDDEN))
            return tags - right_tags, steps - right_steps
        np.subtract.at(steps, (np.delete(gold[:-1], starts - 1), np.delete(gold[1:], starts - 1)), 1)
        return tags - right, steps

    def _step(self, batch: Sequence[CrfExample]) -> None:
        features = np.concatenate([each.features for each in batch])
        # The step works on a dense table of only the features that it has.
        active, features[features >= 0] = np.unique(features[features >= 0], return_inverse=True)
        present, firsts = indicators(features, len(active)), self.weights.indptr[active]
        sizes = self.weights.indptr[active + 1] - firsts
        stored = ranges(firsts, sizes)
        cells = np.arange(len(active)).repeat(sizes) * len(self.allowed) + self.weights.indices[stored]
        table = np.zeros((len(active), len(self.allowed)), np.float32)
        table.reshape(-1)[cells] = self.weights.data[stored]

        errors, steps = self._errors(present @ table, batch)
        gradient = (present.T @ errors).reshape(-1)[cells]
        self._squares[stored] = squares = self._squares[stored] + gradient**2
        self.weights.data[stored] -= LEARNING_RATE * gradient / np.sqrt(squares)
        self._transition_squares += steps**2
        self.transitions -= LEARNING_RATE * steps / np.sqrt(self._transition_squares)

    def fit(self, epochs: int) -> None:
        lengths, random = np.array([len(each.tags) for each in self.examples]), np.random.default_rng(0)
        size = max(int(min(STEP_UNITS / lengths.mean(), len(lengths) / LEAST_STEPS)), 1)
        for _ in range(epochs):
            for numbers in even_batches(lengths, size, random):
                self._step([self.examples[number] for number in numbers])
