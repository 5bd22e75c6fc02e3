"""How the convolutional network is trained, for a labeller and for paired marks."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from xylograph.experiment.task import Curve
from xylograph.labelling.conv_data import IGNORED, ConvData, vocabulary_of
from xylograph.labelling.dataset import LabellingDataset
from xylograph.labelling.labeller import TaggedSequence
from xylograph.labelling.models.conv import ConvLabeller
from xylograph.labelling.models.conv_network import ConvInputs, ConvScorer, ConvShape, fast_type
from xylograph.nn.device import best_device
from xylograph.nn.optim import Muon, adamw
from xylograph.nn.training import ABSORBING_RATE, DevScore, Plan, absorbing_mix, batch_growth, train
from xylograph.text.counts import REACH

LEARNING_RATE = 3e-3
# Each vector is seen seldom, and so takes larger steps.
EMBEDDING_FACTOR = 4
WINDOW, MOST_WINDOWS = 128, 48
# In a smaller step, Muon would take longer than the network.
MUON_UNITS = 4096
# Below this many units a set is small, and gets dropout.
LARGE = 3_000_000
DROPOUT, TAUGHT_DROPOUT = 0.2, 0.1
# These shares are hidden, so that the network learns to go by context, as it must in other books.
HIDDEN_TOKENS, HIDDEN_COUNTS, HIDDEN_BIGRAMS = 0.08, 0.2, 0.4
# A run reads about the first number of units, and a large set at least once.
USUAL_UNITS, MAX_EPOCHS = 3_000_000, 40
# A set of middling size is read this often, if that makes no more than so many units.
SEVERAL_EPOCHS, MOST_UNITS = 3, 40_000_000
GOLD_SHARE = 0.2


def windows_in(start: int, end: int) -> list[int]:
    """They overlap, since the counts at a window's ends are of other text."""
    return list(range(start, end - 2 * REACH, WINDOW - 2 * REACH))


