"""How a neural labeller is trained."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from xylograph.experiment.candidates import Candidate
from xylograph.experiment.task import Curve
from xylograph.labelling.config import LABELLERS
from xylograph.labelling.dataset import LabellingDataset
from xylograph.labelling.labeller import TaggedSequence
from xylograph.labelling.models.neural import Design, NeuralLabeller
from xylograph.labelling.models.windows import Tokens, WindowBatch, Windows
from xylograph.nn.backbones import FRESH_LEARNING_RATE, EmbeddingSource, default_learning_rate
from xylograph.nn.device import best_device, training_precision
from xylograph.nn.layers import padded
from xylograph.nn.occurring import only_occurring
from xylograph.nn.optim import adamw
from xylograph.nn.training import ABSORBING_RATE, DevScore, Plan, absorbing_mix, batch_growth, train

# Hidden tokens teach the model to go by context, as it must for lost and unknown characters.
MASK_SHARE = 0.05
TRANSITION_LEARNING_RATE = 2e-2
MIN_WINDOW, MAX_WINDOW = 64, 254
MIN_STEPS, MAX_EPOCHS = 200, 40
# More text needs fewer passes: no default reads more units than this in all.
MAX_UNITS = 12_000_000


def usual_learning_rate(source: EmbeddingSource) -> float:
    """Every token has a label, so steps can be larger than a classifier's."""
    return 2.5 * default_learning_rate(source)


class LabellerTraining:
    def __init__(
        self,
        candidate: Candidate,
        source: EmbeddingSource,
        learning_rate: float,
        seed: int,
        dataset: LabellingDataset,
    ) -> None:
        torch.manual_seed(seed)
        torch.set_flush_denormal(True)
        self.random = np.random.default_rng(seed)
        self.name, self.learning_rate, self.dataset = f"{candidate.name}, seed {seed}", learning_rate, dataset
        spec, config = source.spec, dataset.config
        windows = Windows(source.tokenizer, dataset.pre_tokenizer, spec)
        self.sequences = self._tokenized(windows, dataset.train)
        longest = int(np.quantile([len(tokens.ids) for tokens, _ in self.sequences], 0.99))
        shared = sum(int((np.diff(tokens.token_of) == 0).sum()) for tokens, _ in self.sequences)
        layer, crf = ("none", False) if candidate.custom else LABELLERS[candidate.model]
        design = Design(
            layer,
            crf,
            window=min(max(longest, MIN_WINDOW), MAX_WINDOW, spec.window),
            below_token=bool(dataset.pre_tokenizer.conventions.inner)
            or shared > 0.01 * sum(len(tags) for _, tags in self.sequences),
            fills_lost=config.lost == "neighbours" and not spec.config,
            sizes=config.sizes,
            custom=candidate.model if candidate.custom else "",
        )
        self.model = NeuralLabeller(
            dataset.pre_tokenizer, dataset.tags, source.tokenizer, source.backbone(), design
        )

    @staticmethod
    def _tokenized(windows: Windows, sequences: Sequence[TaggedSequence]) -> list[tuple[Tokens, np.ndarray]]:
        return [(windows.tokens(sequence.units), sequence.tags) for sequence in sequences]

    def _optimizer(self, share: float) -> torch.optim.Optimizer:
        network = self.model.network
        above = [
            value for name, value in network.named_parameters() if not name.startswith(("embedder.", "crf."))
        ]
        fresh = (
            min(FRESH_LEARNING_RATE, 10 * self.learning_rate)
            if network.embedder.spec.config
            else self.learning_rate
        )
        groups = [(network.embedder.parameters(), self.learning_rate), (above, fresh)]
        groups += [(network.crf.parameters(), TRANSITION_LEARNING_RATE)] if network.crf else []
        return adamw((parameters, share * learning_rate) for parameters, learning_rate in groups)

    def batch(self, windows: Sequence[tuple[Tokens, np.ndarray]]) -> tuple[WindowBatch, Tensor]:
        hidden = self.model.windows.spec.mask
        masked = [
            replace(
                tokens, ids=np.where(self.random.random(len(tokens.ids)) < MASK_SHARE, hidden, tokens.ids)
            )
            for tokens, _ in windows
        ]
        return self.model.windows.batch(masked), padded([tags for _, tags in windows])[0]

    def _train(
        self,
        sequences: list[tuple[Tokens, np.ndarray]],
        plan_for: Callable[[int, int], Plan],
        evaluate: Callable[[], DevScore] | None,
        rate_share: float = 1,
    ) -> tuple[Curve, int]:
        """`plan_for` takes the windows in a step and the steps in an epoch."""
        model, spec, config = self.model, self.model.windows.spec, self.dataset.config
        windows = [
            (tokens[part], tags[part])
            for tokens, tags in sequences
            for part in tokens.even_parts(model.design.window)
        ]
        lengths = np.array([len(tokens.ids) for tokens, _ in windows])
        # A small set gets smaller steps, so that an epoch has several.
        size = max(min(round(config.batch / lengths.mean()), len(windows) // 10), 1)
        plan = plan_for(size, math.ceil(len(windows) / size))
        if "batch" not in config.model_fields_set:
            growth = batch_growth(size * lengths.mean(), plan.epochs * len(windows) // size, spec.width)
            plan.batch, rate_share = size * growth, rate_share * (1 if config.rate else growth**0.5)
        # Over the units of an average step, so that a unit counts the same at any length.
        units = plan.batch * lengths.mean()

        def batch_of(numbers: np.ndarray) -> tuple[WindowBatch, Tensor]:
            return self.batch([windows[number] for number in numbers])

        def loss_of(batch: tuple[WindowBatch, Tensor]) -> Tensor:
            return model.network.loss(*batch) / units

        with only_occurring(model.network.embedder, (tokens.ids for tokens, _ in sequences)):
            optimizer = self._optimizer(rate_share)
            return train(model.network, optimizer, loss_of, evaluate, lengths, plan, self.random, batch_of)

    def _score_dev(self) -> None:
        with training_precision(best_device()):
            self.dev_scores = self.dataset.dev_scores(self.model)

    def _evaluate(self) -> DevScore:
        self._score_dev()
        return DevScore(*self.dataset.dev_score(self.model, self.dev_scores))

    def fit(self) -> tuple["LabellerTraining", Curve, int]:
        config, spec = self.dataset.config, self.model.windows.spec
        usual = 15 if not spec.config else 6 if spec.width < 512 else 4
        usual = min(usual, max(MAX_UNITS // sum(len(tags) for _, tags in self.sequences), 2))

        def plan(size: int, steps: int) -> Plan:
            epochs = config.epochs or min(max(usual, math.ceil(MIN_STEPS / steps)), MAX_EPOCHS)
            # While the rate is high the score wanders, so a run is not given up in its first half.
            return Plan(
                self.name, epochs, size, max(config.patience, epochs // 2), config.minutes, per_token=True
            )

        curve, epoch = self._train(self.sequences, plan, self._evaluate)
        if epoch < len(curve):
            self._score_dev()
        return self, curve, epoch

    def absorb_dev(self) -> NeuralLabeller:
        dev, name = self._tokenized(self.model.windows, self.dataset.borrowed), f"{self.name}, with dev"
        mix = absorbing_mix(dev, self.sequences, self.random)
        self._train(mix, lambda size, _: Plan(name, 1, size, 1, per_token=True), None, ABSORBING_RATE)
        return self.model