@dataclass
class WindowTraining:
    """Trains a scorer on windows of a stream."""

    scorer: ConvScorer
    codes: np.ndarray
    folds: np.ndarray
    targets: np.ndarray
    loss: Callable[[Tensor, Tensor], Tensor]
    """Sums over the scores and the targets of a batch."""
    random: np.random.Generator
    marks: np.ndarray | None = None

    def batch(self, starts: np.ndarray) -> tuple[ConvInputs, Tensor]:
        places = np.minimum(starts[:, None] + np.arange(WINDOW), len(self.codes) - 1)
        flat, random = places.ravel(), self.random
        tokens, traits, bigrams, counts = self.scorer.inputs(
            self.codes[flat], None if self.marks is None else self.marks[flat], self.folds[flat]
        )
        if self.scorer.shape.dropout:
            tokens[(random.random(len(flat)) < HIDDEN_TOKENS) & (tokens > 0)] = ConvScorer.UNKNOWN
            counts[random.random(len(flat)) < HIDDEN_COUNTS] = 0
        bigrams[random.random(len(flat)) < HIDDEN_BIGRAMS] = 0
        targets = self.targets[places].astype(int)
        targets[:, :REACH] = targets[:, -REACH:] = IGNORED
        inputs = (
            torch.from_numpy(each).unflatten(0, places.shape) for each in (tokens, traits, bigrams, counts)
        )
        return ConvInputs(*inputs), torch.from_numpy(targets)

    def run(
        self,
        name: str,
        windows: list[int],
        epochs: int,
        learning_rate: float,
        minutes: float | None = None,
        evaluate: Callable[[], DevScore] | None = None,
    ) -> tuple[Curve, int]:
        network, starts = self.scorer.network, np.array(windows)
        # Steps grow with the run: a long one is not held back by noise, nor a short one by too few.
        size = int(np.clip(math.sqrt(epochs * len(starts)) / 10, 1, MOST_WINDOWS))
        growth = batch_growth(size * WINDOW, epochs * len(starts) // size, self.scorer.shape.hidden_size)
        size, learning_rate = size * growth, learning_rate * math.sqrt(growth)
        tables = [network.tokens.weight, network.traits.weight, network.bigrams.weight]
        matrices = [weight for weight in network.blocks.parameters() if weight.ndim > 1]
        others = [each for each in network.parameters() if not any(each is own for own in tables + matrices)]
        groups: list[tuple[list[Any], float]] = [
            (tables, EMBEDDING_FACTOR * learning_rate),
            (others, learning_rate),
        ]
        optimizer = (
            Muon(matrices, learning_rate, groups, fast_type(best_device()))
            if size * WINDOW >= MUON_UNITS
            else adamw([*groups, (matrices, learning_rate)])
        )
        return train(
            network,
            optimizer,
            lambda batch: self.loss(network(batch[0]), batch[1]) / (size * WINDOW),
            evaluate,
            np.ones(len(starts)),
            Plan(name, epochs, size, epochs, minutes, keeps_last=True, per_token=True),
            self.random,
            lambda numbers: self.batch(starts[numbers]),
        )


class ConvTraining:
    def __init__(
        self,
        data: ConvData,
        learning_rate: float,
        seed: int,
        dataset: LabellingDataset,
    ) -> None:
        torch.manual_seed(seed)
        self.random = np.random.default_rng(seed)
        self.name, self.data, self.learning_rate, self.dataset = (
            f"conv, seed {seed}",
            data,
            learning_rate,
            dataset,
        )
        config, large = dataset.config, data.taught_end > LARGE
        shape = ConvShape(
            config.hidden_size or (160 if large and data.tags.clauses else 128),
            config.layers or (7 if large and data.tags.clauses else 5),
            data.outputs,
            min(data.taught_end.bit_length() - 2, 18) * config.bigrams,
            dropout=(0 if large else TAUGHT_DROPOUT if data.taught else DROPOUT)
            if config.dropout is None
            else config.dropout,
        )
        counts = {"own": data.counts} | ({"corpus": data.corpus_counts} if data.corpus_counts else {})
        scorer = ConvScorer(shape, vocabulary_of(data.stream.codes[: data.taught_end]), counts)
        hints = data.tags.labels if data.tags.task != dataset.tags.task else []
        self.model = ConvLabeller(dataset.pre_tokenizer, dataset.tags, scorer, hints)

    def over(self, data: ConvData) -> WindowTraining:
        forbidden = torch.from_numpy(~data.permitted()).to(best_device())

        def loss(scores: Tensor, targets: Tensor) -> Tensor:
            scores, targets = scores.flatten(0, 1), targets.flatten()
            if not data.lacks:
                return functional.cross_entropy(scores, targets, ignore_index=IGNORED, reduction="sum")
            right = scores.masked_fill(forbidden[targets], -1e4).logsumexp(1)
            return ((scores.logsumexp(1) - right) * (targets != IGNORED)).sum()

        stream = data.stream
        return WindowTraining(self.model.scorer, stream.codes, data.folds, stream.targets, loss, self.random)

    def _evaluate(self) -> DevScore:
        self.dev_scores = self.dataset.dev_scores(self.model)
        return DevScore(*self.dataset.dev_score(self.model, self.dev_scores))

    def fit(self) -> tuple["ConvTraining", Curve, int]:
        data, config = self.data, self.dataset.config
        gold, taught = windows_in(0, data.gold_end), windows_in(data.gold_end, data.taught_end)
        windows = gold * max(round(GOLD_SHARE / (1 - GOLD_SHARE) * len(taught) / len(gold)), 1) + taught
        units = WINDOW * len(windows)
        several = min(MOST_UNITS // units, SEVERAL_EPOCHS)
        usual = min(max(math.ceil(USUAL_UNITS / units), several), MAX_EPOCHS)
        curve, epoch = self.over(data).run(
            self.name, windows, config.epochs or usual, self.learning_rate, config.minutes, self._evaluate
        )
        return self, curve, epoch

    def absorb_dev(self, borrowed: list[TaggedSequence]) -> ConvLabeller:
        data, end = self.data.with_first(borrowed)
        self.model.scorer.counts["own"] = data.counts
        windows = absorbing_mix(windows_in(0, end), windows_in(end, data.gold_end) or [0], self.random)
        self.over(data).run(f"{self.name}, with dev", windows, 1, ABSORBING_RATE * self.learning_rate)
        return self.model
